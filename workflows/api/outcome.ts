import { isRecord } from '../../resources/json.ts';

/** How a pass ends, unless it throws. Delays are milliseconds. */
export type Outcome =
  | { type: 'converged'; pollAfter?: number | undefined }
  | { type: 'waiting'; reason: string; message: string; delay?: number | undefined }
  | { type: 'blocked'; reason: string; message: string };

/** Programs in plain JavaScript can return anything. */
export function isOutcome(value: unknown): value is Outcome {
  if (!isRecord(value)) return false;
  if (value.type === 'converged') return true;
  const explained = typeof value.reason === 'string' && typeof value.message === 'string';
  return explained && (value.type === 'waiting' || value.type === 'blocked');
}

/** Nothing is left to do. Sleep until a change or the poll; `pollAfter` replaces the controller's `poll` this once. */
export function converged({ pollAfter }: { pollAfter?: number | undefined } = {}): Outcome {
  return { type: 'converged', pollAfter };
}

/** Something else has to happen first. Sleep until a change or the delay, at most 10 minutes. */
export function waiting(reason: string, message: string, { delay }: { delay?: number } = {}): Outcome {
  return { type: 'waiting', reason, message, delay };
}

/** A person must act, and gets a Warning Event. Sleep until a change, a forced pass or the poll, at most 10 minutes. */
export function blocked(reason: string, message: string): Outcome {
  return { type: 'blocked', reason, message };
}
