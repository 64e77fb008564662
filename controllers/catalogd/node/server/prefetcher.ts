import { EventEmitter, once } from 'node:events';
import { PullError } from '../../../../activities/registry/errors.ts';
import { backoff, HOUR, messageOf, MINUTE, SECOND, truncate, type Logger } from '../../../../index.ts';
import { pause } from '../../../../lib/async.ts';

const RECHECK_INTERVAL = 30 * SECOND;

export interface PrefetchSteps {
  fetchIfMissing(signal: AbortSignal): Promise<void>;
  /** Forces a pass, which may find other content to serve. */
  force(): Promise<void>;
  log: Logger;
}

/** Keeps one catalog's content on this replica until it is stopped, even if no client requests it. */
export class Prefetcher {
  readonly #steps: PrefetchSteps;
  readonly #stop = new AbortController();
  readonly #events = new EventEmitter().setMaxListeners(0);
  #wake = new AbortController();
  #forced = false;

  constructor(steps: PrefetchSteps) {
    this.#steps = steps;
    void this.#run();
  }

  /** Call this if the content is missing. It resolves when it is worth checking again, and never shortens a backoff. */
  async progress(signal: AbortSignal): Promise<void> {
    if (this.#stop.signal.aborted) return;
    this.#wake.abort();
    await once(this.#events, 'progress', { signal });
  }

  stop(): void {
    this.#stop.abort();
    this.#events.emit('progress');
  }

  async #run(): Promise<void> {
    const { signal } = this.#stop;
    let failures = 0;
    while (!signal.aborted) {
      try {
        await this.#steps.fetchIfMissing(signal);
        failures = 0;
        this.#forced = false;
        this.#wake = new AbortController();
        this.#events.emit('progress');
        await pause(RECHECK_INTERVAL, AbortSignal.any([signal, this.#wake.signal]));
      } catch (error) {
        if (signal.aborted) return;
        this.#warn('could not fetch a catalog that this replica lacks; will try again', error);
        if (error instanceof PullError && error.notFound) this.#forceOnce();
        const retryAfter = error instanceof PullError ? Math.min(error.delay ?? 0, HOUR) : 0;
        await pause(Math.max(retryAfter, backoff(++failures, SECOND, MINUTE)), signal);
      }
    }
  }

  /** Once is enough: a failed pass retries by itself, and one that succeeds elsewhere does not help this replica. */
  #forceOnce(): void {
    if (this.#forced) return;
    this.#forced = true;
    this.#steps.force().catch((error: unknown) => {
      this.#forced = false;
      this.#warn('could not force a pass', error);
    });
  }

  #warn(message: string, error: unknown): void {
    this.#steps.log.warn({ error: truncate(messageOf(error)) }, message);
  }
}
