/**
 * `kube-steward/kinds`: the common kinds that are built into Kubernetes. Public, stable API that is safe to import in
 * workflow code.
 *
 * A read returns no labels or annotations. To read some, declare `{ ...ConfigMap, labels: ['app'] }` once, and use that
 * value wherever the program names the kind.
 */
import type * as k8s from '@kubernetes/client-node';
import type { Kind } from '../kind.ts';
import { builtIn } from './built-in.ts';
import type { BodyOf, Wire } from './wire.ts';

export type { BodyOf, Wire };

/** The `template` of a workload. */
export type PodTemplateSpec = Wire<k8s.V1PodTemplateSpec>;
/** The `spec` of a Pod or of a template. */
export type PodSpec = Wire<k8s.V1PodSpec>;
/** An entry of `containers` or `initContainers`. */
export type Container = Wire<k8s.V1Container>;
/** An entry of a container's `env`. A read leaves out its `value`. */
export type EnvVar = Wire<k8s.V1EnvVar>;
/** A container's liveness, readiness or startup probe. */
export type Probe = Wire<k8s.V1Probe>;
/** A container's `resources`. Quantities are strings, such as `'1'` or `'500m'`. */
export type ResourceRequirements = Wire<k8s.V1ResourceRequirements>;
/** An entry of a Pod's `volumes`. */
export type Volume = Wire<k8s.V1Volume>;
/** The `selector` of a workload or a policy. */
export type LabelSelector = Wire<k8s.V1LabelSelector>;

/** `v1` ConfigMap. A read returns all of its data, which enters the workflow's history. */
export const ConfigMap: Kind<BodyOf<k8s.V1ConfigMap>> = builtIn('v1', 'ConfigMap', 'configmaps', 'Namespaced', [
  'data',
  'binaryData',
  'immutable',
]);

/** `v1` Secret. It has no `data` or `stringData`, because both reads and drafts enter the workflow's history. */
export const Secret: Kind<Pick<k8s.V1Secret, 'type' | 'immutable'>> = builtIn('v1', 'Secret', 'secrets', 'Namespaced', [
  'type',
  'immutable',
]);

/** `v1` Service. */
export const Service: Kind<BodyOf<k8s.V1Service>> = builtIn('v1', 'Service', 'services', 'Namespaced', [
  'spec',
  'status',
]);

/** `v1` ServiceAccount. */
export const ServiceAccount: Kind<BodyOf<k8s.V1ServiceAccount>> = builtIn(
  'v1',
  'ServiceAccount',
  'serviceaccounts',
  'Namespaced',
  ['automountServiceAccountToken', 'imagePullSecrets', 'secrets'],
);

/** `v1` Namespace, which is cluster-scoped. A draft needs only a name. */
export const Namespace: Kind<Partial<BodyOf<k8s.V1Namespace>>> = builtIn('v1', 'Namespace', 'namespaces', 'Cluster', [
  'spec',
  'status',
]);

/** `v1` Node, which is cluster-scoped. */
export const Node: Kind<BodyOf<k8s.V1Node>> = builtIn('v1', 'Node', 'nodes', 'Cluster', ['spec', 'status']);

/**
 * `v1` Pod. A read leaves out the `value` of each container's `env`, and last-applied annotations.
 * Do not write back a list of containers that you read with a merge patch, because that erases those values.
 */
export const Pod: Kind<BodyOf<k8s.V1Pod>> = builtIn('v1', 'Pod', 'pods', 'Namespaced', ['spec', 'status']);

/** `v1` PersistentVolumeClaim. */
export const PersistentVolumeClaim: Kind<BodyOf<k8s.V1PersistentVolumeClaim>> = builtIn(
  'v1',
  'PersistentVolumeClaim',
  'persistentvolumeclaims',
  'Namespaced',
  ['spec', 'status'],
);

/** `v1` PersistentVolume, which is cluster-scoped. */
export const PersistentVolume: Kind<BodyOf<k8s.V1PersistentVolume>> = builtIn(
  'v1',
  'PersistentVolume',
  'persistentvolumes',
  'Cluster',
  ['spec', 'status'],
);

/** `v1` ResourceQuota. */
export const ResourceQuota: Kind<BodyOf<k8s.V1ResourceQuota>> = builtIn(
  'v1',
  'ResourceQuota',
  'resourcequotas',
  'Namespaced',
  ['spec', 'status'],
);

/** `v1` LimitRange. */
export const LimitRange: Kind<BodyOf<k8s.V1LimitRange>> = builtIn('v1', 'LimitRange', 'limitranges', 'Namespaced', [
  'spec',
]);

/**
 * `apps/v1` Deployment. A read leaves out the `value` of each container's `env`, and last-applied annotations.
 * Do not write back a list of containers that you read with a merge patch, because that erases those values.
 */
export const Deployment: Kind<BodyOf<k8s.V1Deployment>> = builtIn(
  'apps/v1',
  'Deployment',
  'deployments',
  'Namespaced',
  ['spec', 'status'],
);

/**
 * `apps/v1` StatefulSet. A read leaves out the `value` of each container's `env`, and last-applied annotations.
 * Do not write back a list of containers that you read with a merge patch, because that erases those values.
 */
export const StatefulSet: Kind<BodyOf<k8s.V1StatefulSet>> = builtIn(
  'apps/v1',
  'StatefulSet',
  'statefulsets',
  'Namespaced',
  ['spec', 'status'],
);

/**
 * `apps/v1` DaemonSet. A read leaves out the `value` of each container's `env`, and last-applied annotations.
 * Do not write back a list of containers that you read with a merge patch, because that erases those values.
 */
export const DaemonSet: Kind<BodyOf<k8s.V1DaemonSet>> = builtIn('apps/v1', 'DaemonSet', 'daemonsets', 'Namespaced', [
  'spec',
  'status',
]);

/**
 * `apps/v1` ReplicaSet. A read leaves out the `value` of each container's `env`, and last-applied annotations.
 * Do not write back a list of containers that you read with a merge patch, because that erases those values.
 */
export const ReplicaSet: Kind<BodyOf<k8s.V1ReplicaSet> & { spec: { template: PodTemplateSpec } }> = builtIn(
  'apps/v1',
  'ReplicaSet',
  'replicasets',
  'Namespaced',
  ['spec', 'status'],
);

/**
 * `batch/v1` Job. A read leaves out the `value` of each container's `env`, and last-applied annotations.
 * Do not write back a list of containers that you read with a merge patch, because that erases those values.
 */
export const Job: Kind<BodyOf<k8s.V1Job>> = builtIn('batch/v1', 'Job', 'jobs', 'Namespaced', ['spec', 'status']);

/**
 * `batch/v1` CronJob. A read leaves out the `value` of each container's `env`, and last-applied annotations.
 * Do not write back a list of containers that you read with a merge patch, because that erases those values.
 */
export const CronJob: Kind<BodyOf<k8s.V1CronJob>> = builtIn('batch/v1', 'CronJob', 'cronjobs', 'Namespaced', [
  'spec',
  'status',
]);

/** `networking.k8s.io/v1` Ingress. */
export const Ingress: Kind<BodyOf<k8s.V1Ingress>> = builtIn(
  'networking.k8s.io/v1',
  'Ingress',
  'ingresses',
  'Namespaced',
  ['spec', 'status'],
);

/** `networking.k8s.io/v1` IngressClass, which is cluster-scoped. */
export const IngressClass: Kind<BodyOf<k8s.V1IngressClass>> = builtIn(
  'networking.k8s.io/v1',
  'IngressClass',
  'ingressclasses',
  'Cluster',
  ['spec'],
);

/** `networking.k8s.io/v1` NetworkPolicy. */
export const NetworkPolicy: Kind<BodyOf<k8s.V1NetworkPolicy>> = builtIn(
  'networking.k8s.io/v1',
  'NetworkPolicy',
  'networkpolicies',
  'Namespaced',
  ['spec'],
);

/** `discovery.k8s.io/v1` EndpointSlice. */
export const EndpointSlice: Kind<BodyOf<k8s.V1EndpointSlice>> = builtIn(
  'discovery.k8s.io/v1',
  'EndpointSlice',
  'endpointslices',
  'Namespaced',
  ['addressType', 'endpoints', 'ports'],
);

/** `policy/v1` PodDisruptionBudget. */
export const PodDisruptionBudget: Kind<BodyOf<k8s.V1PodDisruptionBudget>> = builtIn(
  'policy/v1',
  'PodDisruptionBudget',
  'poddisruptionbudgets',
  'Namespaced',
  ['spec', 'status'],
);

/** `autoscaling/v2` HorizontalPodAutoscaler. */
export const HorizontalPodAutoscaler: Kind<BodyOf<k8s.V2HorizontalPodAutoscaler>> = builtIn(
  'autoscaling/v2',
  'HorizontalPodAutoscaler',
  'horizontalpodautoscalers',
  'Namespaced',
  ['spec', 'status'],
);

/** `rbac.authorization.k8s.io/v1` Role. */
export const Role: Kind<BodyOf<k8s.V1Role>> = builtIn('rbac.authorization.k8s.io/v1', 'Role', 'roles', 'Namespaced', [
  'rules',
]);

/** `rbac.authorization.k8s.io/v1` RoleBinding. */
export const RoleBinding: Kind<BodyOf<k8s.V1RoleBinding>> = builtIn(
  'rbac.authorization.k8s.io/v1',
  'RoleBinding',
  'rolebindings',
  'Namespaced',
  ['roleRef', 'subjects'],
);

/** `rbac.authorization.k8s.io/v1` ClusterRole, which is cluster-scoped. */
export const ClusterRole: Kind<BodyOf<k8s.V1ClusterRole>> = builtIn(
  'rbac.authorization.k8s.io/v1',
  'ClusterRole',
  'clusterroles',
  'Cluster',
  ['aggregationRule', 'rules'],
);

/** `rbac.authorization.k8s.io/v1` ClusterRoleBinding, which is cluster-scoped. */
export const ClusterRoleBinding: Kind<BodyOf<k8s.V1ClusterRoleBinding>> = builtIn(
  'rbac.authorization.k8s.io/v1',
  'ClusterRoleBinding',
  'clusterrolebindings',
  'Cluster',
  ['roleRef', 'subjects'],
);

/** `storage.k8s.io/v1` StorageClass, which is cluster-scoped. */
export const StorageClass: Kind<BodyOf<k8s.V1StorageClass>> = builtIn(
  'storage.k8s.io/v1',
  'StorageClass',
  'storageclasses',
  'Cluster',
  [
    'allowVolumeExpansion',
    'allowedTopologies',
    'mountOptions',
    'parameters',
    'provisioner',
    'reclaimPolicy',
    'volumeBindingMode',
  ],
);

/** `scheduling.k8s.io/v1` PriorityClass, which is cluster-scoped. */
export const PriorityClass: Kind<BodyOf<k8s.V1PriorityClass>> = builtIn(
  'scheduling.k8s.io/v1',
  'PriorityClass',
  'priorityclasses',
  'Cluster',
  ['description', 'globalDefault', 'preemptionPolicy', 'value'],
);

/** `coordination.k8s.io/v1` Lease. */
export const Lease: Kind<BodyOf<k8s.V1Lease>> = builtIn('coordination.k8s.io/v1', 'Lease', 'leases', 'Namespaced', [
  'spec',
]);
