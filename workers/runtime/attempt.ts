/**
 * One attempt at an activity. It builds the `Call` that the function receives, and turns a cancellation into aborts.
 *
 * Guarantees: a timeout or a shutdown aborts both signals immediately. A deletion aborts `signal` immediately, and
 * `writeSignal` after a grace period. An edit does the same to a read, and to an interruptible write that has sent
 * nothing. Any other write continues after an edit.
 * Assumes: the function calls `checkDeadline` before each write.
 */
import type { Context } from '@temporalio/activity';
import type { Call, Manifests } from '../../activities/call.ts';
import { pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { StaleError } from '../../resources/errors.ts';
import type { Step } from '../../workflows/api/service.ts';
import { hasStalledSince } from './stall-detector.ts';

export const HEARTBEAT_INTERVAL = SECOND;
/** The longest that a deletion waits for a write that was already sent. */
const WRITE_GRACE = 10 * SECOND;

export type CancellationCause = 'edit' | 'deletion' | 'shutdown';

interface AttemptOptions {
  step: Step;
  /** The time after which the attempt must not send a write, in epoch milliseconds. */
  deadline: number;
  manifests?: Manifests | undefined;
  /** Asks the workflow why it cancelled the activity, because a cancellation carries no reason. */
  cancellationCause(this: void): Promise<CancellationCause>;
}

export async function withCall<T>(context: Context, options: AttemptOptions, action: (call: Call) => Promise<T>) {
  const { step, deadline, manifests, cancellationCause } = options;
  const { cancellationSignal, info } = context;
  const [reads, writes, ended] = [new AbortController(), new AbortController(), new AbortController()];
  const lastCheckpoint: unknown = info.heartbeatDetails;
  let progress = lastCheckpoint;
  let hasWritten = lastCheckpoint !== undefined;

  async function onCancelled(): Promise<void> {
    const requested = context.cancellationDetails?.cancelRequested;
    const mayBeWriting = step.effect === 'write' && !info.isLocal && (hasWritten || !step.interruptible);
    let cause: CancellationCause | undefined;
    if (requested && mayBeWriting) {
      // A deletion or a shutdown can follow the edit, and Temporal delivers only one cancellation.
      while (!ended.signal.aborted && (cause = await cancellationCause()) === 'edit') {
        await pause(HEARTBEAT_INTERVAL, ended.signal);
      }
    }
    if (ended.signal.aborted) return;
    reads.abort(cancellationSignal.reason);
    const grace = requested && cause !== 'shutdown' ? WRITE_GRACE : 0;
    setTimeout(() => writes.abort(cancellationSignal.reason), grace).unref();
  }

  if (cancellationSignal.aborted) void onCancelled();
  else cancellationSignal.addEventListener('abort', () => void onCancelled());
  const heartbeats = info.isLocal ? undefined : setInterval(() => context.heartbeat(progress), HEARTBEAT_INTERVAL);
  try {
    return await action({
      signal: reads.signal,
      writeSignal: writes.signal,
      lastCheckpoint,
      manifests,
      checkpoint: (latest) => context.heartbeat((progress = latest)),
      checkDeadline() {
        // An edit stops only the first write, so that a change that takes several writes is not left half done.
        if (cancellationSignal.aborted && !hasWritten) reads.abort(cancellationSignal.reason);
        reads.signal.throwIfAborted();
        if (Date.now() > deadline) throw new StaleError('a write was not sent, because its read is too old');
        // Another worker may since have run this step, or even a later pass. Only the next heartbeat would show that.
        if (!info.isLocal && hasStalledSince(info.currentAttemptScheduledTimestampMs)) {
          throw new StaleError('a write was not sent, because its worker had stalled');
        }
        hasWritten = true;
      },
    });
  } finally {
    clearInterval(heartbeats);
    ended.abort();
  }
}
