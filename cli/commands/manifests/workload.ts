/** The objects that run one role. The pod follows the chart's, and a test keeps the two alike. */
import { SECOND } from '../../../resources/duration.ts';
import type { Environment } from '../../../resources/environment.ts';
import { SettingError } from '../../../resources/errors.ts';
import { DEFAULT_DRAIN_TIMEOUT } from '../../../workers/config/settings.ts';
import { CONTROLLER_ROLE } from '../../../workflows/api/service.ts';
import { metadataOf, type InstalledRole } from './role.ts';
import type { Value } from './settings.ts';

interface Pod {
  image: string;
  args: string[];
  variables: ReadonlyMap<string, Value>;
  /** The variables whose values are known. */
  env: Environment;
  usesCluster: boolean;
}

const CONTROLLER_REQUESTS = { cpu: '100m', memory: '320Mi' };
const OTHER_REQUESTS = { cpu: '50m', memory: '256Mi' };

/** Returns the role's Deployment and PodDisruptionBudget, for this minor version of Kubernetes. */
export function workloadObjects(role: InstalledRole, pod: Pod, kubeMinor: number): object[] {
  const metadata = metadataOf(role);
  const selector = { matchLabels: metadata.labels };
  const drainSeconds = (pod.env.duration('STEWARD_DRAIN_TIMEOUT') ?? DEFAULT_DRAIN_TIMEOUT) / SECOND;
  const spec = {
    serviceAccountName: metadata.name,
    automountServiceAccountToken: pod.usesCluster,
    // Service links would add variables that start with STEWARD_ or TEMPORAL_.
    enableServiceLinks: false,
    // Background tasks end after the drain.
    terminationGracePeriodSeconds: Math.ceil(drainSeconds * 1.25) + 15,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 1000,
      runAsGroup: 1000,
      fsGroup: 1000,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    containers: [containerOf(role, pod)],
    volumes: [{ name: 'tmp', emptyDir: { sizeLimit: '1Gi' } }],
    topologySpreadConstraints: [
      {
        topologyKey: 'kubernetes.io/hostname',
        maxSkew: 1,
        whenUnsatisfiable: 'ScheduleAnyway',
        labelSelector: selector,
      },
    ],
  };
  const template = { metadata: { labels: metadata.labels }, spec };
  const strategy = { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } };
  // While Temporal is down no pod is ready, and that must not block a node drain.
  const eviction = kubeMinor >= 27 && { unhealthyPodEvictionPolicy: 'AlwaysAllow' };
  const budget = { maxUnavailable: 1, ...eviction, selector };
  return [
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { replicas: 2, strategy, selector, template } },
    { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec: budget },
  ];
}

function containerOf(role: InstalledRole, { image, args, variables, env }: Pod) {
  const containerPort = env.address('STEWARD_HTTP_ADDRESS')?.port;
  if (!containerPort) throw new SettingError('STEWARD_HTTP_ADDRESS', 'the probes need a fixed port, such as :8081');
  const probe = (path: string) => ({ httpGet: { path, port: 'http' } });
  return {
    name: role.program,
    image,
    args,
    env: Array.from(variables, ([name, value]) =>
      // The kubelet expands `$(NAME)`, and turns `$$` into `$`.
      typeof value === 'string'
        ? { name, value: value.replaceAll('$', () => '$$') }
        : { name, valueFrom: { secretKeyRef: value } },
    ),
    ports: [{ name: 'http', containerPort }],
    startupProbe: { ...probe('/healthz'), periodSeconds: 2, failureThreshold: 60 },
    livenessProbe: { ...probe('/healthz'), timeoutSeconds: 5, failureThreshold: 6 },
    readinessProbe: { ...probe('/readyz'), periodSeconds: 5, timeoutSeconds: 5 },
    resources: { requests: role.name === CONTROLLER_ROLE ? CONTROLLER_REQUESTS : OTHER_REQUESTS },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
    volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
  };
}
