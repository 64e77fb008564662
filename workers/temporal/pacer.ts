import { pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';

/** The work takes a fifth of the time. */
const PAUSE_PER_WORK = 4;
/** The shortest pause leaves most of Temporal's ten visibility calls a second to others. */
const PAUSE = { least: SECOND / 4, most: 5 * SECOND };

/** Spaces out the parts of a long background job, so that it leaves Temporal and this process free to handle changes. */
export class Pacer {
  readonly #signal: AbortSignal;
  #partStartedAt: number | undefined;

  /** @param signal Ends the pauses. */
  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  /** Waits until the next part may start. The first part starts at once. */
  async next(): Promise<void> {
    if (this.#partStartedAt !== undefined) {
      const share = (Date.now() - this.#partStartedAt) * PAUSE_PER_WORK;
      await pause(Math.max(PAUSE.least, Math.min(share, PAUSE.most)), this.#signal);
    }
    this.#partStartedAt = Date.now();
  }
}
