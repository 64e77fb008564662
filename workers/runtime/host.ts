import { KubernetesClient } from '../../activities/kubernetes/client.ts';
import { Connection } from '../../activities/kubernetes/connection.ts';
import { loadKubeconfig } from '../../activities/kubernetes/kubeconfig.ts';
import { clusterIdOf } from '../../activities/kubernetes/namespaces.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf, SettingError } from '../../resources/errors.ts';
import { kindId } from '../../resources/kind.ts';
import type { Scope } from '../../resources/scope.ts';
import { workflowId } from '../../workflows/lifecycle/protocol.ts';
import type { configure } from '../config/configure.ts';
import type { Settings } from '../config/settings.ts';
import { Reflector } from '../dispatcher/reflector.ts';
import type { Program } from '../program/program.ts';
import type { Host } from '../program/provider.ts';
import { Health, type Check } from '../telemetry/health.ts';
import { createLogger } from '../telemetry/log.ts';
import { createMetrics, type Metrics } from '../telemetry/metrics.ts';
import { keepClaim } from '../temporal/claim.ts';
import { TemporalClient } from '../temporal/client.ts';
import { Admission } from './admission.ts';
import { WorkflowSlots } from './slots.ts';

/** What the roles of one process share: all that providers get, and what only its own parts need. */
export interface ProcessHost extends Host {
  program: Program;
  settings: Settings;
  scope: Scope;
  metrics: Metrics;
  admission: Admission;
  health: Health;
  temporal: TemporalClient;
  /** Of this process's configuration. */
  fingerprint: string;
  slots: WorkflowSlots;
  /** Aborted when the process starts to drain. */
  signal: AbortSignal;
  /** Passes while the Temporal namespace is this cluster's. Until then, nothing may be sent to it or taken from it. */
  claimed: Check;
  /** Starts to probe Temporal, and the claim. The check passes while it is reachable. Call it once the roles are built. */
  probeTemporal(): Check;
  /** Starts what providers gave to `background`. */
  runBackground(signal: AbortSignal): Promise<unknown>;
  close(): Promise<unknown>;
}

export function createHost(
  program: Program,
  { dispatches, roles, configs, scope, fingerprint }: ReturnType<typeof configure>,
  settings: Settings,
  signal: AbortSignal,
): ProcessHost {
  const log = createLogger(settings.logLevel);
  const health = new Health(log, signal);
  const metrics = createMetrics();
  const temporal = new TemporalClient(settings.temporal);
  const claimed = health.check('namespace claim');
  const background: Parameters<Host['background']>[0][] = [];
  const slots = new WorkflowSlots(settings.cachedWorkflows);
  let api: KubernetesClient | undefined;
  const kubernetes = () => (api ??= connectToCluster(settings, health, metrics));

  return {
    program,
    configs,
    scope: { ...scope, temporalNamespace: temporal.namespace },
    settings,
    log,
    health,
    metrics,
    temporal,
    signal,
    claimed,
    fingerprint,
    admission: new Admission(configs, settings, metrics, slots),
    slots,
    drainTimeout: settings.drainTimeout,
    kubernetes,
    counter(name, help, ...labels) {
      const counter = metrics.counter(name, help, ...labels);
      return (values) => counter.inc(values);
    },
    watch(source, { controller, owner, ...options }) {
      const kind = kindId(source.kind);
      const check = health.check(`${owner}'s watch of ${kind}`);
      const onHeard = metrics.watchContact.add(controller, kind);
      const { relistInterval } = settings;
      return new Reflector(source, { api: kubernetes(), check, log, relistInterval, onHeard, ...options }).run();
    },
    servingCheck(name) {
      const check = health.check(name, { decisive: !dispatches && roles.length === 1 });
      return () => check.pass();
    },
    async force(controller, ref, reason) {
      if (claimed.problem) throw new Error(claimed.problem);
      await temporal.force(workflowId(controller, ref), reason);
    },
    background: (task) => background.push(task),
    runBackground: (until) => Promise.all(background.map((task) => task(until))),
    probeTemporal() {
      const reachable = health.probe('Temporal', () => temporal.probe());
      metrics.reachability.follow('temporal', reachable);
      const identify = identifier(api, settings, signal);
      if (identify) {
        void keepClaim(claimed, { temporal, identify, mayClaim: api !== undefined, reachable, signal });
      } else {
        log.warn('STEWARD_CLUSTER_ID is not set, so these roles take the tasks of whichever cluster has the namespace');
        claimed.pass();
      }
      return reachable;
    },
    close: () => Promise.all([temporal.close(), api?.connection.close()]),
  };
}

/** A process that calls the cluster asks it. One that does not can only be told. */
function identifier(api: KubernetesClient | undefined, { clusterId }: Settings, signal: AbortSignal) {
  if (!api) return clusterId === undefined ? undefined : async () => clusterId;
  return async () => {
    const id = await clusterIdOf(api, signal).catch((error: unknown) => {
      throw new Error('could not read the ID of this cluster', { cause: error });
    });
    if ((clusterId ?? id) !== id) throw new Error(`STEWARD_CLUSTER_ID is ${clusterId}, but this cluster is ${id}`);
    return id;
  };
}

function connectToCluster({ kubeconfig }: Settings, health: Health, metrics: Metrics): KubernetesClient {
  let connection: Connection;
  try {
    connection = new Connection(() => loadKubeconfig(kubeconfig));
  } catch (error) {
    throw new SettingError('KUBECONFIG', messageOf(error));
  }
  const probe = health.probe('Kubernetes API server', () =>
    connection.json({ path: '/api', signal: AbortSignal.timeout(5 * SECOND) }).catch((error: unknown) => {
      throw new Error(`unreachable at ${connection.route}`, { cause: error });
    }),
  );
  metrics.reachability.follow('kubernetes', probe);
  return new KubernetesClient(connection);
}
