/**
 * One attempt at an activity, as the `Call` that its function gets. This is where a cancellation becomes aborted signals.
 *
 * - A timeout or a shutdown aborts both signals at once.
 * - A deletion aborts `signal` at once, and `writeSignal` after a grace period.
 * - An edit does the same to a read, and to an interruptible write that has sent nothing. Any other write runs on.
 */
import type { Context } from '@temporalio/activity';
import type { Call } from '../../activities/call.ts';
import { pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { StaleError } from '../../resources/errors.ts';
import type { Step } from '../../workflows/api/service.ts';
import type { StallDetector } from './stall-detector.ts';

export const HEARTBEAT_INTERVAL = SECOND;
/** The longest that a deletion waits for a write that was already sent. */
const WRITE_GRACE = 10 * SECOND;

export type CancellationCause = 'edit' | 'deletion' | 'shutdown';

export interface AttemptOptions {
  step: Step;
  /** Epoch milliseconds after which it must send no write. */
  deadline: number;
  stalls: StallDetector;
  /** A cancellation that the workflow requests carries no reason, so the workflow has to be asked. */
  causeOfRequest(this: void): Promise<CancellationCause>;
}

export async function withCall<T>(context: Context, options: AttemptOptions, action: (call: Call) => Promise<T>) {
  const { step, deadline, stalls, causeOfRequest } = options;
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
      while (!ended.signal.aborted && (cause = await causeOfRequest()) === 'edit') {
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
  const beating = info.isLocal ? undefined : setInterval(() => context.heartbeat(progress), HEARTBEAT_INTERVAL);
  try {
    return await action({
      signal: reads.signal,
      writeSignal: writes.signal,
      lastCheckpoint,
      checkpoint: (latest) => context.heartbeat((progress = latest)),
      checkDeadline() {
        // An edit stops only the first write. A change that takes several is not left half made.
        if (cancellationSignal.aborted && !hasWritten) reads.abort(cancellationSignal.reason);
        reads.signal.throwIfAborted();
        if (Date.now() > deadline) throw new StaleError('a write was held up for too long after the read behind it');
        // Another worker may have done this step since, and a later pass's too. Only the next heartbeat would tell.
        if (!info.isLocal && stalls.anySince(info.currentAttemptScheduledTimestampMs)) {
          throw new StaleError('a write was held up by a worker that stood still');
        }
        hasWritten = true;
      },
    });
  } finally {
    clearInterval(beating);
    ended.abort();
  }
}
