import { SECOND } from '../../resources/duration.ts';

const BURST = 20;
const REFILL_INTERVAL = SECOND;

/**
 * Quick retries get a call over a dropped connection. When a system fails for many resources, they would only triple
 * the load on it, and use up the rate limit that healthy resources need. So a service gets only so many.
 */
export class RetryBudget {
  #left = BURST;
  #countedAt = Date.now();

  /** False if none is left. The pass then fails, and backs off. */
  take(): boolean {
    const now = Date.now();
    this.#left = Math.min(BURST, this.#left + (now - this.#countedAt) / REFILL_INTERVAL);
    this.#countedAt = now;
    if (this.#left < 1) return false;
    this.#left--;
    return true;
  }
}
