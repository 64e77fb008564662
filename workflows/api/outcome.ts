import { isRecord } from '../../resources/json.ts';

/** How a pass ends, unless it throws. Delays are milliseconds. */
export type Outcome<Status = unknown> = (
  | { type: 'converged'; pollAfter?: number | undefined }
  | { type: 'waiting'; reason: string; message: string; delay?: number | undefined; expected?: boolean | undefined }
  | { type: 'blocked'; reason: string; message: string; delay?: number | undefined }
) &
  // oxlint-disable-next-line typescript/no-explicit-any -- A plain `Outcome` must fit every kind, in both directions.
  WithStatus<unknown extends Status ? any : Status>;

/** The option that every outcome has. */
export interface WithStatus<Status> {
  /**
   * The object's whole status, which Steward writes if it differs. Fields of the schema that it lacks are removed.
   * Default: the status stays as it is.
   */
  status?: Status | undefined;
}

/** A controller in plain JavaScript can return anything, so its result is checked at run time. */
export function isOutcome(value: unknown): value is Outcome {
  if (!isRecord(value)) return false;
  if (value.type === 'converged') return true;
  const explained = typeof value.reason === 'string' && typeof value.message === 'string';
  return explained && (value.type === 'waiting' || value.type === 'blocked');
}

/** Nothing is left to do until a change or the next poll. `pollAfter`, in ms, overrides `poll` this once. */
export function converged<const Status = never>({
  pollAfter,
  status,
}: { pollAfter?: number | undefined } & WithStatus<Status> = {}): Outcome<Status> {
  return { type: 'converged', pollAfter, ...(status && { status }) };
}

/**
 * Something else has to happen first. `reason` is one CamelCase word. The next pass runs on a change, or after `delay`
 * milliseconds. The default is the controller's `poll`, and the wait is at most 10 minutes.
 *
 * Set `expected` for a wait that is part of the normal course of things. Its `delay` may then be longer than 10 minutes,
 * its timer in the Temporal UI is labelled with the message, and the UI shows no notice for it.
 */
export function waiting<const Status = never>(
  reason: string,
  message: string,
  { delay, expected, status }: { delay?: number; expected?: boolean } & WithStatus<Status> = {},
): Outcome<Status> {
  return { type: 'waiting', reason, message, delay, ...(expected && { expected }), ...(status && { status }) };
}

/**
 * A person must act, so Steward records a Warning Event. `reason` is one CamelCase word. The next pass runs on a
 * change, when it is forced, at the next poll or after `delay` milliseconds, and after 10 minutes at the latest.
 */
export function blocked<const Status = never>(
  reason: string,
  message: string,
  { delay, status }: { delay?: number | undefined } & WithStatus<Status> = {},
): Outcome<Status> {
  return { type: 'blocked', reason, message, ...(delay !== undefined && { delay }), ...(status && { status }) };
}
