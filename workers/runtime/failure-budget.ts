import { SECOND } from '../../resources/duration.ts';

const BURST = 20;

/**
 * A token bucket that tells occasional failures from a system that fails for many resources. An immediate retry helps
 * with the former. With the latter it only adds load, and uses up the rate limit that healthy resources need.
 */
export class FailureBudget {
  readonly #rate: number;
  #tokens = BURST;
  #refilledAt = Date.now();

  /** @param rate How many failures per second count as occasional, after the first 20. */
  constructor(rate: number) {
    this.#rate = rate;
  }

  get isExhausted(): boolean {
    return this.#refill() < 1;
  }

  get isFull(): boolean {
    return this.#refill() === BURST;
  }

  /** Counts a failure, and returns whether the budget covered it. */
  spend(): boolean {
    const covered = !this.isExhausted;
    // Up to a second of debt keeps the budget exhausted during short gaps in a stream of failures.
    this.#tokens = Math.max(-this.#rate, this.#tokens - 1);
    return covered;
  }

  #refill(): number {
    const now = Date.now();
    this.#tokens = Math.min(BURST, this.#tokens + ((now - this.#refilledAt) * this.#rate) / SECOND);
    this.#refilledAt = now;
    return this.#tokens;
  }
}
