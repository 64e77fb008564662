/** A valid body for each kind of `kube-steward/kinds`. `SECRET` is in every place that a read must leave out. */
export const SECRET = 'hunter22';

const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': SECRET, kept: 'yes' };
const container = (name) => ({ name, image: 'web', env: [{ name: 'KEY', value: SECRET }] });
const labels = { env: 'test', value: 'kept' };
const selector = { matchLabels: labels };
const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
const pod = {
  containers: [container('web')],
  initContainers: [container('init')],
  volumes: [{ name: 'all', projected: {} }],
};
const template = { metadata: { labels, annotations }, spec: pod };
const workload = { spec: { selector, template } };
const job = { spec: { template: { ...template, spec: { ...pod, restartPolicy: 'Never' } } } };
const binding = { roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'view' } };

export const BUILT_IN_BODIES = {
  ConfigMap: { data: { env: 'a', 'last-applied': 'b' }, binaryData: { value: 'AA==' }, immutable: true },
  Secret: { data: { key: SECRET }, type: 'Opaque' },
  Service: { spec: { ports: [{ port: 80, targetPort: 'http' }] } },
  ServiceAccount: { imagePullSecrets: [{ name: 'pull' }] },
  Namespace: {},
  Node: { spec: { unschedulable: true } },
  Pod: { spec: pod },
  PersistentVolumeClaim: { spec: claim },
  PersistentVolume: {
    spec: { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, hostPath: { path: '/a' } },
  },
  ResourceQuota: { spec: { hard: { pods: '1' } } },
  LimitRange: { spec: { limits: [{ type: 'Container', default: { cpu: '1' } }] } },
  Deployment: workload,
  StatefulSet: {
    spec: { ...workload.spec, volumeClaimTemplates: [{ metadata: { name: 'data', annotations }, spec: claim }] },
  },
  DaemonSet: workload,
  ReplicaSet: workload,
  Job: job,
  CronJob: { spec: { schedule: '@daily', jobTemplate: { metadata: { annotations }, ...job } } },
  Ingress: { spec: { defaultBackend: { service: { name: 'web', port: { number: 80 } } } } },
  IngressClass: { spec: { controller: 'example.com/ingress' } },
  NetworkPolicy: { spec: { ingress: [{ from: [{ podSelector: {} }] }] } },
  EndpointSlice: { addressType: 'IPv4' },
  PodDisruptionBudget: { spec: { selector, minAvailable: '50%' } },
  HorizontalPodAutoscaler: {
    spec: { maxReplicas: 2, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } },
  },
  Role: {},
  RoleBinding: binding,
  ClusterRole: { rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }] },
  ClusterRoleBinding: binding,
  StorageClass: { provisioner: 'example.com/disks' },
  PriorityClass: { value: 1 },
  Lease: { spec: { renewTime: '2024-01-02T03:04:05.000000Z' } },
};
