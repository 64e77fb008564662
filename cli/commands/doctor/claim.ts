import { clusterIdOf } from '../../../activities/kubernetes/namespaces.ts';
import type { TemporalSettings } from '../../../workers/config/settings.ts';
import { describeClaimConflict, claimHolderOf } from '../../../workers/temporal/claim.ts';
import { TemporalClient } from '../../../workers/temporal/client.ts';
import type { Cluster } from './cluster.ts';
import type { DoctorContext } from './context.ts';
import { failed, ok, skipped, type CheckResult } from './finding.ts';

/** Checks that no other cluster has claimed the Temporal namespace. */
export function checkClaim(
  context: DoctorContext,
  cluster: Cluster | undefined,
  settings: TemporalSettings,
): Promise<CheckResult[]> {
  const { namespace } = settings;
  return context.attempt(namespace, async (signal) => {
    const configured = context.env.text('STEWARD_CLUSTER_ID');
    const id = cluster ? await clusterIdOf(cluster.api, signal) : configured;
    if (!id) return skipped(namespace, 'this check needs the cluster or STEWARD_CLUSTER_ID');
    if (configured && configured !== id) {
      const problem = `STEWARD_CLUSTER_ID is ${configured}, but this cluster is ${id}`;
      return failed('here', problem, 'Correct it in every role.');
    }

    const temporal = new TemporalClient(settings);
    const holder = await claimHolderOf(temporal).finally(() => temporal.close());
    if (!holder) return ok(namespace, `free for this cluster, ${id}`);
    if (holder === id) return ok(namespace, `serves this cluster, ${id}`);
    const { problem, remedy } = describeClaimConflict(namespace, holder, id);
    return failed(namespace, problem, remedy);
  });
}
