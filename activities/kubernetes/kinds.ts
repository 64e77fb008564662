/** Kinds that are used only outside workflows. Their schemas are empty, so none of their data can enter a history. */
import type { Kind } from '../../resources/kind.ts';
import type { ApiResource } from './discovery.ts';

/** The kind for a resource as discovery lists it. */
export function kindOf(apiVersion: string, { kind, name, namespaced }: ApiResource): Kind {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  const scope = namespaced ? 'Namespaced' : 'Cluster';
  return { group, versions: [version], kind, plural: name, scope, schema: (z) => z.object({}) };
}

export const CoreEvent = kindOf('v1', { kind: 'Event', name: 'events', namespaced: true });
export const Namespace = kindOf('v1', { kind: 'Namespace', name: 'namespaces', namespaced: false });
export const Secret = kindOf('v1', { kind: 'Secret', name: 'secrets', namespaced: true });
export const Deployment = kindOf('apps/v1', { kind: 'Deployment', name: 'deployments', namespaced: true });
export const CustomResourceDefinition = kindOf('apiextensions.k8s.io/v1', {
  kind: 'CustomResourceDefinition',
  name: 'customresourcedefinitions',
  namespaced: false,
});

/** Whether Kubernetes itself defines the kinds of this API group. */
export function isBuiltInGroup(group: string): boolean {
  return /^[^.]*$|\.k8s\.io$/.test(group);
}
