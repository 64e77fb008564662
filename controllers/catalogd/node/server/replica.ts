/**
 * Keeps this process's store equal to the catalogs' annotations: it fetches what they name, and removes the rest.
 * A pass unpacks on one replica only, so this is what lets every replica answer.
 */
import type { Keeper } from '../activities.ts';
import type { Puller } from '../puller.ts';
import type { CatalogStore } from '../store/store.ts';
import { toReading } from '../../../../activities/kubernetes/parse.ts';
import { digestOf, sourceToServe } from '../../catalog.ts';
import type { Api, CatalogSettings, Dialect, Source } from '../../catalog.ts';
import { MINUTE, SECOND } from '../../../../resources/duration.ts';
import { messageOf } from '../../../../resources/errors.ts';
import { equal } from '../../../../resources/json.ts';
import { kindId } from '../../../../resources/kind.ts';
import type { Resource } from '../../../../resources/object.ts';
import { workflowId } from '../../../../workflows/lifecycle/protocol.ts';
import { mirror, type Sink } from '../../../../workers/dispatcher/reflector.ts';
import { pause } from '../../../../lib/async.ts';
import type { Host } from '../../../../workers/program/provider.ts';
import type { Catalogs, Edition } from './catalogs.ts';
import { LastModified } from './last-modified.ts';
import type { Memory } from './served-cache.ts';
import { Refill } from './prefetcher.ts';

/** How long a request waits for the API server before it makes do with what is known. */
const READ_TIMEOUT = 2 * SECOND;
const COLLECT_INTERVAL = MINUTE;

/** What a watch or a read says of a catalog. */
interface Sighting {
  /** The resourceVersion. Watches and direct reads overtake each other, and the older must not win. */
  version: bigint;
  source?: Source | undefined;
}

interface Entry extends Pick<Sighting, 'version'> {
  /** The source's `ref` has the digest. */
  served?: { source: Source; since: number; refill: Refill } | undefined;
}

/** One API whose controller is switched on. */
interface Group {
  dialect: Dialect;
  settings: CatalogSettings;
  entries: Map<string, Entry>;
  listed: boolean;
}

export interface ReplicaContext {
  host: Host;
  store: CatalogStore;
  puller: Puller;
  memory: Memory;
}

export class Replica implements Catalogs, Keeper {
  readonly #context: ReplicaContext;
  readonly #groups: Group[];
  readonly #dates = new LastModified();
  #stopped = false;

  constructor(dialects: readonly Dialect[], context: ReplicaContext) {
    this.#context = context;
    this.#groups = dialects.map((dialect) => {
      const settings = context.host.setups.get(dialect.controller)?.settings as CatalogSettings;
      return { dialect, settings, entries: new Map(), listed: false };
    });
  }

  /** @param onInformed Called once it knows which catalogs there are, from the cluster or from its last run. */
  async run(signal: AbortSignal, onInformed: () => void): Promise<void> {
    const { host, memory } = this.#context;
    for (const { api, name, source } of memory.read()) {
      const group = this.#group(api);
      if (!group) continue;
      this.#set(group, name, { version: 0n, source });
      onInformed();
    }
    const common = { api: host.cluster(), log: host.log, signal, relistInterval: host.settings.relistInterval };
    const watches = this.#groups.map((group) => {
      const { kind } = group.dialect;
      const onListed = () => {
        group.listed = true;
        if (this.#listed()) onInformed();
        this.#tidy();
      };
      const check = host.check(`catalog server's watch of ${kindId(kind)}`);
      const onHeard = host.metrics.watchContact.add(group.dialect.controller, kindId(kind));
      return mirror({ kind, sink: this.#sink(group) }, { ...common, check, onListed, onHeard });
    });

    for (; !signal.aborted; await pause(COLLECT_INTERVAL, signal)) this.#tidy();
    await Promise.all(watches);
    this.#stopped = true;
    for (const { refill } of this.#served()) refill.stop();
  }

  async lookup(api: Api, name: string, signal: AbortSignal): Promise<Edition | undefined> {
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
      await served.refill.progress(signal);
    }
  }

  async release(api: Api, name: string, signal: AbortSignal): Promise<void> {
    const group = this.#group(api);
    if (group) await this.#read(group, name, signal);
    await this.#collect();
  }

  async #read(group: Group, name: string, signal: AbortSignal): Promise<void> {
    const { kind } = group.dialect;
    const before = group.entries.get(name);
    const raw = await this.#context.host.cluster().get(kind, { name }, signal);
    const sighting = raw && sightingOf(group, toReading(kind, raw).object);
    // Unless other word came meanwhile, this is the latest whatever its version: restoring etcd sets versions back.
    if (group.entries.get(name) === before) this.#set(group, name, sighting);
    else if (sighting) this.#setIfNewer(group, name, sighting);
  }

  #sink(group: Group): Sink {
    return {
      put: ({ object }) => this.#setIfNewer(group, object.metadata.name, sightingOf(group, object)),
      // A deletion keeps its version until the next list, so that a slow read cannot bring the catalog back.
      remove: (name, version) =>
        version ? this.#setIfNewer(group, name, { version: BigInt(version) }) : this.#set(group, name, undefined),
      keys: () => group.entries.keys(),
    };
  }

  #setIfNewer(group: Group, name: string, next: Sighting): void {
    if (next.version >= (group.entries.get(name)?.version ?? 0n)) this.#set(group, name, next);
  }

  #set(group: Group, name: string, next: Sighting | undefined): void {
    let served = group.entries.get(name)?.served;
    const changed = !equal(served?.source, next?.source);
    if (changed) {
      served?.refill.stop();
      served = next?.source && this.#serve(group, name, next.source);
    }
    if (next) group.entries.set(name, { version: next.version, served });
    else group.entries.delete(name);
    if (changed) this.#tidy();
  }

  #serve({ dialect: { api, controller } }: Group, name: string, source: Source): Entry['served'] {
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
    return { source, since: this.#dates.of(`${api}/${name}`, digest), refill: new Refill({ fill, force, log }) };
  }

  #tidy(): void {
    const { host, memory } = this.#context;
    const remember = async () => {
      if (this.#listed()) memory.write(this.#served().map(({ api, name, source }) => ({ api, name, source })));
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
    return this.#groups.flatMap(({ dialect: { api }, entries }) =>
      [...entries].flatMap(([name, { served }]) => (served ? { api, name, ...served } : [])),
    );
  }

  #listed(): boolean {
    return this.#groups.every(({ listed }) => listed);
  }

  #group(api: Api): Group | undefined {
    return this.#groups.find(({ dialect }) => dialect.api === api);
  }
}

function sightingOf({ dialect, settings }: Group, catalog: Resource): Sighting {
  return { version: BigInt(catalog.metadata.resourceVersion), source: sourceToServe(dialect, catalog, settings) };
}
