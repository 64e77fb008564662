/** The kinds that a bundle may ship. They are told by `kind` alone. */
import type { Manifest } from '../../../../activities/helm/manifest.ts';
import { isRecord } from '../../../../index.ts';
import type { JsonObject } from '../../../../lib/documents/source.ts';

export const CSV = 'ClusterServiceVersion';
export const CRD = 'CustomResourceDefinition';

/** Only the kinds with the scope `install` are put in the install namespace. `own` ones keep the one that they have. */
type Scope = 'install' | 'own' | 'cluster';

const TABLE: [apiVersion: string, scope: Scope, kinds: string][] = [
  ['v1', 'install', 'ConfigMap Secret Service ServiceAccount'],
  ['rbac.authorization.k8s.io/v1', 'install', 'Role RoleBinding'],
  ['networking.k8s.io/v1', 'install', 'NetworkPolicy'],
  ['policy/v1', 'install', 'PodDisruptionBudget'],
  ['monitoring.coreos.com/v1', 'install', 'PrometheusRule ServiceMonitor PodMonitor'],
  ['operators.coreos.com/v1alpha1', 'own', CSV],
  ['autoscaling.k8s.io/v1', 'own', 'VerticalPodAutoscaler'],
  ['apiextensions.k8s.io/v1', 'cluster', CRD],
  ['rbac.authorization.k8s.io/v1', 'cluster', 'ClusterRole ClusterRoleBinding'],
  ['scheduling.k8s.io/v1', 'cluster', 'PriorityClass'],
  [
    'console.openshift.io/v1',
    'cluster',
    'ConsoleYAMLSample ConsoleQuickStart ConsoleCLIDownload ConsoleLink ConsolePlugin',
  ],
];

const KINDS = new Map<unknown, { apiVersion: string; scope: Scope }>(
  TABLE.flatMap(([apiVersion, scope, kinds]) => kinds.split(' ').map((kind) => [kind, { apiVersion, scope }] as const)),
);

export const isAllowed = ({ kind }: Manifest) => KINDS.has(kind);

export const isClusterScoped = ({ kind }: Manifest) => KINDS.get(kind)?.scope === 'cluster';

export function placed(manifest: Manifest, namespace: string): Manifest {
  if (KINDS.get(manifest.kind)?.scope !== 'install') return manifest;
  return { ...manifest, metadata: { ...manifest.metadata, namespace } };
}

/** The old OLM goes by `kind` alone, so some published objects have no `apiVersion`. That of a CSV is never used. */
export function withApiVersion(object: JsonObject): JsonObject {
  const { apiVersion, kind, items } = object;
  if (Array.isArray(items))
    return { ...object, items: items.map((item) => (isRecord(item) ? withApiVersion(item) : item)) };
  const usual = KINDS.get(kind)?.apiVersion;
  return usual && (!apiVersion || kind === CSV) ? { ...object, apiVersion: usual } : object;
}
