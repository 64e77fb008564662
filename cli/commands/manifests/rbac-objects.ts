import type { Permission } from '../../../workers/program/rbac.ts';
import { metadataOf, type InstalledRole } from './role.ts';

const apiGroup = 'rbac.authorization.k8s.io';
const apiVersion = `${apiGroup}/v1`;

/** Returns the role's ServiceAccount, and a ClusterRole or Role with its binding for each place that it has rules in. */
export function rbacObjects(role: InstalledRole, permissions: readonly Permission[]): object[] {
  const account = metadataOf(role);
  const subjects = [{ kind: 'ServiceAccount', name: account.name, namespace: account.namespace }];
  // None of the parts can contain a colon, so no other program or installation has this name, in any namespace.
  const name = [role.program, role.namespace, role.name].join(':');

  const byNamespace = Map.groupBy(permissions, ({ namespace }) => namespace || undefined);
  const grants = [...byNamespace].flatMap(([namespace, some]) => {
    const kind = namespace ? 'Role' : 'ClusterRole';
    const metadata = { name, namespace, labels: account.labels };
    return [
      { apiVersion, kind, metadata, rules: rulesOf(some) },
      { apiVersion, kind: `${kind}Binding`, metadata, roleRef: { apiGroup, kind, name }, subjects },
    ];
  });
  return [{ apiVersion: 'v1', kind: 'ServiceAccount', metadata: account }, ...grants];
}

function rulesOf(permissions: readonly Permission[]) {
  const rules = new Map<string, { verbs: string[] }>();
  for (const { verb, group, resource, subresource, name } of permissions) {
    const resources = [subresource ? `${resource}/${subresource}` : resource];
    const target = { apiGroups: [group], resources, resourceNames: name ? [name] : undefined };
    const key = JSON.stringify(target);
    rules.set(key, { ...target, verbs: [...(rules.get(key)?.verbs ?? []), verb] });
  }
  return [...rules.values()];
}
