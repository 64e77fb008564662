import { hash } from 'node:crypto';

/**
 * Derives a key from a JSON value. It has the form of a version 4 UUID, which is the strictest that APIs ask for. The
 * result must never change for the same seed, because outside systems keep the keys that they were given.
 */
export function idempotencyKeyOf(seed: unknown): string {
  const hex = hash('sha256', JSON.stringify(seed));
  return [hex.slice(0, 8), hex.slice(8, 12), `4${hex.slice(12, 15)}`, `8${hex.slice(15, 18)}`, hex.slice(18, 30)].join(
    '-',
  );
}
