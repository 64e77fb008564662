import { MINUTE } from '../../resources/duration.ts';
import { until } from '../sandbox/until.ts';

/**
 * Retries `check` until it stops throwing, and returns its result. After `timeout` milliseconds (default: 60,000), it
 * throws the last error.
 */
export async function eventually<T>(check: () => T | Promise<T>, timeout: number = MINUTE): Promise<T> {
  try {
    return (await until('a condition', async () => ({ value: await check() }), { timeout })).value;
  } catch (error) {
    throw (error as Error).cause ?? error;
  }
}
