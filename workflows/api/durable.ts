/** The steps of a pass that outlive it. */

/** What to do if nobody knows whether a `once` step took effect. */
export interface RecoverOptions<Result> {
  /**
   * Looks for the step's effect. A value is taken as the step's result, and undefined means that it is safe to run the
   * step again. Default: the resource is blocked with the reason `OutcomeUnknown` until a person says what happened.
   */
  recover?: (() => Promise<Result | undefined> | Result | undefined) | undefined;
  /**
   * For how many milliseconds after a write has ended `recover` may still miss its effect, as in an API whose reads lag.
   * Until then, undefined only makes Steward ask again. Default: 5 seconds.
   */
  grace?: number | undefined;
}

/** `pass.once`. The kind needs `crd: { once: true }`. */
export interface Once {
  /**
   * Runs a step that must not repeat, once for each object and key, and returns the same result in every later pass and
   * in `cleanup`. Each write inside the step gets one attempt. The result is stored in the object's status, so it must
   * be JSON of at most 4 KiB, and hold no secret.
   */
  <Result>(
    key: string,
    step: () => Promise<Result> | Result,
    options?: RecoverOptions<NoInfer<Result>>,
  ): Promise<Result>;

  /** Returns the result of a step without ever running it, or undefined if it has had no effect. Use it in `cleanup`. */
  result<Result = unknown>(this: void, key: string, options?: RecoverOptions<Result>): Promise<Result | undefined>;
}

/** The options of `pass.until`. */
export interface UntilOptions {
  /** Milliseconds between checks, of which 10 minutes is the most. Default: 10 seconds. */
  every?: number | undefined;
  /** Milliseconds from the first failed check until a failed check blocks with `WaitTimedOut`. Default: no limit. */
  timeout?: number | undefined;
}

/** The argument of `pass.permit`. The two strings are for people, and together they identify the change. */
export interface DisruptiveChange {
  /** What the resource has now, such as an image. It may have up to 1,024 characters, and must hold no secret. */
  from: string;
  /** What the resource should have. If it equals `from`, nothing is asked. */
  to: string;
  /**
   * Set this if the resource is known to have had `to`, and has drifted since. Such a repair is not held. Steward knows
   * this by itself of a `to` that a policy has permitted. Default: false.
   */
  repair?: boolean | undefined;
}

/** Writes a message, with optional fields that must hold no secret. */
export type LogMethod = (message: string, fields?: Record<string, unknown>) => void;

/** `pass.log`. Calling it directly is the same as calling `info`. */
export interface PassLog extends LogMethod, Record<'debug' | 'info' | 'warn' | 'error', LogMethod> {}

/** The members of a pass that a service in `uses` may replace, by having the same name. */
export interface DurableSteps {
  /** Runs a step that must not repeat. */
  once: Once;
  /**
   * Returns the value of `check` if it is truthy. Otherwise it ends the pass as waiting, and the next pass checks again.
   * That pass starts from the top, so whatever comes before this call must be safe to repeat, or be inside `once`.
   */
  until<Value>(
    this: void,
    label: string,
    check: () => Promise<Value> | Value,
    options?: UntilOptions,
  ): Promise<Exclude<Value, false | 0 | '' | null | undefined>>;
  /**
   * Returns if a person has agreed to this message for the current spec. Otherwise it ends the pass as waiting, until
   * someone runs the `approve` command. A change of the spec or of the message voids the approval.
   */
  approval(this: void, key: string, message: string): Promise<void>;
  /**
   * Call this before a disruptive write. It returns if every change policy that selects the resource lets the change
   * start. Otherwise it ends the pass as waiting, with the reason `AwaitingRollout`. The change counts as under way
   * until a pass converges.
   */
  permit(this: void, change: DisruptiveChange): Promise<void>;
  /** Writes to the worker's log, with the resource's name. A replay writes nothing. */
  log: PassLog;
}
