import { SECOND } from '../../resources/duration.ts';

/** A little less than a missed heartbeat takes to be noticed. */
const FROZEN = 4 * SECOND;

/** Notices that the process stood still, as under SIGSTOP, on a paused VM, or on a node that is out of memory. */
export class StallDetector {
  #tickedAt = Date.now();
  #thawedAt = 0;

  constructor() {
    setInterval(() => this.#tick(), SECOND / 2).unref();
  }

  anySince(time: number): boolean {
    // A reply that waited through the freeze may be handled before the timer is.
    this.#tick();
    return this.#thawedAt > time;
  }

  #tick(): void {
    const now = Date.now();
    if (now - this.#tickedAt > FROZEN) this.#thawedAt = now;
    this.#tickedAt = now;
  }
}
