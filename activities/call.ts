/**
 * An activity is a plain function that takes one JSON input and a `Call`. It imports nothing from Temporal: the worker
 * heartbeats for it, and passes a `BlockedError`, `RetryLaterError` or `StaleError` on to the workflow.
 *
 * An activity may run twice, be cut off halfway, or still be running when its retry starts.
 */
export interface Call {
  /** Aborted when the pass is interrupted, an edit cancels the step, the attempt times out, or the worker stops. */
  readonly signal: AbortSignal;

  /**
   * The signal for requests that write. An aborted write may still take effect, even after the next pass or the
   * cleanup. So when the pass is interrupted, this signal is aborted only after the write has had time to finish.
   */
  readonly writeSignal: AbortSignal;

  /**
   * Throws if the read that this call is based on is too old, or if an edit cancelled the step before its first write.
   * Call it just before sending each write.
   */
  checkDeadline(): void;

  /** Saves a small JSON value for the next attempt, such as the ID of a running operation. The value may be lost. */
  checkpoint(progress: unknown): void;

  /** The last value that an earlier attempt passed to `checkpoint`, if any. */
  readonly lastCheckpoint: unknown;
}
