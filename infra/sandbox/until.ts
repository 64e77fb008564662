import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration, MINUTE } from '../../resources/duration.ts';

interface UntilOptions {
  /** In milliseconds. Default: 2 minutes. */
  timeout?: number;
  /** Stops the retries, and throws the signal's reason. */
  signal?: AbortSignal | undefined;
}

/** Retries until the attempt returns a truthy value. The timeout error has the attempt's last error as its cause. */
export async function until<T>(what: string, attempt: () => T | Promise<T>, options: UntilOptions = {}) {
  const { timeout = 2 * MINUTE, signal } = options;
  const deadline = Date.now() + timeout;
  for (let delay = 10; ; delay = Math.min(delay * 1.5, 200)) {
    signal?.throwIfAborted();
    let cause: unknown;
    try {
      const result = await attempt();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline)
      throw new Error(`gave up waiting for ${what} after ${formatDuration(timeout)}`, { cause });
    await sleep(delay);
  }
}
