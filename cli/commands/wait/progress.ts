import type { State } from '../../../workflows/lifecycle/protocol.ts';
import type { Result } from '../../client/batch.ts';
import { CommandError, EXIT } from '../../client/exit.ts';
import { resultIfPaused } from '../../client/force.ts';
import type { Target } from '../../client/names.ts';
import { liveObjectOf } from '../../client/objects.ts';
import { findRun } from '../../client/runs.ts';
import type { Session } from '../../client/session.ts';
import { getObject } from '../../client/targets.ts';
import { findUnseenChange } from '../../client/unseen-change.ts';

/** Returns the result for the objects as they are now, or why there is none yet. */
export async function checkProgress(session: Session, target: Target): Promise<Result | { pending: string }> {
  const [deployment, run] = await Promise.all([session.deployment(), findRun(session, target.workflowId)]);
  const object = await getObject(session, target);
  const live = liveObjectOf(deployment, target.controller, object);
  const running = run?.status === 'RUNNING' ? run : undefined;

  // Without a record, only this shell's settings say that the object is not managed, and the workers may differ.
  if (!running && deployment.record && live.unmanaged)
    throw new CommandError(EXIT.notFound, `it is not managed: ${live.unmanaged}`);
  const paused = resultIfPaused(target, object);
  if (paused?.result === 'suspended') return paused;
  if (!running) return { pending: 'it has no workflow: no dispatcher is running, or none selects it' };

  const { state } = running;
  if (state.phase === 'Reconciling') return { pending: 'its pass has not ended; run "describe" to see why' };
  const change = await findUnseenChange(session, target, state, live);
  const message = state.reason && `${state.reason}: ${state.message}`;
  if (change) {
    const why =
      state.lastPass?.outcome === 'failed' ? `its last pass failed: ${state.message}` : 'run "describe" to see why';
    return { pending: `no pass has handled the last change: ${change.description}; ${why}` };
  }

  if (state.phase === 'Converged') return { result: 'converged', code: EXIT.ok };
  if (isBlocked(state)) return { result: 'blocked', code: EXIT.blocked, message };
  return { pending: `it is still ${state.phase}${message ? `: ${message}` : ''}` };
}

/** A cleanup that is blocked keeps the phase `Deleting`. */
function isBlocked({ phase, reason, lastPass }: State): boolean {
  return phase === 'Blocked' || (phase === 'Deleting' && lastPass?.outcome === 'blocked' && lastPass.reason === reason);
}
