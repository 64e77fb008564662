import { hash } from 'node:crypto';
import type { ImageSource, RegistryClient } from '../../../../activities/registry/client.ts';
import { asImageError, ImageError, PullError } from '../../../../activities/registry/errors.ts';
import { withDefaults, type Limits } from '../../../../activities/registry/limits.ts';
import { DIGEST, repositoryName } from '../../../../activities/registry/reference.ts';
import { MINUTE } from '../../../../index.ts';
import { SharedWork } from '../../../../lib/shared-work.ts';
import type { Content } from './content.ts';
import { ContentDir } from './content-dir.ts';
import { Encoder } from './encoder.ts';
import { unpackCatalog } from './unpack.ts';

export interface StoreOptions {
  /** The store takes the folder `catalogs` in it. One process at a time. */
  dataDir: string;
  registry: RegistryClient;
  limits?: Partial<Limits>;
  /** For parsing. Default: 2, or 1 on a single core. */
  threads?: number;
  /** How many milliseconds new content is safe from `collect` while no catalog names it yet. Default: 10 minutes. */
  grace?: number;
}

const MAX_REFUSALS = 256;
/** Why a pull is stopped when another has brought the same digest. */
const OVERTAKEN = new Error('another pull of the digest has finished');

/** This replica's catalogs: a cache, keyed by the image's digest. It fails with an `ImageError` or an abort. */
export class CatalogStore {
  readonly #registry: RegistryClient;
  readonly #limits: Limits;
  readonly #grace: number;
  readonly #contentDir: ContentDir;
  readonly #encoder: Encoder;
  /** By `pullKey`, as the refusals are. */
  readonly #pulls = new Map<string, { digest: string; work: SharedWork<Content> }>();
  /** When each digest was unpacked that no keep-set has named since. */
  readonly #unclaimed = new Map<string, number>();
  /** A tag that stays on a broken image is retried for ever, and must not cost a download each time. */
  readonly #refusals = new Map<string, ImageError>();
  readonly #closing = new AbortController();
  /** The latest keep-set, which also binds a sweep that began under an earlier one. */
  #keep: ReadonlySet<string> = new Set();

  constructor({ dataDir, registry, limits, threads, grace = 10 * MINUTE }: StoreOptions) {
    this.#registry = registry;
    this.#limits = withDefaults(limits);
    this.#grace = grace;
    this.#contentDir = new ContentDir(dataDir);
    this.#encoder = new Encoder(this.#limits, threads);
  }

  /** What is on disk. It never pulls. */
  find(digest: string): Promise<Content | undefined> {
    return this.#contentDir.find(digest);
  }

  /**
   * Pulls the digest from the source's repository unless it is on disk. Callers share a pull only if they have the same
   * repository and credentials, since another's may be slow or refused. The first pull to finish serves them all.
   */
  async ensure(source: ImageSource, digest: string, signal: AbortSignal): Promise<Content> {
    if (!DIGEST.test(digest)) throw new PullError(`${JSON.stringify(digest)} is not a digest`, { lasting: true });
    const key = pullKey(source, digest);
    for (;;) {
      signal.throwIfAborted();
      this.#closing.signal.throwIfAborted();
      const refusal = this.#refusals.get(key);
      if (refusal) throw refusal;

      const pull = this.#pulls.get(key) ?? this.#start(key, source, digest);
      const abandoned = pull.work.stopped;
      try {
        return await pull.work.join(signal);
      } catch (error) {
        if (!abandoned && error !== OVERTAKEN) throw error;
      }
    }
  }

  /**
   * Removes the leftovers of crashes, and all content but that of `keep`. Unpacks under way are spared, and so is new
   * content, until a keep-set has named it or the grace is over. Downloads under way run to their end.
   */
  async collect(keep: ReadonlySet<string>): Promise<void> {
    this.#keep = keep;
    for (const [digest, unpackedAt] of this.#unclaimed) {
      if (keep.has(digest) || Date.now() - unpackedAt >= this.#grace) this.#unclaimed.delete(digest);
    }
    try {
      const pulling = () => [...this.#pulls.values()].map(({ digest }) => digest);
      await this.#contentDir.sweep(() => [...this.#keep, ...this.#unclaimed.keys(), ...pulling()]);
    } catch (error) {
      throw asImageError(error);
    }
  }

  /** Stops the unpacks under way, and the threads. */
  async close(): Promise<void> {
    this.#closing.abort(new Error('the catalog store is closing'));
    await Promise.all([...this.#pulls.values()].map(({ work }) => work.stop(this.#closing.signal.reason)));
    await this.#encoder.close();
  }

  #start(key: string, source: ImageSource, digest: string) {
    const work = new SharedWork((signal) =>
      this.#obtain(key, source, digest, signal).finally(() => this.#pulls.delete(key)),
    );
    const pull = { digest, work };
    this.#pulls.set(key, pull);
    return pull;
  }

  async #obtain(key: string, source: ImageSource, digest: string, signal: AbortSignal): Promise<Content> {
    try {
      const found = await this.#contentDir.find(digest);
      if (found) return found;
      const image = await this.#registry.image(source, digest, signal);
      const tools = { encoder: this.#encoder, limits: this.#limits, signal };
      const content = await this.#contentDir.put(digest, (folder) => unpackCatalog(image, folder, tools));
      this.#unclaimed.set(digest, Date.now());
      for (const [other, pull] of this.#pulls) {
        if (other !== key && pull.digest === digest) void pull.work.stop(OVERTAKEN);
      }
      return content;
    } catch (thrown) {
      signal.throwIfAborted();
      const error = asImageError(thrown);
      if (error instanceof ImageError && error.lasting) {
        if (this.#refusals.size >= MAX_REFUSALS) this.#refusals.clear();
        this.#refusals.set(key, error);
      }
      throw error;
    }
  }
}

function pullKey({ reference, credentials = [], skipTlsVerify = false }: ImageSource, digest: string): string {
  return hash('sha256', JSON.stringify([digest, repositoryName(reference), credentials, skipTlsVerify]));
}
