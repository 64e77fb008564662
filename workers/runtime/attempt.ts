/**
 * One attempt at an activity. It builds the `Call` that the function receives, and turns a cancellation into aborts.
 *
 * Guarantees: a timeout or a shutdown aborts both signals immediately. A deletion aborts `signal` immediately, and
 * `writeSignal` after a grace period. An edit does the same to a read, and to an interruptible write that has sent
 * nothing. Any other write continues after an edit. Only its timeout aborts a write inside `once` that may have been
 * sent, because nobody would know the outcome of an aborted one.
 * Assumes: the function calls `checkDeadline` before each write.
 */
import type { Context } from '@temporalio/activity';
import type { KeyedCall, Manifests } from '../../activities/call.ts';
import { pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { ExpiredError, notDone, StaleError } from '../../resources/errors.ts';
import type { Step } from '../../workflows/api/service.ts';
import { failsWithoutEffect } from './no-effect.ts';
import { hasStalledSince } from './stall-detector.ts';

export const HEARTBEAT_INTERVAL = SECOND;
/** The longest that a deletion waits for a write that was already sent. */
const WRITE_GRACE = 10 * SECOND;

export type CancellationCause = 'edit' | 'deletion' | 'shutdown';

interface AttemptOptions {
  step: Step;
  /** The time after which the attempt must not send a write, in epoch milliseconds. */
  deadline: number;
  /** The step is a write inside `once`. */
  once: boolean;
  idempotencyKey(this: void): string;
  manifests?: Manifests | undefined;
  /** Asks the workflow why it cancelled the activity, because a cancellation carries no reason. */
  cancellationCause(this: void): Promise<CancellationCause>;
}

export async function withCall<T>(context: Context, options: AttemptOptions, action: (call: KeyedCall) => Promise<T>) {
  const { step, deadline, once, manifests, idempotencyKey, cancellationCause } = options;
  const { cancellationSignal, info } = context;
  const [reads, writes, ended] = [new AbortController(), new AbortController(), new AbortController()];
  const lastCheckpoint: unknown = info.heartbeatDetails;
  let progress = lastCheckpoint;
  let hasWritten = lastCheckpoint !== undefined;

  async function onCancelled(): Promise<void> {
    const requested = context.cancellationDetails?.cancelRequested;
    const mayBeWriting = step.effect === 'write' && !info.isLocal && (hasWritten || !step.interruptible);
    if (once && mayBeWriting) return;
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

  function abortForTimeout(): void {
    for (const controller of [reads, writes]) controller.abort(new Error('the step took too long'));
  }

  function assertMaySend(): void {
    // An edit stops only the first write, so that a change that takes several writes is not left half done.
    if (cancellationSignal.aborted && !hasWritten) reads.abort(cancellationSignal.reason);
    if (reads.signal.aborted) refuse(reads.signal.reason);
    // Inside `once`, the deadline is for the first write alone.
    if (Date.now() > deadline && !(once && hasWritten)) {
      const message = 'a write was not sent, because its read is too old';
      refuse(hasWritten || info.attempt > 1 ? new StaleError(message) : new ExpiredError(message));
    }
    // Another worker may since have run this step, or even a later pass. Only the next heartbeat would show that.
    if (!info.isLocal && hasStalledSince(info.currentAttemptScheduledTimestampMs)) {
      refuse(new StaleError('a write was not sent, because its worker had stalled'));
    }
  }

  function refuse(error: unknown): never {
    throw !hasWritten && error instanceof Error ? notDone(error) : error;
  }

  if (cancellationSignal.aborted) void onCancelled();
  else cancellationSignal.addEventListener('abort', () => void onCancelled());
  const heartbeats = info.isLocal ? undefined : setInterval(() => context.heartbeat(progress), HEARTBEAT_INTERVAL);
  // The SDK delivers only one cancellation, so it would not report a timeout that follows an edit.
  const timeout = once ? setTimeout(abortForTimeout, info.startToCloseTimeoutMs) : undefined;
  try {
    // The record of the step says when its write is over at the latest, so this must not depend on the activity.
    if (once) assertMaySend();
    return await action({
      signal: reads.signal,
      writeSignal: writes.signal,
      lastCheckpoint,
      manifests,
      get idempotencyKey() {
        return idempotencyKey();
      },
      checkpoint: (latest) => context.heartbeat((progress = latest)),
      checkDeadline() {
        assertMaySend();
        hasWritten = true;
      },
    });
  } catch (error) {
    if (failsWithoutEffect(step, error)) refuse(error);
    throw error;
  } finally {
    clearTimeout(timeout);
    clearInterval(heartbeats);
    // Without a reason, this would create an exception.
    ended.abort('ended');
  }
}
