import { KubernetesClient } from '../../activities/kubernetes/client.ts';
import { Connection } from '../../activities/kubernetes/connection.ts';
import { loadKubeconfig } from '../../activities/kubernetes/kubeconfig.ts';
import { clusterIdOf } from '../../activities/kubernetes/namespaces.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf, SettingError } from '../../resources/errors.ts';
import { kindId } from '../../resources/kind.ts';
import { workflowId } from '../../workflows/lifecycle/protocol.ts';
import type { configure } from '../config/configure.ts';
import type { Settings } from '../config/settings.ts';
import { Reflector, type ListWatch, type ReflectorContext } from '../dispatcher/reflector.ts';
import type { Program } from '../program/program.ts';
import type { ProviderHost, WatchOptions } from '../program/provider.ts';
import { hasUnlimitedRole } from '../program/rbac.ts';
import { Health, type Check } from '../telemetry/health.ts';
import { createLogger, type Logger } from '../telemetry/log.ts';
import { createMetrics, type Metrics } from '../telemetry/metrics.ts';
import { keepClaim } from '../temporal/claim.ts';
import { TemporalClient } from '../temporal/client.ts';
import { WorkflowClient } from '../temporal/workflows.ts';
import { Admission } from './admission.ts';
import { WorkflowSlots } from './slots.ts';

/** What the roles of one process share: the `ProviderHost` that providers get, and what only the engine needs. */
export type ProcessHost = ReturnType<typeof createHost>;

type ReflectorOptions = Pick<WatchOptions, 'controller' | 'signal'> &
  Pick<ReflectorContext, 'onListed'> & { owner?: string; log?: Logger };

export function createHost(
  program: Program,
  { dispatches, roles, configs, scope, fingerprint, deployment }: ReturnType<typeof configure>,
  settings: Settings,
  signal: AbortSignal,
) {
  const log = createLogger(settings.logLevel);
  const health = new Health(log, signal);
  const metrics = createMetrics();
  const temporal = new TemporalClient(settings.temporal);
  const claimed = health.check('namespace claim');
  const background: Parameters<ProviderHost['background']>[0][] = [];
  const slots = new WorkflowSlots(settings.cachedWorkflows);
  let api: KubernetesClient | undefined;
  const { observeOnly } = deployment;
  const roleNames = roles.map(({ name }) => name);
  const mayOnlyList = observeOnly && hasUnlimitedRole(program, configs.keys(), roleNames);
  const kubernetes = () =>
    (api ??= new KubernetesClient(connectToCluster(settings, health, metrics), { observeOnly, mayOnlyList }));

  /** Creates a reflector with its readiness check and its metric, but does not start it. */
  function createReflector(source: ListWatch, { controller, owner, ...options }: ReflectorOptions): Reflector {
    const kind = kindId(source.kind);
    const check = health.check(owner === undefined ? `watch of ${kind}` : `${owner}'s watch of ${kind}`);
    const onContact = metrics.watchContact.add(controller, kind);
    const { relistInterval } = settings;
    return new Reflector(source, { api: kubernetes(), check, log, relistInterval, onContact, ...options });
  }

  const host: ProviderHost = {
    log,
    configs,
    drainTimeout: settings.drainTimeout,
    kubernetes,
    counter(name, help, ...labels) {
      const counter = metrics.counter(name, help, ...labels);
      return (values) => counter.inc(values);
    },
    watch: (source, options) => createReflector(source, options).run(),
    servingCheck(name, progress) {
      const check = health.check(name, { exclusive: !dispatches && roles.length === 1, progress });
      return () => check.pass();
    },
    async force(controller, ref, reason) {
      if (claimed.problem) throw new Error(claimed.problem);
      await temporal.force(workflowId(controller, ref), reason);
    },
    async wake(controller, ref, cause) {
      if (claimed.problem) throw new Error(claimed.problem);
      await temporal.wake(workflowId(controller, ref), cause);
    },
    background: (task) => background.push(task),
  };

  return {
    ...host,
    program,
    scope: { ...scope, temporalNamespace: temporal.namespace },
    settings,
    health,
    metrics,
    temporal,
    /** Aborted when the process starts to drain. */
    signal,
    /** Passes while this cluster holds the Temporal namespace's claim. Send no signal and take no task otherwise. */
    claimed,
    fingerprint,
    deployment,
    admission: new Admission({ configs, settings, metrics, slots }),
    slots,
    createReflector,
    workflowsOf: (controller: string) => new WorkflowClient(temporal, controller, program),
    runBackground: (until: AbortSignal) => Promise.all(background.map((task) => task(until))),
    /** Starts probing Temporal and the claim, and returns the check for Temporal. Call it after creating the roles. */
    probeTemporal(): Check {
      const reachable = health.probe('Temporal', () => temporal.probe());
      metrics.reachability.follow('temporal', reachable);
      const readClusterId = clusterIdReader(api, settings, signal);
      if (readClusterId) {
        void keepClaim(claimed, { temporal, readClusterId, mayClaim: api !== undefined, reachable, signal });
      } else {
        log.warn('STEWARD_CLUSTER_ID is not set, so these roles take the tasks of whichever cluster has the namespace');
        claimed.pass();
      }
      return reachable;
    },
    close: () => Promise.all([temporal.close(), api?.connection.close()]),
  };
}

/** A process with a Kubernetes client asks the cluster for its ID. Any other relies on `STEWARD_CLUSTER_ID`. */
function clusterIdReader(api: KubernetesClient | undefined, { clusterId }: Settings, signal: AbortSignal) {
  if (!api) return clusterId === undefined ? undefined : async () => clusterId;
  return async () => {
    const id = await clusterIdOf(api, signal).catch((error: unknown) => {
      throw new Error('could not read the ID of this cluster', { cause: error });
    });
    if ((clusterId ?? id) !== id) throw new Error(`STEWARD_CLUSTER_ID is ${clusterId}, but this cluster is ${id}`);
    return id;
  };
}

function connectToCluster({ kubeconfig }: Settings, health: Health, metrics: Metrics): Connection {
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
  return connection;
}
