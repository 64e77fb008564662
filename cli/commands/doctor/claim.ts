import { clusterIdOf } from '../../../activities/kubernetes/namespaces.ts';
import { describeRefusal, holderOf } from '../../../workers/temporal/claim.ts';
import type { TemporalSettings } from '../../../workers/config/settings.ts';
import { Temporal } from '../../../workers/temporal/client.ts';
import type { Cluster } from './cluster.ts';
import { failed, ok, skipped, type Verdict } from './finding.ts';
import type { Visit } from './context.ts';

/** Whether the Temporal namespace serves this cluster. */
export function checkClaim(visit: Visit, cluster: Cluster | undefined, settings: TemporalSettings): Promise<Verdict[]> {
  const { namespace } = settings;
  return visit.attempt(namespace, async (signal) => {
    const stated = visit.env.text('STEWARD_CLUSTER_ID');
    const id = cluster ? await clusterIdOf(cluster.api, signal) : stated;
    if (!id) return skipped(namespace, 'it needs the cluster, or STEWARD_CLUSTER_ID');
    if (stated && stated !== id) {
      return failed('here', `STEWARD_CLUSTER_ID is ${stated}, but this cluster is ${id}`, 'Correct it in every role.');
    }

    const temporal = new Temporal(settings);
    const holder = await holderOf(temporal).finally(() => temporal.close());
    if (!holder) return ok(namespace, `free for this cluster, ${id}`);
    if (holder === id) return ok(namespace, `serves this cluster, ${id}`);
    const { problem, remedy } = describeRefusal(namespace, holder, id);
    return failed(namespace, problem, remedy);
  });
}
