import { isRecord } from '../../resources/json.ts';

/** How a pass ends, unless it throws. Delays are milliseconds. */
export type Outcome =
  | { type: 'converged'; pollAfter?: number | undefined }
  | { type: 'waiting'; reason: string; message: string; delay?: number | undefined }
  | { type: 'blocked'; reason: string; message: string };

/** A controller in plain JavaScript can return anything, so its result is checked at run time. */
export function isOutcome(value: unknown): value is Outcome {
  if (!isRecord(value)) return false;
  if (value.type === 'converged') return true;
  const explained = typeof value.reason === 'string' && typeof value.message === 'string';
  return explained && (value.type === 'waiting' || value.type === 'blocked');
}

/** Nothing is left to do until a change or the next poll. `pollAfter`, in ms, overrides `poll` this once. */
export function converged({ pollAfter }: { pollAfter?: number | undefined } = {}): Outcome {
  return { type: 'converged', pollAfter };
}

/**
 * Something else has to happen first. `reason` is one CamelCase word. The next pass runs on a change, or after `delay`
 * milliseconds. The default is the controller's `poll`, and the wait is at most 10 minutes.
 */
export function waiting(reason: string, message: string, { delay }: { delay?: number } = {}): Outcome {
  return { type: 'waiting', reason, message, delay };
}

/**
 * A person must act, so Steward records a Warning Event. `reason` is one CamelCase word. The next pass runs on a
 * change, when it is forced, or at the next poll, and after 10 minutes at the latest.
 */
export function blocked(reason: string, message: string): Outcome {
  return { type: 'blocked', reason, message };
}
