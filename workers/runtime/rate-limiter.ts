/**
 * Limits how many retries and polls a worker starts per second, so that it always has time for new changes. Temporal
 * serves workflow tasks in order of arrival, so the only way to put a new change first is to keep the queue short.
 */
import { SECOND } from '../../resources/duration.ts';

export class RateLimiter {
  /** The number of reservations in each period. A period is one second if the rate is a whole number. */
  readonly #capacity: number;
  readonly #period: number;
  /** For each period's number, the holders of its reservations and their groups. */
  readonly #reserved = new Map<number, Map<string, string>>();
  /** The period of each holder's latest reservation. */
  readonly #periods = new Map<string, number>();

  /** @param rate Reservations per second. */
  constructor(rate: number) {
    this.#capacity = Math.ceil(rate);
    this.#period = (SECOND * this.#capacity) / rate;
  }

  /**
   * Reserves the first free time at or after `wanted`, and returns it. A group with no reservation in a period may
   * exceed the rate, up to double, so that the retry of one resource does not wait behind hundreds that fail together.
   */
  reserve(holder: string, group: string, wanted: number, now = Date.now()): number {
    this.#forgetPast(now);
    this.release(holder, now);

    const first = Math.floor(wanted / this.#period);
    for (let period = first; ; period++) {
      const reservations = this.#reserved.get(period) ?? new Map<string, string>();
      if (reservations.size >= this.#capacity * ([...reservations.values()].includes(group) ? 1 : 2)) continue;
      const offset = (reservations.size % this.#capacity) / this.#capacity;
      this.#reserved.set(period, reservations.set(holder, group));
      this.#periods.set(holder, period);
      return period === first ? wanted : Math.ceil((period + offset) * this.#period);
    }
  }

  /** Frees a future reservation, which would otherwise delay others after a change has cancelled its timer. */
  release(holder: string, now = Date.now()): void {
    const period = this.#periods.get(holder);
    if (period === undefined || period * this.#period <= now) return;
    this.#reserved.get(period)?.delete(holder);
    this.#periods.delete(holder);
  }

  #forgetPast(now: number): void {
    for (const [period, reservations] of this.#reserved) {
      if ((period + 1) * this.#period > now) continue;
      this.#reserved.delete(period);
      for (const holder of reservations.keys()) if (this.#periods.get(holder) === period) this.#periods.delete(holder);
    }
  }
}
