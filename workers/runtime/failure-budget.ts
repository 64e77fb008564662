import { SECOND } from '../../resources/duration.ts';

const BURST = 20;

/**
 * Tells an occasional failure from a system that fails for many resources. Retrying at once helps with the first. With
 * the second, it only adds to the load, and uses up the rate limit that healthy resources need.
 */
export class FailureBudget {
  readonly #rate: number;
  #left = BURST;
  #countedAt = Date.now();

  /** @param rate How many failures a second count as occasional, after a first 20. */
  constructor(rate: number) {
    this.#rate = rate;
  }

  get isExhausted(): boolean {
    return this.#refill() < 1;
  }

  get isFull(): boolean {
    return this.#refill() === BURST;
  }

  /** Counts a failure, and tells whether the budget covered it. A second of debt bridges the gaps in a stream of failures. */
  spend(): boolean {
    const covered = !this.isExhausted;
    this.#left = Math.max(-this.#rate, this.#left - 1);
    return covered;
  }

  #refill(): number {
    const now = Date.now();
    this.#left = Math.min(BURST, this.#left + ((now - this.#countedAt) * this.#rate) / SECOND);
    this.#countedAt = now;
    return this.#left;
  }
}
