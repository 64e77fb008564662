/**
 * Keeps this process's catalog store in line with the cluster: it fetches the content that the `SERVED` annotations
 * name, and removes the rest. A pass unpacks on only one replica, so this is what lets every replica answer.
 *
 * Guarantees: a lookup reads the catalog from the API server first, so a client that has seen a digest in the status
 * does not get older content. If that read fails, the lookup uses the last known digest, and never reports the catalog
 * as missing. No content is removed until the catalogs of every enabled API have been listed.
 * Assumes: a pass writes the annotation before the status, and resourceVersions are integers that can be compared.
 */
import { deepEqual, messageOf, MINUTE, parseObject, SECOND, workflowId } from '../../../../index.ts';
import type { ProviderHost, Resource, Store } from '../../../../index.ts';
import { pause } from '../../../../lib/async.ts';
import { digestOf, sourceToServe } from '../../catalog.ts';
import type { ApiVersion, CatalogApi, CatalogSettings, Source } from '../../catalog.ts';
import type { Puller } from '../puller.ts';
import type { CatalogStore } from '../store/store.ts';
import { LastModified } from './last-modified.ts';
import { Prefetcher } from './prefetcher.ts';
import type { ServedContent } from './send.ts';
import type { ServedCache } from './served-cache.ts';

/** How long a request waits for the API server before it uses the last known digest. */
const READ_TIMEOUT = 2 * SECOND;
const COLLECT_INTERVAL = MINUTE;

interface ObservedCatalog {
  /** The resourceVersion. Watch events and direct reads can arrive out of order, and the newer one must win. */
  version: bigint;
  source?: Source | undefined;
}

interface Entry extends Pick<ObservedCatalog, 'version'> {
  /** The source's `ref` always includes the digest. */
  served?: { source: Source; since: number; prefetcher: Prefetcher } | undefined;
}

/** The known catalogs of one API whose controller is enabled. */
interface ApiGroup {
  catalogApi: CatalogApi;
  settings: CatalogSettings;
  entries: Map<string, Entry>;
  listed: boolean;
}

interface ReplicaContext {
  host: ProviderHost;
  store: CatalogStore;
  puller: Puller;
  servedCache: ServedCache;
}

export class Replica {
  readonly #context: ReplicaContext;
  readonly #groups: ApiGroup[];
  readonly #lastModified = new LastModified();
  #stopped = false;

  constructor(catalogApis: readonly CatalogApi[], context: ReplicaContext) {
    this.#context = context;
    this.#groups = catalogApis.map((catalogApi) => {
      const settings = context.host.configs.get(catalogApi.controller)?.settings as CatalogSettings;
      return { catalogApi, settings, entries: new Map(), listed: false };
    });
  }

  /** Calls `onSynced` once the catalogs are known, either from the cluster or from the cache of the last run. */
  async run(signal: AbortSignal, onSynced: () => void): Promise<void> {
    const { host, servedCache } = this.#context;
    for (const { api, name, source } of servedCache.read()) {
      const group = this.#group(api);
      if (!group) continue;
      this.#set(group, name, { version: 0n, source });
      onSynced();
    }

    const watches = this.#groups.map((group) => {
      const { kind } = group.catalogApi;
      const onListed = () => {
        group.listed = true;
        if (this.#listed()) onSynced();
        this.#cleanUp();
      };
      const options = { controller: group.catalogApi.controller, owner: 'catalog server', signal, onListed };
      return host.watch({ kind, store: this.#watchStore(group) }, options);
    });

    for (; !signal.aborted; await pause(COLLECT_INTERVAL, signal)) this.#cleanUp();
    await Promise.all(watches);
    this.#stopped = true;
    for (const { prefetcher } of this.#served()) prefetcher.stop();
  }

  /** Returns the content that a catalog serves now, or undefined if it serves none. Waits while it is being fetched. */
  async lookup(api: ApiVersion, name: string, signal: AbortSignal): Promise<ServedContent | undefined> {
    const group = this.#group(api);
    if (!group) return undefined;
    for (;;) {
      // The watch can lag, and the client may already have read a newer digest in the status.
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

  /** Returns the catalogs whose content this replica lacks, each as `<controller>/<name>`. */
  async missing(): Promise<string[]> {
    const served = this.#served();
    const found = await Promise.all(served.map(({ source }) => this.#context.store.find(digestOf(source.ref))));
    return served.filter((_, index) => !found[index]).map(({ controller, name }) => workflowId(controller, { name }));
  }

  /** Removes the content that a catalog no longer serves, unless another catalog serves it too. */
  async release(api: ApiVersion, name: string, signal: AbortSignal): Promise<void> {
    const group = this.#group(api);
    if (group) await this.#read(group, name, signal);
    await this.#collect();
  }

  async #read(group: ApiGroup, name: string, signal: AbortSignal): Promise<void> {
    const { kind } = group.catalogApi;
    const before = group.entries.get(name);
    const raw = await this.#context.host.kubernetes().get(kind, { name }, signal);
    const observed = raw && observe(group, parseObject(kind, raw).object);
    // If nothing else arrived meanwhile, trust this read even with a lower version, as after an etcd restore.
    if (group.entries.get(name) === before) this.#set(group, name, observed);
    else if (observed) this.#setIfNewer(group, name, observed);
  }

  #watchStore(group: ApiGroup): Store {
    return {
      put: ({ object }) => this.#setIfNewer(group, object.metadata.name, observe(group, object)),
      // Remember the version of a deletion until the next list, so that a slow read cannot bring the catalog back.
      remove: (name, version) =>
        version ? this.#setIfNewer(group, name, { version: BigInt(version) }) : this.#set(group, name, undefined),
      keys: () => group.entries.keys(),
    };
  }

  #setIfNewer(group: ApiGroup, name: string, next: ObservedCatalog): void {
    if (next.version >= (group.entries.get(name)?.version ?? 0n)) this.#set(group, name, next);
  }

  #set(group: ApiGroup, name: string, next: ObservedCatalog | undefined): void {
    let served = group.entries.get(name)?.served;
    const changed = !deepEqual(served?.source, next?.source);
    if (changed) {
      served?.prefetcher.stop();
      served = next?.source && this.#serve(group, name, next.source);
    }
    if (next) group.entries.set(name, { version: next.version, served });
    else group.entries.delete(name);
    if (changed) this.#cleanUp();
  }

  #serve({ catalogApi: { api, controller } }: ApiGroup, name: string, source: Source): Entry['served'] {
    const { host, store, puller } = this.#context;
    const digest = digestOf(source.ref);
    const log = host.log.child({ resource: workflowId(controller, { name }), image: source.ref });
    const fetchIfMissing = async (signal: AbortSignal) => {
      if (await store.find(digest)) return;
      await puller.unpack(source, signal);
      log.info('fetched a catalog that this replica lacked');
      this.#cleanUp();
    };
    const force = () => host.force(controller, { name }, 'the registry no longer has what is served');
    const since = this.#lastModified.of(`${api}/${name}`, digest);
    return { source, since, prefetcher: new Prefetcher({ fetchIfMissing, force, log }) };
  }

  #cleanUp(): void {
    const { host, servedCache } = this.#context;
    const saveCache = async () => {
      if (this.#listed()) servedCache.write(this.#served().map(({ api, name, source }) => ({ api, name, source })));
    };
    Promise.all([this.#collect(), saveCache()]).catch((error: unknown) =>
      host.log.warn({ error: messageOf(error) }, 'could not tidy the data folder'),
    );
  }

  /** Does nothing until every catalog is known, because any content might still be needed. */
  async #collect(): Promise<void> {
    if (!this.#listed()) return;
    await this.#context.store.collect(new Set(this.#served().map(({ source }) => digestOf(source.ref))));
  }

  #served() {
    return this.#groups.flatMap(({ catalogApi: { api, controller }, entries }) =>
      [...entries].flatMap(([name, { served }]) => (served ? { api, controller, name, ...served } : [])),
    );
  }

  #listed(): boolean {
    return this.#groups.every(({ listed }) => listed);
  }

  #group(api: ApiVersion): ApiGroup | undefined {
    return this.#groups.find(({ catalogApi }) => catalogApi.api === api);
  }
}

function observe({ catalogApi, settings }: ApiGroup, catalog: Resource): ObservedCatalog {
  return { version: BigInt(catalog.metadata.resourceVersion), source: sourceToServe(catalogApi, catalog, settings) };
}
