/**
 * Keeps this process's store equal to the catalogs' annotations: it fetches what they name, and removes the rest.
 * A pass unpacks on one replica only, so this is what lets every replica answer.
 */
import { deepEqual, messageOf, MINUTE, parseObject, SECOND, workflowId } from '../../../../index.ts';
import type { Host, Resource, Store } from '../../../../index.ts';
import { pause } from '../../../../lib/async.ts';
import { digestOf, sourceToServe } from '../../catalog.ts';
import type { ApiVersion, CatalogApi, CatalogSettings, Source } from '../../catalog.ts';
import type { ContentReleaser } from '../activities.ts';
import type { Puller } from '../puller.ts';
import type { CatalogStore } from '../store/store.ts';
import type { Catalogs, ServedContent } from './catalogs.ts';
import { LastModified } from './last-modified.ts';
import { Prefetcher } from './prefetcher.ts';
import type { ServedCache } from './served-cache.ts';

/** How long a request waits for the API server before it makes do with what is known. */
const READ_TIMEOUT = 2 * SECOND;
const COLLECT_INTERVAL = MINUTE;

/** What a watch or a read says of a catalog. */
interface ObservedCatalog {
  /** The resourceVersion. Watches and direct reads overtake each other, and the older must not win. */
  version: bigint;
  source?: Source | undefined;
}

interface Entry extends Pick<ObservedCatalog, 'version'> {
  /** The source's `ref` has the digest. */
  served?: { source: Source; since: number; prefetcher: Prefetcher } | undefined;
}

/** One API whose controller is switched on. */
interface Group {
  catalogApi: CatalogApi;
  settings: CatalogSettings;
  entries: Map<string, Entry>;
  listed: boolean;
}

export interface ReplicaContext {
  host: Host;
  store: CatalogStore;
  puller: Puller;
  servedCache: ServedCache;
}

export class Replica implements Catalogs, ContentReleaser {
  readonly #context: ReplicaContext;
  readonly #groups: Group[];
  readonly #dates = new LastModified();
  #stopped = false;

  constructor(catalogApis: readonly CatalogApi[], context: ReplicaContext) {
    this.#context = context;
    this.#groups = catalogApis.map((catalogApi) => {
      const settings = context.host.configs.get(catalogApi.controller)?.settings as CatalogSettings;
      return { catalogApi, settings, entries: new Map(), listed: false };
    });
  }

  /** @param onInformed Called once it knows which catalogs there are, from the cluster or from its last run. */
  async run(signal: AbortSignal, onInformed: () => void): Promise<void> {
    const { host, servedCache } = this.#context;
    for (const { api, name, source } of servedCache.read()) {
      const group = this.#group(api);
      if (!group) continue;
      this.#set(group, name, { version: 0n, source });
      onInformed();
    }

    const watches = this.#groups.map((group) => {
      const { kind } = group.catalogApi;
      const onListed = () => {
        group.listed = true;
        if (this.#listed()) onInformed();
        this.#tidy();
      };
      const options = { controller: group.catalogApi.controller, owner: 'catalog server', signal, onListed };
      return host.watch({ kind, store: this.#store(group) }, options);
    });

    for (; !signal.aborted; await pause(COLLECT_INTERVAL, signal)) this.#tidy();
    await Promise.all(watches);
    this.#stopped = true;
    for (const { prefetcher } of this.#served()) prefetcher.stop();
  }

  async lookup(api: ApiVersion, name: string, signal: AbortSignal): Promise<ServedContent | undefined> {
    const group = this.#group(api);
    if (!group) return undefined;
    for (;;) {
      // A watch can lag, and the client may have read a newer digest in the status already.
      await this.#read(group, name, AbortSignal.any([signal, AbortSignal.timeout(READ_TIMEOUT)])).catch((error) => {
        if (!group.entries.get(name)?.served) throw error;
      });
      const served = group.entries.get(name)?.served;
      if (!served) return undefined;
      const content = await this.#context.store.find(digestOf(served.source.ref));
      if (content) return { ...content, since: served.since };
      if (this.#stopped) throw new Error('this replica is stopping');
      await served.prefetcher.progress(signal);
    }
  }

  async release(api: ApiVersion, name: string, signal: AbortSignal): Promise<void> {
    const group = this.#group(api);
    if (group) await this.#read(group, name, signal);
    await this.#collect();
  }

  async #read(group: Group, name: string, signal: AbortSignal): Promise<void> {
    const { kind } = group.catalogApi;
    const before = group.entries.get(name);
    const raw = await this.#context.host.kubernetes().get(kind, { name }, signal);
    const observed = raw && observe(group, parseObject(kind, raw).object);
    // Unless other word came meanwhile, this is the latest whatever its version: restoring etcd sets versions back.
    if (group.entries.get(name) === before) this.#set(group, name, observed);
    else if (observed) this.#setIfNewer(group, name, observed);
  }

  #store(group: Group): Store {
    return {
      put: ({ object }) => this.#setIfNewer(group, object.metadata.name, observe(group, object)),
      // A deletion keeps its version until the next list, so that a slow read cannot bring the catalog back.
      remove: (name, version) =>
        version ? this.#setIfNewer(group, name, { version: BigInt(version) }) : this.#set(group, name, undefined),
      keys: () => group.entries.keys(),
    };
  }

  #setIfNewer(group: Group, name: string, next: ObservedCatalog): void {
    if (next.version >= (group.entries.get(name)?.version ?? 0n)) this.#set(group, name, next);
  }

  #set(group: Group, name: string, next: ObservedCatalog | undefined): void {
    let served = group.entries.get(name)?.served;
    const changed = !deepEqual(served?.source, next?.source);
    if (changed) {
      served?.prefetcher.stop();
      served = next?.source && this.#serve(group, name, next.source);
    }
    if (next) group.entries.set(name, { version: next.version, served });
    else group.entries.delete(name);
    if (changed) this.#tidy();
  }

  #serve({ catalogApi: { api, controller } }: Group, name: string, source: Source): Entry['served'] {
    const { host, store, puller } = this.#context;
    const digest = digestOf(source.ref);
    const log = host.log.child({ resource: workflowId(controller, { name }), image: source.ref });
    const fill = async (signal: AbortSignal) => {
      if (await store.find(digest)) return;
      await puller.unpack(source, signal);
      log.info('fetched a catalog that this replica lacked');
      this.#tidy();
    };
    const force = () => host.force(controller, { name }, 'the registry no longer has what is served');
    return {
      source,
      since: this.#dates.of(`${api}/${name}`, digest),
      prefetcher: new Prefetcher({ fill, force, log }),
    };
  }

  #tidy(): void {
    const { host, servedCache } = this.#context;
    const remember = async () => {
      if (this.#listed()) servedCache.write(this.#served().map(({ api, name, source }) => ({ api, name, source })));
    };
    Promise.all([this.#collect(), remember()]).catch((error: unknown) =>
      host.log.warn({ error: messageOf(error) }, 'could not tidy the data folder'),
    );
  }

  /** Until every catalog is known, anything may still be needed. */
  async #collect(): Promise<void> {
    if (!this.#listed()) return;
    await this.#context.store.collect(new Set(this.#served().map(({ source }) => digestOf(source.ref))));
  }

  #served() {
    return this.#groups.flatMap(({ catalogApi: { api }, entries }) =>
      [...entries].flatMap(([name, { served }]) => (served ? { api, name, ...served } : [])),
    );
  }

  #listed(): boolean {
    return this.#groups.every(({ listed }) => listed);
  }

  #group(api: ApiVersion): Group | undefined {
    return this.#groups.find(({ catalogApi }) => catalogApi.api === api);
  }
}

function observe({ catalogApi, settings }: Group, catalog: Resource): ObservedCatalog {
  return { version: BigInt(catalog.metadata.resourceVersion), source: sourceToServe(catalogApi, catalog, settings) };
}
