/**
 * Keeps a new replica out of the Service until it has fetched the catalogs, so that clients stay with the old replicas.
 *
 * Guarantees: the wait ends at the time limit, whatever is still missing, so one broken catalog cannot block an update.
 * It follows the catalogs as they change: one that is deleted or made unavailable is no longer waited for.
 */
import { formatDuration, type Logger } from '../../../../index.ts';
import { pause } from '../../../../lib/async.ts';
import type { Replica } from './replica.ts';
import { FILL_TIMEOUT } from './settings.ts';

const CHECK_INTERVAL = 100;

export class FirstFill {
  readonly #replica: Pick<Replica, 'missing'>;
  readonly #timeout: number;
  readonly #log: Logger;
  #missing: string[] = [];

  constructor(replica: Pick<Replica, 'missing'>, timeout: number, log: Logger) {
    this.#replica = replica;
    this.#timeout = timeout;
    this.#log = log;
  }

  /** What `/readyz` says until the wait is over. */
  get progress(): string {
    return this.#missing.length > 0 ? `fetching ${this.#missing.join(', ')}` : 'listing the catalogs';
  }

  /** Call this once the replica knows the catalogs. */
  async wait(signal: AbortSignal): Promise<void> {
    const deadline = performance.now() + this.#timeout;
    while (!signal.aborted) {
      this.#missing = await this.#replica.missing();
      if (this.#missing.length === 0) return;
      if (performance.now() >= deadline) {
        const limit = `${formatDuration(this.#timeout)}, the limit set by ${FILL_TIMEOUT}`;
        return this.#log.warn({ catalogs: this.#missing }, `stopped waiting for catalogs after ${limit}`);
      }
      await pause(CHECK_INTERVAL, signal);
    }
  }
}
