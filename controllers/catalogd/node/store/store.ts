/**
 * The catalog store: this replica's on-disk cache of unpacked catalogs, keyed by image digest.
 *
 * Guarantees: it returns only complete content, even after a crash. A slow or failing pull holds up only the callers
 * that share it. Content is removed only if it is incomplete or `collect` finds it unused. A failed pull rejects with
 * an `ImageError`, or with the reason for an abort.
 * Assumes: no other process writes to its folder. It notices that a file is missing, but not that one was edited.
 */
import { hash } from 'node:crypto';
import type { ImageSource, RegistryClient } from '../../../../activities/registry/client.ts';
import { asImageError, ImageError, PullError } from '../../../../activities/registry/errors.ts';
import { limitsWithDefaults, type Limits } from '../../../../activities/registry/limits.ts';
import { DIGEST, repositoryName } from '../../../../activities/registry/reference.ts';
import { MINUTE } from '../../../../index.ts';
import { SharedWork } from '../../../../lib/shared-work.ts';
import type { Content } from './content.ts';
import { ContentDir } from './content-dir.ts';
import { Encoder } from './encoder.ts';
import { unpackCatalog } from './unpack.ts';

export interface StoreOptions {
  /** The store uses the folder `catalogs` inside it. */
  dataDir: string;
  registry: RegistryClient;
  limits?: Partial<Limits>;
  /** The number of threads for parsing. Default: 2, or 1 on a single core. */
  threads?: number;
  /** How long `collect` spares new content that no catalog names yet, in milliseconds. Default: 10 minutes. */
  grace?: number;
}

const MAX_PERMANENT_ERRORS = 256;
const SUPERSEDED = new Error('another pull of the digest has finished');

export class CatalogStore {
  readonly #registry: RegistryClient;
  readonly #limits: Limits;
  readonly #grace: number;
  readonly #contentDir: ContentDir;
  readonly #encoder: Encoder;
  /** Keyed by `pullKey`, like `#permanentErrors`. */
  readonly #pulls = new Map<string, { digest: string; work: SharedWork<Content> }>();
  /** The time at which each digest was unpacked, until `collect` is first told to keep it. */
  readonly #unreferenced = new Map<string, number>();
  /** A tag that points at a broken image is retried forever, and the retries must not download it again. */
  readonly #permanentErrors = new Map<string, ImageError>();
  readonly #closing = new AbortController();
  /** The digests from the latest `collect`. A sweep that started earlier uses them too. */
  #keep: ReadonlySet<string> = new Set();

  constructor({ dataDir, registry, limits, threads, grace = 10 * MINUTE }: StoreOptions) {
    this.#registry = registry;
    this.#limits = limitsWithDefaults(limits);
    this.#grace = grace;
    this.#contentDir = new ContentDir(dataDir);
    this.#encoder = new Encoder(this.#limits, threads);
  }

  /** Returns the content if it is on disk. It never pulls. */
  find(digest: string): Promise<Content | undefined> {
    return this.#contentDir.find(digest);
  }

  /**
   * Pulls the digest, unless it is on disk. Callers share a pull only if their repository and credentials are the same,
   * because another caller's may be slow or denied. The first pull of a digest to finish serves all of its callers.
   */
  async ensure(source: ImageSource, digest: string, signal: AbortSignal): Promise<Content> {
    if (!DIGEST.test(digest)) throw new PullError(`${JSON.stringify(digest)} is not a digest`, { lasting: true });
    const key = pullKey(source, digest);
    for (;;) {
      signal.throwIfAborted();
      this.#closing.signal.throwIfAborted();
      const permanentError = this.#permanentErrors.get(key);
      if (permanentError) throw permanentError;

      const pull = this.#pulls.get(key) ?? this.#start(key, source, digest);
      const abandoned = pull.work.stopped;
      try {
        return await pull.work.join(signal);
      } catch (error) {
        if (!abandoned && error !== SUPERSEDED) throw error;
      }
    }
  }

  /**
   * Removes what crashes left behind, and all content that is not in `keep`. It spares running pulls, and spares new
   * content until `keep` has named it once or the grace period is over. Running downloads can still finish.
   */
  async collect(keep: ReadonlySet<string>): Promise<void> {
    this.#keep = keep;
    for (const [digest, unpackedAt] of this.#unreferenced) {
      if (keep.has(digest) || Date.now() - unpackedAt >= this.#grace) this.#unreferenced.delete(digest);
    }
    try {
      const pulling = () => [...this.#pulls.values()].map(({ digest }) => digest);
      await this.#contentDir.sweep(() => [...this.#keep, ...this.#unreferenced.keys(), ...pulling()]);
    } catch (error) {
      throw asImageError(error);
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error('the catalog store is closing'));
    await Promise.all([...this.#pulls.values()].map(({ work }) => work.stop(this.#closing.signal.reason)));
    await this.#encoder.close();
  }

  #start(key: string, source: ImageSource, digest: string) {
    const work = new SharedWork((signal) =>
      this.#findOrPull(key, source, digest, signal).finally(() => this.#pulls.delete(key)),
    );
    const pull = { digest, work };
    this.#pulls.set(key, pull);
    return pull;
  }

  async #findOrPull(key: string, source: ImageSource, digest: string, signal: AbortSignal): Promise<Content> {
    try {
      const found = await this.#contentDir.find(digest);
      if (found) return found;
      const image = await this.#registry.image(source, digest, signal);
      const tools = { encoder: this.#encoder, limits: this.#limits, signal };
      const content = await this.#contentDir.put(digest, (folder) => unpackCatalog(image, folder, tools));
      this.#unreferenced.set(digest, Date.now());
      for (const [other, pull] of this.#pulls) {
        if (other !== key && pull.digest === digest) void pull.work.stop(SUPERSEDED);
      }
      return content;
    } catch (thrown) {
      signal.throwIfAborted();
      const error = asImageError(thrown);
      if (error instanceof ImageError && error.lasting) {
        if (this.#permanentErrors.size >= MAX_PERMANENT_ERRORS) this.#permanentErrors.clear();
        this.#permanentErrors.set(key, error);
      }
      throw error;
    }
  }
}

function pullKey({ reference, credentials = [], skipTlsVerify = false }: ImageSource, digest: string): string {
  return hash('sha256', JSON.stringify([digest, repositoryName(reference), credentials, skipTlsVerify]));
}
