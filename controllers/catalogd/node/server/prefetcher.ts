import { EventEmitter, once } from 'node:events';
import { PullError } from '../../../../activities/registry/errors.ts';
import { backoff, HOUR, messageOf, MINUTE, SECOND, truncate, type Logger } from '../../../../index.ts';
import { pause } from '../../../../lib/async.ts';

const RECHECK_INTERVAL = 30 * SECOND;

export interface PrefetchSteps {
  /** Fetches the content if it is missing. */
  fill(signal: AbortSignal): Promise<void>;
  /** Forces a pass, which may find other content to serve. */
  force(): Promise<void>;
  log: Logger;
}

/** Keeps one catalog's content on this replica until it is stopped, whether or not anybody asks for it. */
export class Prefetcher {
  readonly #steps: PrefetchSteps;
  readonly #stop = new AbortController();
  readonly #events = new EventEmitter().setMaxListeners(0);
  #nudge = new AbortController();
  #forced = false;

  constructor(steps: PrefetchSteps) {
    this.#steps = steps;
    void this.#run();
  }

  /** For one who found the content missing: resolves when it is worth looking again. It never cuts a backoff short. */
  async progress(signal: AbortSignal): Promise<void> {
    if (this.#stop.signal.aborted) return;
    this.#nudge.abort();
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
        await this.#steps.fill(signal);
        failures = 0;
        this.#forced = false;
        this.#nudge = new AbortController();
        this.#events.emit('progress');
        await pause(RECHECK_INTERVAL, AbortSignal.any([signal, this.#nudge.signal]));
      } catch (error) {
        if (signal.aborted) return;
        this.#warn('could not fetch a catalog that this replica lacks; will try again', error);
        if (error instanceof PullError && error.notFound) this.#forceOnce();
        const asked = error instanceof PullError ? Math.min(error.delay ?? 0, HOUR) : 0;
        await pause(Math.max(asked, backoff(++failures, SECOND, MINUTE)), signal);
      }
    }
  }

  /** A pass that fails retries by itself. One that succeeds on a replica that has the content would never mend ours. */
  #forceOnce(): void {
    if (this.#forced) return;
    this.#forced = true;
    this.#steps.force().catch((error: unknown) => {
      this.#forced = false;
      this.#warn('could not force a pass', error);
    });
  }

  #warn(what: string, error: unknown): void {
    this.#steps.log.warn({ error: truncate(messageOf(error)) }, what);
  }
}
