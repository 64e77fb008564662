import type { Kind } from '../resources/kind.ts';
import type { ParsedObject, Ref } from '../resources/object.ts';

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

  /**
   * Set only during `plan -f`. If the activity reads an object from the cluster that a manifest would change, and does
   * not ask for its kind here, the plan gets a warning.
   */
  readonly manifests?: Manifests | undefined;

  /**
   * A UUID that is the same for every attempt of this step, for an API that takes a client token. Inside `pass.once`,
   * it is also the same in every pass, and the reads of `recover` get the key of the step's first write. Steward always
   * sets it. Declare the parameter as a `KeyedCall` to have the type say so.
   */
  readonly idempotencyKey?: string;
}

/** A `Call` as Steward passes it. Only a `Call` that a program has built for itself can lack the key. */
export interface KeyedCall extends Call {
  /** See `Call`. */
  readonly idempotencyKey: string;
}

/** The objects that `plan -f` previews, as they would be once applied. Each has only the fields of its kind's schema. */
export interface Manifests {
  /** Returns undefined if no manifest creates or changes the object. Read it from the cluster in that case. */
  get<Body>(kind: Kind<Body>, ref: Ref): ParsedObject<Body> | undefined;

  /** Takes the objects that a list with this selection returned, and returns those that it would return afterwards. */
  overlay<Body>(
    kind: Kind<Body>,
    selection: { namespace?: string | undefined; labelSelector?: string | undefined },
    live: readonly ParsedObject<Body>[],
  ): ParsedObject<Body>[];

  /**
   * Whether an object that `get` returned matches the selector, judged by all its labels.
   * @internal
   */
  matches(kind: Kind, ref: Ref, labelSelector: string): boolean;
}
