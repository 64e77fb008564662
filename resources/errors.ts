/**
 * Errors, typed by what should happen next. They keep their type on the way from an activity to its workflow.
 * Any other error gets a few quick attempts, and then the lifecycle's backoff.
 *
 * Messages reach histories, logs and Events, so they never hold a secret.
 */

/** A person must act. The pass ends as blocked. */
export class BlockedError extends Error {
  override readonly name = 'BlockedError';
  /** One CamelCase word, as in a Kubernetes condition. */
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** It may pass, but not at once: skip the quick attempts and back off, for `delay` milliseconds if that is given. */
export class RetryLaterError extends Error {
  override readonly name = 'RetryLaterError';
  readonly delay: number | undefined;

  constructor(message: string, delay?: number) {
    super(message);
    this.delay = delay;
  }
}

/** What the pass read no longer holds. A fresh pass starts, and nothing counts as failed. */
export class StaleError extends Error {
  override readonly name = 'StaleError';
}

/** A setting or a flag is invalid. Thrown at start-up, it ends the process with one line and the exit code 2. */
export class SettingError extends Error {
  override readonly name = 'SettingError';

  constructor(setting: string, problem: string) {
    super(`${setting}: ${problem}`);
  }
}

/** An error's message, followed by those of its causes: `fetch failed` alone tells nobody anything. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const own = error.message || (error instanceof AggregateError ? messageOf(error.errors[0]) : error.name);
  const cause = error.cause === undefined ? '' : messageOf(error.cause);
  return own.includes(cause) ? own : `${own}: ${cause}`;
}

/** The code of a Node.js or undici error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}
