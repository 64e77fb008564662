import { availableParallelism } from 'node:os';
import { extname } from 'node:path';
import { Piscina } from 'piscina';
import { ContentError, imageLimitError } from '../../../../activities/registry/errors.ts';
import type { ImageFiles } from '../../../../activities/registry/image-files.ts';
import { LIMIT_SETTINGS, type Limits } from '../../../../activities/registry/limits.ts';
import { codeOf, SECOND } from '../../../../index.ts';
import { placeName, type Source } from '../../../../lib/documents/source.ts';
import { splitFile } from '../../../../lib/documents/split.ts';
import type { Job, Lines, Result } from './encoder-thread.ts';

const MIB = 1024 * 1024;
const JOB_BYTES = MIB / 2;
const JOB_DOCUMENTS = 1000;

/** The extension is `.ts` in a checkout and `.js` in the package. */
const THREAD = new URL(`./encoder-thread${extname(import.meta.url)}`, import.meta.url);

/** Turns a catalog's files into JSON lines, on worker threads that all catalogs share and that exit when idle. */
export class Encoder {
  readonly #pool: Piscina<Job, Result>;
  readonly #limits: Limits;

  constructor(limits: Limits, threads = Math.min(2, availableParallelism())) {
    this.#limits = limits;
    this.#pool = new Piscina({
      filename: THREAD.href,
      minThreads: 0,
      maxThreads: threads,
      idleTimeout: 2 * SECOND,
      // Just enough for the largest allowed document, because V8 lets garbage grow in proportion to these limits.
      resourceLimits: {
        maxYoungGenerationSizeMb: 24,
        maxOldGenerationSizeMb: Math.max(128, (8 * limits.documentBytes + 512 * limits.documentValues) / MIB),
      },
    });
    // The pool emits this when an idle thread dies. That is harmless, because the pool starts another.
    this.#pool.on('error', () => {});
  }

  /** Starts the threads, which takes a while, so that they are ready when a download ends. */
  warmUp(): void {
    for (let thread = 0; thread < this.#pool.maxThreads; thread++) {
      this.#pool.run({ sources: [], limits: this.#limits }).catch(() => {});
    }
  }

  /** Yields lines in file order, and throws the first error in file order, whichever thread finishes first. */
  async *encode(files: ImageFiles, paths: string[], signal: AbortSignal): AsyncGenerator<Lines> {
    const finished = new AbortController();
    const window: Promise<Lines>[] = [];
    try {
      for await (const job of this.#jobs(files, paths, signal)) {
        const lines = 'error' in job ? Promise.reject(job.error) : this.#run(job, [signal, finished.signal]);
        lines.catch(() => {});
        window.push(lines);
        yield* window.splice(0, window.length - 2 * this.#pool.maxThreads);
      }
      yield* window;
    } finally {
      finished.abort();
    }
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }

  async *#jobs(files: ImageFiles, paths: string[], signal: AbortSignal): AsyncGenerator<Job | { error: unknown }> {
    const limits = this.#limits;
    let sources: Source[] = [];
    let bytes = 0;
    let documents = 0;
    try {
      for (const path of paths) {
        signal.throwIfAborted();
        for await (const source of splitFile(path, files.read(path), limits)) {
          if (++documents > limits.documents) throw imageLimitError(limits, 'documents', 'the catalog');
          sources.push(source);
          if ((bytes += source.bytes.length) < JOB_BYTES && sources.length < JOB_DOCUMENTS) continue;
          yield { sources, limits };
          [sources, bytes] = [[], 0];
        }
      }
      yield { sources, limits };
    } catch (error) {
      yield* [{ sources, limits }, { error }];
    }
  }

  async #run(job: Job, signals: AbortSignal[]): Promise<Lines> {
    const result = await this.#pool.run(job, { signal: AbortSignal.any(signals) }).catch((error: unknown) => {
      // A document that is large enough to exhaust the memory is always the last one in its job.
      const largest = job.sources.at(-1);
      if (codeOf(error) !== 'ERR_WORKER_OUT_OF_MEMORY' || !largest) throw error;
      const problem = `the document needs more memory than ${LIMIT_SETTINGS.documentBytes} allows`;
      return { contentError: `${placeName(largest)}: ${problem}` };
    });
    if ('contentError' in result) throw new ContentError(result.contentError);
    return result;
  }
}
