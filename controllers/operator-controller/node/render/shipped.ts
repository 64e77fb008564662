/** The kinds that a bundle may ship besides its ClusterServiceVersion and CRDs. They are told by `kind` alone. */
import type { Manifest } from '../../../../activities/helm/manifest.ts';

const kinds = (names: string) => new Set(names.split(/\s+/));

const NAMESPACED = kinds(
  `ConfigMap Secret Service ServiceAccount Role RoleBinding NetworkPolicy PodDisruptionBudget PrometheusRule
   ServiceMonitor PodMonitor`,
);

const CLUSTER_SCOPED = kinds(
  `ClusterRole ClusterRoleBinding PriorityClass ConsoleYAMLSample ConsoleQuickStart ConsoleCLIDownload ConsoleLink
   ConsolePlugin`,
);

/** This kind is namespaced, but upstream leaves its namespace as it is. */
const AUTOSCALER = 'VerticalPodAutoscaler';

export const isAllowed = ({ kind }: Manifest) =>
  NAMESPACED.has(kind) || CLUSTER_SCOPED.has(kind) || kind === AUTOSCALER;

export const isClusterScoped = ({ kind }: Manifest) => CLUSTER_SCOPED.has(kind);

export function placed(manifest: Manifest, namespace: string): Manifest {
  return NAMESPACED.has(manifest.kind) ? { ...manifest, metadata: { ...manifest.metadata, namespace } } : manifest;
}
