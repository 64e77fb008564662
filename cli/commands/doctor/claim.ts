import { clusterIdOf } from '../../../activities/kubernetes/namespaces.ts';
import type { TemporalSettings } from '../../../workers/config/settings.ts';
import { describeRefusal, holderOf } from '../../../workers/temporal/claim.ts';
import { TemporalClient } from '../../../workers/temporal/client.ts';
import type { Cluster } from './cluster.ts';
import type { DoctorContext } from './context.ts';
import { failed, ok, skipped, type CheckResult } from './finding.ts';

/** Whether the Temporal namespace serves this cluster. */
export function checkClaim(
  context: DoctorContext,
  cluster: Cluster | undefined,
  settings: TemporalSettings,
): Promise<CheckResult[]> {
  const { namespace } = settings;
  return context.attempt(namespace, async (signal) => {
    const stated = context.env.text('STEWARD_CLUSTER_ID');
    const id = cluster ? await clusterIdOf(cluster.api, signal) : stated;
    if (!id) return skipped(namespace, 'it needs the cluster, or STEWARD_CLUSTER_ID');
    if (stated && stated !== id) {
      return failed('here', `STEWARD_CLUSTER_ID is ${stated}, but this cluster is ${id}`, 'Correct it in every role.');
    }

    const temporal = new TemporalClient(settings);
    const holder = await holderOf(temporal).finally(() => temporal.close());
    if (!holder) return ok(namespace, `free for this cluster, ${id}`);
    if (holder === id) return ok(namespace, `serves this cluster, ${id}`);
    const { problem, remedy } = describeRefusal(namespace, holder, id);
    return failed(namespace, problem, remedy);
  });
}
