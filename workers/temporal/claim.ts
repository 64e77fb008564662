/**
 * One Temporal namespace serves one cluster, since workflow IDs and task queues say nothing of which. The first to
 * come leaves its ID in the memo of a workflow that never runs: Temporal starts only one under an ID, keeps it for as
 * long as it is open, and asks for no right that Steward does not have already.
 */
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { CLAIM } from '../../workflows/lifecycle/protocol.ts';
import type { Check } from '../telemetry/health.ts';
import { ifMissing, type TemporalClient } from './client.ts';

const LOOK_INTERVAL = { held: 5 * SECOND, otherwise: SECOND };
/** Until then Temporal makes no task for it, so no queue shows a backlog. */
const NEVER = '36500d';

async function findClaim(temporal: TemporalClient): Promise<{ holder: string; runId: string } | undefined> {
  const run = await temporal.call((client) => client.workflow.getHandle(CLAIM).describe()).catch(ifMissing);
  return run?.status.name === 'RUNNING' ? { holder: String(run.memo?.cluster), runId: run.runId } : undefined;
}

/** The ID of the cluster that the namespace serves. Undefined while none has claimed it. */
export async function holderOf(temporal: TemporalClient): Promise<string | undefined> {
  return (await findClaim(temporal))?.holder;
}

/** Gives the claim, which is another cluster's if that was quicker. */
async function makeClaim(temporal: TemporalClient, cluster: string) {
  const staticSummary = 'Says which Kubernetes cluster this namespace serves. It needs no worker.';
  const options = { workflowId: CLAIM, taskQueue: CLAIM, memo: { cluster }, startDelay: NEVER, staticSummary } as const;
  try {
    await temporal.call((client) => client.workflow.start(CLAIM, options));
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
  return findClaim(temporal);
}

export function describeRefusal(namespace: string, holder: string, cluster: string) {
  const flags = `--workflow-id ${CLAIM} --type ${CLAIM} --task-queue ${CLAIM} --start-delay ${NEVER}`;
  const command = `temporal workflow start --namespace ${namespace} ${flags} --id-conflict-policy TerminateExisting --memo 'cluster="${cluster}"'`;
  return {
    problem: `the namespace ${namespace} serves another cluster, ${holder}, and this one is ${cluster}`,
    remedy: `Give each cluster a TEMPORAL_NAMESPACE of its own. If this cluster replaces that one, run: ${command}`,
  };
}

export interface ClaimContext {
  temporal: TemporalClient;
  /** Gives the ID of the cluster that this process works for. */
  identify(this: void): Promise<string>;
  /** False for a process that was only told the ID, which may be that of a cluster long gone. */
  mayClaim: boolean;
  reachable: Check;
  signal: AbortSignal;
}

/** Keeps the check passing for as long as the namespace is this cluster's, and claims it again if Temporal forgets. */
export async function keepClaim(check: Check, { temporal, identify, mayClaim, reachable, signal }: ClaimContext) {
  let cluster: string | undefined;
  let lastRunId: string | undefined;
  let refused = false;

  async function look(): Promise<void> {
    cluster ??= await identify();
    let claim = await findClaim(temporal);
    // One that was refused must not race the holder for a namespace whose database was lost.
    if (!claim && mayClaim && !refused) claim = await makeClaim(temporal, cluster);
    if (!claim) {
      throw new Error(refused ? 'the other claim is gone; restart to make one' : 'no dispatcher has made one yet');
    }

    const { holder, runId } = claim;
    // A new run ID means that Temporal may have lost its data between two probes: rerun the start-up checks.
    if (holder === cluster && (lastRunId ?? runId) !== runId)
      check.interrupt('it is new, so Temporal may have lost its database');
    lastRunId = runId;
    refused = holder !== cluster;
    if (!refused) return check.pass();
    const { problem, remedy } = describeRefusal(temporal.namespace, holder, cluster);
    check.fail(`${problem}. ${remedy}`);
  }

  while (await reachable.passing(signal)) {
    // An error while the claim is held is ignored. Stopping the workers for it would cut off their calls for nothing.
    await look().catch((error: unknown) => check.problem && !signal.aborted && check.fail(messageOf(error)));
    await pause(check.problem ? LOOK_INTERVAL.otherwise : LOOK_INTERVAL.held, signal);
  }
}
