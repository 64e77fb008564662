import { abortable } from './async.ts';

/** Work that several callers wait for. Each caller can stop waiting, and the work is aborted when the last one does. */
export class SharedWork<T> {
  readonly #stop = new AbortController();
  readonly #result: Promise<T>;
  #waiting = 0;

  constructor(work: (signal: AbortSignal) => Promise<T>) {
    this.#result = work(this.#stop.signal);
  }

  /** Stopped work cannot be joined any more, though it may still be cleaning up. */
  get stopped(): boolean {
    return this.#stop.signal.aborted;
  }

  /** The last caller to stop waiting also waits for the work's cleanup. */
  async join(signal: AbortSignal): Promise<T> {
    this.#waiting++;
    try {
      return await abortable(this.#result, signal);
    } finally {
      if (--this.#waiting === 0) await this.stop(signal.reason);
    }
  }

  async stop(reason: unknown): Promise<void> {
    this.#stop.abort(reason);
    await this.#result.catch(() => {});
  }
}
