/**
 * The time of a pass in a test. It moves only during sleeps, which take no real time.
 *
 * Guarantees: sleeps end in the order of their deadlines, and only while no activity runs. So concurrent sleeps
 * overlap, and an activity wins a race with a sleep.
 */
import { setImmediate } from 'node:timers/promises';

export class Clock {
  #now: number;
  #sleeps: { until: number; end(): void }[] = [];
  #activities = 0;

  constructor(now: number) {
    this.#now = now;
  }

  get now(): number {
    return this.#now;
  }

  sleep(milliseconds: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#sleeps.push({ until: this.#now + Math.max(1, milliseconds), end: resolve });
    void this.#advance();
    return promise;
  }

  /** Keeps the time still while an activity runs. */
  async hold<T>(activity: () => Promise<T>): Promise<T> {
    this.#activities++;
    try {
      return await activity();
    } finally {
      this.#activities--;
      if (this.#sleeps.length > 0) void this.#advance();
    }
  }

  /** Drops the sleeps that a pass has left behind. */
  cancelSleeps(): void {
    this.#sleeps = [];
  }

  async #advance(): Promise<void> {
    // The pass first runs until it waits for something.
    await setImmediate();
    if (this.#activities > 0) return;
    const first = this.#sleeps.sort((a, b) => a.until - b.until).shift();
    if (!first) return;
    this.#now = first.until;
    first.end();
    if (this.#sleeps.length > 0) void this.#advance();
  }
}
