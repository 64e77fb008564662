/**
 * Limits how many retries and polls a worker starts each second, so that it always has time for fresh changes. Temporal
 * serves workflow tasks in the order in which they come, so the only way to put a fresh change first is to keep the queue short.
 */
import { SECOND } from '../../resources/duration.ts';

export class RateLimiter {
  /** Turns in each period, which is a second unless the rate is below one. */
  readonly #capacity: number;
  readonly #period: number;
  /** By the number of the period: the group of each holder of a turn in it. */
  readonly #booked = new Map<number, Map<string, string>>();
  /** The period of each holder's last turn. */
  readonly #periods = new Map<string, number>();

  /** @param rate Turns a second. */
  constructor(rate: number) {
    this.#capacity = Math.ceil(rate);
    this.#period = (SECOND * this.#capacity) / rate;
  }

  /**
   * Books the first free turn from `wanted` on, and gives its time. A group that has no turn in a period may overbook it,
   * up to twice the rate. So the retry of one resource does not wait behind those of hundreds that fail together.
   */
  reserve(holder: string, group: string, wanted: number, now = Date.now()): number {
    this.#forgetPast(now);
    this.release(holder, now);

    const first = Math.floor(wanted / this.#period);
    for (let period = first; ; period++) {
      const turns = this.#booked.get(period) ?? new Map<string, string>();
      if (turns.size >= this.#capacity * ([...turns.values()].includes(group) ? 1 : 2)) continue;
      const offset = (turns.size % this.#capacity) / this.#capacity;
      this.#booked.set(period, turns.set(holder, group));
      this.#periods.set(holder, period);
      return period === first ? wanted : Math.ceil((period + offset) * this.#period);
    }
  }

  /** Frees a turn that has yet to come. A change cancels the timer, and its turn would otherwise put others off. */
  release(holder: string, now = Date.now()): void {
    const period = this.#periods.get(holder);
    if (period === undefined || period * this.#period <= now) return;
    this.#booked.get(period)?.delete(holder);
    this.#periods.delete(holder);
  }

  #forgetPast(now: number): void {
    for (const [period, turns] of this.#booked) {
      if ((period + 1) * this.#period > now) continue;
      this.#booked.delete(period);
      for (const holder of turns.keys()) if (this.#periods.get(holder) === period) this.#periods.delete(holder);
    }
  }
}
