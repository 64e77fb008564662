/**
 * Limits how many retries and polls a worker starts each second, so that it always has time for fresh changes. Temporal
 * serves workflow tasks in the order in which they come, so the only way to put a fresh change first is to keep the queue short.
 */
import { SECOND } from '../../resources/duration.ts';

interface Turns {
  count: number;
  groups: Set<string>;
}

export class Pacer {
  /** Turns in each period, which is a second unless the rate is below one. */
  readonly #capacity: number;
  readonly #period: number;
  /** By the number of the period. */
  readonly #booked = new Map<number, Turns>();

  /** @param rate Turns a second. */
  constructor(rate: number) {
    this.#capacity = Math.ceil(rate);
    this.#period = (SECOND * this.#capacity) / rate;
  }

  /**
   * Books the first free turn from `wanted` on, and gives its time. A group that has no turn in a period may overbook it,
   * up to twice the rate. So the retry of one resource does not wait behind those of hundreds that fail together.
   */
  book(group: string, wanted: number, now = Date.now()): number {
    for (const period of this.#booked.keys()) if ((period + 1) * this.#period <= now) this.#booked.delete(period);

    const first = Math.floor(wanted / this.#period);
    for (let period = first; ; period++) {
      const turns = this.#booked.get(period) ?? { count: 0, groups: new Set() };
      if (turns.count >= this.#capacity * (turns.groups.has(group) ? 1 : 2)) continue;
      const offset = (turns.count % this.#capacity) / this.#capacity;
      this.#booked.set(period, { count: turns.count + 1, groups: turns.groups.add(group) });
      return period === first ? wanted : Math.ceil((period + offset) * this.#period);
    }
  }
}
