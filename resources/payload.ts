/** Temporal's limits on what a workflow records: 2 MiB for one payload, and 4 MiB for one workflow task in total. */
import { BlockedError, notDone } from './errors.ts';

/** In bytes. Two payloads of this size fit into a workflow task, with room left for its other commands. */
export const MAX_PAYLOAD = 2_000_000;

/** The size of a value as JSON, in bytes. */
export function sizeOf(value: unknown): number {
  return new TextEncoder().encode(JSON.stringify(value)).length;
}

/**
 * Blocks the pass if the value is too large for Temporal, which would otherwise fail the workflow task forever.
 * @param what Names the value, as in `the result of "list Pod"`.
 * @param options.sent False for the input of a step, which has had no effect yet.
 */
export function assertPayloadFits(what: string, value: unknown, { sent = true } = {}): void {
  const size = sizeOf(value);
  if (size <= MAX_PAYLOAD) return;
  const error = new BlockedError(
    'TooLarge',
    `${what} has ${(Math.ceil(size / 1e5) / 10).toFixed(1)} MB, and the limit for a step is ${MAX_PAYLOAD / 1e6} MB`,
  );
  throw sent ? error : notDone(error);
}
