/** Generates the ServiceAccounts, roles and bindings for a bundle's permissions. */
import type { Manifest } from '../../../../activities/helm/manifest.ts';
import type { Bundle } from './bundle.ts';
import type { Permission, PolicyRule } from './csv.ts';
import type { Placement } from './install-modes.ts';
import { roleName } from './names.ts';

const GROUP = 'rbac.authorization.k8s.io';
const DEFAULT_ACCOUNT = 'default';
const READ_NAMESPACES: PolicyRule = { verbs: ['get', 'list', 'watch'], apiGroups: [''], resources: ['namespaces'] };

const accountOf = ({ serviceAccountName }: Permission) => serviceAccountName || DEFAULT_ACCOUNT;

export function serviceAccounts({ permissions, clusterPermissions }: Bundle, { namespace }: Placement): Manifest[] {
  return [...new Set([...permissions, ...clusterPermissions].map(accountOf))]
    .filter((name) => name !== DEFAULT_ACCOUNT)
    .map((name) => ({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } }));
}

export function rolesAndBindings(bundle: Bundle, { namespace, watchNamespace }: Placement): Manifest[] {
  /** Without a scope, it grants the permission in the whole cluster. */
  function grant(permission: Permission, scope?: string): Manifest[] {
    const account = accountOf(permission);
    const name = roleName(`${bundle.name}-${account}`, permission);
    const kind = scope ? 'Role' : 'ClusterRole';
    const common = { apiVersion: `${GROUP}/v1`, metadata: { name, namespace: scope } };
    const subjects = [{ kind: 'ServiceAccount', name: account, namespace }];
    return [
      { ...common, kind, rules: permission.rules },
      { ...common, kind: `${kind}Binding`, subjects, roleRef: { apiGroup: GROUP, kind, name } },
    ];
  }

  return [
    ...bundle.clusterPermissions.flatMap((permission) => grant(permission)),
    ...bundle.permissions.flatMap((permission) =>
      watchNamespace
        ? grant(permission, watchNamespace)
        : grant({ ...permission, rules: [...(permission.rules ?? []), READ_NAMESPACES] }),
    ),
  ];
}
