import { randomBytes } from 'node:crypto';
import type { RawObject } from '../../activities/kubernetes/client.ts';
import { formatDuration, SECOND } from '../../resources/duration.ts';
import { truncate } from '../../resources/event.ts';
import { suspensionOf } from '../../resources/object.ts';
import { finalizerAction } from '../../workflows/lifecycle/finalizer.ts';
import { reconcileSignal } from '../../workflows/lifecycle/protocol.ts';
import { AwaitedPass } from './awaited-pass.ts';
import type { Result } from './batch.ts';
import { CommandError, EXIT, EXIT_BY_OUTCOME } from './exit.ts';
import type { Target } from './names.ts';
import type { Pass } from './passes.ts';
import { pollRun, watchHistory } from './runs.ts';
import type { Session } from './session.ts';
import { getObject } from './targets.ts';

/** After `kubectl apply … && steward reconcile …`, the dispatcher may not have started the workflow yet. */
const START_GRACE = 5 * SECOND;

/** Forces a pass, and waits for the result of a pass that started after the request. */
export async function force(session: Session, target: Target, why: string): Promise<Result> {
  const { timeout } = session.options;
  const deadline = Date.now() + timeout;
  const paused = resultIfPaused(target, await getObject(session, target));
  if (paused) return paused;

  const startBy = Math.min(deadline, Date.now() + START_GRACE);
  const run = await pollRun(session, target.workflowId, startBy, (latest) => latest?.status === 'RUNNING');
  if (run?.status !== 'RUNNING') {
    throw new CommandError(EXIT.notFound, 'it has no workflow: no dispatcher is running, or none selects it');
  }
  const reason = `${truncate(why, 150)} [${randomBytes(3).toString('hex')}]`;
  await session.askTemporal((client) => client.workflow.getHandle(target.workflowId).signal(reconcileSignal, reason));

  const awaited = new AwaitedPass(reason);
  const late = `the pass did not end within ${formatDuration(timeout)} and is still pending; run "describe" to see why`;
  for await (const { event, pass, state } of watchHistory(session, run, deadline, late)) {
    if (awaited.isAnswer(event, pass)) return resultOf(pass);
    const looksPaused = state?.phase === 'Suspended' || state?.reason === 'AwaitingFinalizers';
    if (!awaited.signalled || !looksPaused) continue;
    // The memo may show a suspension that has already ended, so check the object itself.
    const result = resultIfPaused(target, await getObject(session, target));
    if (result) return result;
  }
  await getObject(session, target);
  throw new CommandError(EXIT.failed, 'its workflow was terminated or stopped managing it before the pass ended');
}

/** No pass runs, not even a forced one, for an object that is suspended or waits only for other finalizers. */
export function resultIfPaused({ controller }: Target, object: RawObject): Result | undefined {
  const { annotations, finalizers = [] } = object.metadata;
  const action = finalizerAction(controller, object.metadata);
  if (action === 'cleanup') return undefined;
  if (action === 'wait-for-others') {
    const message = `it is being deleted, and waits only for other finalizers: ${finalizers.join(', ')}`;
    return { result: 'waiting', code: EXIT.waiting, message };
  }
  const message = suspensionOf({ annotations });
  return message === undefined ? undefined : { result: 'suspended', code: EXIT.suspended, message };
}

function resultOf(pass: Pass): Result {
  const { outcome, reason, message } = pass;
  return { result: outcome, code: EXIT_BY_OUTCOME[outcome], message: reason && `${reason}: ${message}`, pass };
}
