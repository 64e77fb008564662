/**
 * The claim ties a Temporal namespace to one cluster, because workflow IDs and task queues do not name the cluster. The
 * first cluster records its ID in the memo of a workflow that never runs, which needs no extra permission.
 *
 * Guarantees: the check passes only after the claim was seen to be this cluster's, and fails once it is another's. If
 * Temporal loses the claim, its holder claims the namespace again.
 * Assumes: Temporal allows only one open workflow with an ID, and keeps it for as long as it is open.
 */
import { pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { CLAIM } from '../../workflows/lifecycle/protocol.ts';
import type { Check } from '../telemetry/health.ts';
import { NEVER, type TemporalClient } from './client.ts';

const CHECK_INTERVAL = { held: 5 * SECOND, otherwise: SECOND };

async function findClaim(temporal: TemporalClient): Promise<{ holder: string; runId: string } | undefined> {
  const run = await temporal.describeRunning({ workflowId: CLAIM });
  return run && { holder: String(run.memo?.cluster), runId: run.runId };
}

/** Returns the ID of the cluster that has claimed the namespace, or undefined if none has. */
export async function claimHolderOf(temporal: TemporalClient): Promise<string | undefined> {
  return (await findClaim(temporal))?.holder;
}

/** Tries to claim the namespace. Returns the claim, which is another cluster's if that cluster was faster. */
async function makeClaim(temporal: TemporalClient, cluster: string) {
  const staticSummary = 'Says which Kubernetes cluster this namespace serves. It needs no worker.';
  await temporal.startMarker(CLAIM, { memo: { cluster }, startDelay: NEVER, staticSummary });
  return findClaim(temporal);
}

export function describeClaimConflict(namespace: string, holder: string, cluster: string) {
  const flags = `--workflow-id ${CLAIM} --type ${CLAIM} --task-queue ${CLAIM} --start-delay ${NEVER}`;
  const command = `temporal workflow start --namespace ${namespace} ${flags} --id-conflict-policy TerminateExisting --memo 'cluster="${cluster}"'`;
  return {
    problem: `the namespace ${namespace} serves another cluster, ${holder}, and this one is ${cluster}`,
    remedy: `Give each cluster a TEMPORAL_NAMESPACE of its own. If this cluster replaces that one, run: ${command}`,
  };
}

interface ClaimContext {
  temporal: TemporalClient;
  /** Returns the ID of the cluster that this process works for. */
  readClusterId(this: void): Promise<string>;
  /** False for a process that has the ID only from a setting, which may name a cluster that no longer exists. */
  mayClaim: boolean;
  reachable: Check;
  signal: AbortSignal;
}

export async function keepClaim(check: Check, { temporal, readClusterId, mayClaim, reachable, signal }: ClaimContext) {
  let cluster: string | undefined;
  let lastRunId: string | undefined;
  let rejected = false;

  async function checkClaim(): Promise<void> {
    cluster ??= await readClusterId();
    let claim = await findClaim(temporal);
    // A cluster that was rejected must not race the holder for the namespace after Temporal has lost its database.
    if (!claim && mayClaim && !rejected) claim = await makeClaim(temporal, cluster);
    if (!claim) {
      throw new Error(rejected ? 'the other claim is gone; restart to make one' : 'no dispatcher has made one yet');
    }

    const { holder, runId } = claim;
    // A new run ID means that Temporal may have lost its data between two probes: rerun the start-up checks.
    if (holder === cluster && (lastRunId ?? runId) !== runId)
      check.fail('it is new, so Temporal may have lost its database');
    lastRunId = runId;
    rejected = holder !== cluster;
    if (!rejected) return check.pass();
    const { problem, remedy } = describeClaimConflict(temporal.namespace, holder, cluster);
    check.fail(`${problem}. ${remedy}`);
  }

  while (await reachable.waitUntilPassing(signal)) {
    // Ignore an error while the claim is held: stopping the workers would interrupt their calls needlessly.
    await checkClaim().catch((error: unknown) => check.problem && !signal.aborted && check.fail(messageOf(error)));
    await pause(check.problem ? CHECK_INTERVAL.otherwise : CHECK_INTERVAL.held, signal);
  }
}
