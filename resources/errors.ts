/**
 * Errors whose type says what should happen next. `BlockedError`, `RetryLaterError` and `StaleError` keep their type
 * when an activity throws them to its workflow. Any other error from an activity is retried quickly a few times, and
 * then the pass fails and backs off.
 *
 * Messages end up in histories, logs and Events, so they must never contain a secret.
 */

/** Throw this when a person must act. The pass ends as if it had returned `blocked(reason, message)`. */
export class BlockedError extends Error {
  /** Identifies the error's type in workflow histories. */
  override readonly name = 'BlockedError';
  /** One CamelCase word, as in a Kubernetes condition. */
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** Throw this for a transient error that a quick retry will not fix. The pass fails and backs off. */
export class RetryLaterError extends Error {
  /** Identifies the error's type in workflow histories. */
  override readonly name = 'RetryLaterError';
  /** Milliseconds until the next pass, limited to between 250 ms and 1 hour. Default: exponential backoff. */
  readonly delay: number | undefined;

  constructor(message: string, delay?: number) {
    super(message);
    this.delay = delay;
  }
}

/** Means that what the pass read is out of date. A new pass starts, and this one does not count as failed. */
export class StaleError extends Error {
  /** Identifies the error's type in workflow histories. */
  override readonly name = 'StaleError';
}

/** A step's deadline had passed before any of its attempts could send a write. */
export class ExpiredError extends StaleError {}

/** The worker stopped responding during a step. A request that it had sent may still be running. */
export class WorkerLostError extends Error {}

const NOT_DONE = Symbol.for('kube-steward.notDone');

/**
 * Marks an activity's error as meaning that the write surely had no effect, as when the request was rejected. Inside
 * `pass.once`, the step is then simply run again. Returns the same error, whose type still decides when that happens.
 */
export function notDone<E extends Error>(error: E): E {
  return Object.defineProperty(error, NOT_DONE, { value: true });
}

export function isNotDone(error: unknown): boolean {
  return error instanceof Error && NOT_DONE in error;
}

/** A setting or a flag is invalid. At start-up, this stops the process with a one-line message and exit code 2. */
export class SettingError extends Error {
  /** Identifies the error's type in logs. */
  override readonly name = 'SettingError';

  constructor(setting: string, problem: string) {
    super(`${setting}: ${problem}`);
  }
}

/** Returns an error's message followed by those of its causes, since `fetch failed` alone explains nothing. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const own = error.message || (error instanceof AggregateError ? messageOf(error.errors[0]) : error.name);
  const cause = error.cause === undefined ? '' : messageOf(error.cause);
  return own.includes(cause) ? own : `${own}: ${cause}`;
}

/** Returns the code of a Node.js or undici error, such as `ENOENT`, or undefined if it has none. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}
