/**
 * Reads one package of a catalog: from `metas` where the server offers it, and otherwise from an index of `all`.
 *
 * Guarantees: any number of readers share one download. A status can lag behind its server or run ahead of it, so a
 * digest alone does not prove what was downloaded. An index is therefore used again only if the status had the same
 * digest before the download, after it and now, and the server, if it can tell, says that nothing has changed.
 * A read rejects with a `ReadError`, with an error of the API server, or with the reason for an abort.
 */
import { asImageError, StoreError } from '../../../../activities/registry/errors.ts';
import { deepEqual, formatDuration, MINUTE } from '../../../../index.ts';
import { abortable } from '../../../../lib/async.ts';
import { batched } from '../../../../lib/batched.ts';
import type { Catalog } from './catalogs.ts';
import type { ReadLimits } from './documents.ts';
import { getAll, getMetas, type CatalogServer } from './endpoints.ts';
import { entriesOf, packageOf, type Entry } from './entries.ts';
import type { CatalogHttp, Reply } from './http.ts';
import { PackageIndex } from './package-index.ts';
import { ReadError } from './read-error.ts';

export interface ReaderOptions {
  http: CatalogHttp;
  /** Lists the catalogs as they are now. */
  list(signal: AbortSignal): Promise<Catalog[]>;
  /** It is created only when a server lacks `metas`. */
  dataDir: string;
  limits: ReadLimits;
  /** How many milliseconds one reply may take in all. Default: 5 minutes. */
  timeout?: number;
}

/** The index of one catalog. */
interface Slot {
  refresh(): Promise<PackageIndex>;
  removed: AbortController;
  /** `served` is undefined if the status changed during the download. */
  held?: { index: PackageIndex; served: Catalog['served']; validators: Reply['validators'] };
}

/** A package from `metas`. Its documents may have megabytes, so a later pass asks only whether they have changed. */
interface Recent {
  entries: Entry[];
  validators: Reply['validators'];
}

type Served = NonNullable<Catalog['served']>;

const MAX_RECENT = 128;
const NOT_SERVING = 'it has stopped serving';

export class CatalogReader {
  readonly #options: ReaderOptions;
  readonly #slots = new Map<string, Slot>();
  readonly #recent = new Map<string, Recent>();

  constructor(options: ReaderOptions) {
    this.#options = options;
  }

  async read({ name, served }: Catalog, packageName: string, signal: AbortSignal): Promise<Entry[]> {
    if (!served) throw new ReadError(NOT_SERVING);
    const indexed = deepEqual(this.#slots.get(name)?.held?.served, served);
    let entries = indexed ? undefined : await this.#fromMetas(served, packageName, signal);
    if (entries) this.#remove(name);
    // A later refresh may have replaced the index before this caller gets to read it.
    while (!entries) entries = (await abortable(this.#slotOf(name).refresh(), signal)).read(packageName);
    return entries;
  }

  /** Frees the indexes of all catalogs but those of these that are serving. */
  keepOnly(catalogs: readonly Catalog[]): void {
    const serving = new Set(catalogs.flatMap(({ name, served }) => (served ? name : [])));
    for (const name of this.#slots.keys()) if (!serving.has(name)) this.#remove(name);
  }

  #fromMetas({ base, image }: Served, packageName: string, signal: AbortSignal): Promise<Entry[] | undefined> {
    const key = JSON.stringify([base, image, packageName]);
    return this.#withServer(base, signal, async (server) => {
      const known = this.#recent.get(key);
      const answer = await getMetas(server, { package: packageName }, known?.validators);
      if (!answer) return undefined;
      if (known && answer.unchanged) {
        answer.discard();
        return this.#remember(key, known);
      }
      const found: Entry[][] = [];
      for await (const one of answer.documents()) if (packageOf(one) === packageName) found.push(entriesOf(one));
      return this.#remember(key, { entries: found.flat(), validators: answer.validators });
    });
  }

  #remember(key: string, recent: Recent): Entry[] {
    this.#recent.delete(key);
    if (!deepEqual(recent.validators, {})) this.#recent.set(key, recent);
    const [leastRecent = ''] = this.#recent.keys();
    if (this.#recent.size > MAX_RECENT) this.#recent.delete(leastRecent);
    return recent.entries;
  }

  #slotOf(name: string): Slot {
    const slot: Slot = this.#slots.get(name) ?? {
      refresh: batched(() => this.#refresh(name, slot)),
      removed: new AbortController(),
    };
    this.#slots.set(name, slot);
    return slot;
  }

  /** It outlives a caller that stops waiting, because the caller's next pass needs the same download. */
  async #refresh(name: string, slot: Slot): Promise<PackageIndex> {
    const { signal } = slot.removed;
    const servedNow = async () => (await this.#options.list(signal)).find((one) => one.name === name)?.served;
    const served = await servedNow();
    if (!served) throw new ReadError(NOT_SERVING);
    const held = deepEqual(slot.held?.served, served) ? slot.held : undefined;
    if (held && deepEqual(held.validators, {})) return held.index;

    return this.#withServer(served.base, signal, async (server) => {
      const reply = await getAll(server, held?.validators);
      if (held && reply.unchanged) {
        reply.discard();
        return held.index;
      }
      const index = await PackageIndex.build(this.#options.dataDir, reply.documents).catch((error: unknown) => {
        reply.discard();
        const known = asImageError(error);
        throw known instanceof StoreError ? new ReadError(known.message) : error;
      });
      const unchanged = deepEqual(served, await servedNow().catch(() => undefined));
      slot.held?.index.close();
      slot.held = { index, validators: reply.validators, served: unchanged ? served : undefined };
      if (signal.aborted) index.close();
      return index;
    });
  }

  async #withServer<T>(base: string, signal: AbortSignal, use: (server: CatalogServer) => Promise<T>): Promise<T> {
    const { http, limits, timeout = 5 * MINUTE } = this.#options;
    const deadline = new AbortController();
    const tooSlow = () =>
      new ReadError(`${base} did not finish its reply within ${formatDuration(timeout)}`, 'timeout');
    const timer = setTimeout(() => deadline.abort(tooSlow()), timeout);
    const either = AbortSignal.any([signal, deadline.signal]);
    try {
      return await use({ base, limits, get: (url, headers) => http.get(url, headers, either) });
    } finally {
      clearTimeout(timer);
    }
  }

  #remove(name: string): void {
    const slot = this.#slots.get(name);
    this.#slots.delete(name);
    slot?.removed.abort(new ReadError('it changed while it was being read'));
    slot?.held?.index.close();
  }
}
