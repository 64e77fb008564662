import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RawObject } from '../../activities/kubernetes/client.ts';
import { formatDuration, SECOND } from '../../resources/duration.ts';
import { truncate } from '../../resources/event.ts';
import { SUSPEND } from '../../resources/object.ts';
import { finalizerAction } from '../../workflows/lifecycle/finalizer.ts';
import { reconcileSignal } from '../../workflows/lifecycle/protocol.ts';
import { AwaitedPass } from './awaited-pass.ts';
import type { Result } from './batch.ts';
import { CommandError, EXIT } from './exit.ts';
import type { Target } from './names.ts';
import type { Pass } from './passes.ts';
import { findRun, follow, type Run } from './runs.ts';
import type { Session } from './session.ts';
import { getObject } from './targets.ts';

const CODES = { converged: EXIT.ok, waiting: EXIT.waiting, blocked: EXIT.blocked, failed: EXIT.failed } as const;
/** As in `kubectl apply … && steward reconcile …`, the dispatcher may be just about to start the workflow. */
const START_GRACE = 5 * SECOND;

/** Forces a pass, and waits for one that started after that. */
export async function force(session: Session, target: Target, why: string): Promise<Result> {
  const { timeout } = session.options;
  const deadline = Date.now() + timeout;
  const refusal = refusalOf(target, await getObject(session, target));
  if (refusal) return refusal;

  const run = await awaitRun(session, target, Math.min(deadline, Date.now() + START_GRACE));
  const reason = `${truncate(why, 150)} [${randomBytes(3).toString('hex')}]`;
  await session.askTemporal((client) => client.workflow.getHandle(target.workflowId).signal(reconcileSignal, reason));

  const awaited = new AwaitedPass(reason);
  const late = `the pass did not end within ${formatDuration(timeout)}, and is still owed; "describe" says why`;
  for await (const { event, pass, state } of follow(session, run, deadline, late)) {
    if (awaited.isAnswer(event, pass)) return resultOf(pass);
    const rests = state?.phase === 'Suspended' || state?.reason === 'AwaitingFinalizers';
    if (!awaited.signalled || !rests) continue;
    // The memo may be about a suspension that has since ended.
    const since = refusalOf(target, await getObject(session, target));
    if (since) return since;
  }
  await getObject(session, target);
  throw new CommandError(EXIT.failed, 'its workflow ended first: it was terminated, or no longer manages the object');
}

/** An object that is at rest takes no pass, not even a forced one. */
function refusalOf({ controller }: Target, object: RawObject): Result | undefined {
  const { annotations, finalizers = [] } = object.metadata;
  const action = finalizerAction(controller, object.metadata);
  if (action === 'cleanup') return undefined;
  if (action === 'wait-for-others') {
    const message = `it is being deleted, and only others' finalizers are left: ${finalizers.join(', ')}`;
    return { result: 'waiting', code: EXIT.waiting, message };
  }
  const message = annotations?.[SUSPEND];
  return message === undefined ? undefined : { result: 'suspended', code: EXIT.suspended, message };
}

async function awaitRun(session: Session, { workflowId }: Target, deadline: number): Promise<Run> {
  for (;;) {
    const run = await findRun(session, workflowId);
    if (run?.status === 'RUNNING') return run;
    if (Date.now() >= deadline) {
      throw new CommandError(EXIT.notFound, 'it has no workflow: no dispatcher runs, or it does not select the object');
    }
    await sleep(SECOND / 4);
  }
}

function resultOf(pass: Pass): Result {
  const { outcome, reason, message } = pass;
  return { result: outcome, code: CODES[outcome], message: reason && `${reason}: ${message}`, pass };
}
