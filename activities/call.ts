/**
 * An activity is a plain function of one JSON input and a `Call`. It imports nothing from Temporal: the worker
 * heartbeats for it, and carries the errors of `resources/errors.ts` to the workflow.
 *
 * It may run twice, be cut off halfway, or still be running when its retry starts.
 */
export interface Call {
  /** Aborted when the pass is interrupted, an edit calls the step off, the attempt times out, or the worker stops. */
  readonly signal: AbortSignal;

  /**
   * For a request that writes. Hanging up takes no write back, and it could land after the clean-up or the pass that
   * comes next. So when the pass is interrupted, this is aborted only after the write has had time to be answered.
   */
  readonly writeSignal: AbortSignal;

  /**
   * Throws once the read behind this call is too old, or if an edit has called the step off before its first write. Call
   * it just before sending each write.
   */
  checkDeadline(): void;

  /** Saves a small JSON value for this call's next attempt, such as the ID of an operation under way. May be lost. */
  checkpoint(progress: unknown): void;

  /** What an earlier attempt last gave to `checkpoint`. */
  readonly lastCheckpoint: unknown;
}
