/**
 * A reflector, as in client-go: it lists and then watches the objects of one kind, and keeps a store equal to them.
 *
 * Guarantees: after each list the store holds exactly the objects that exist. It lists again whenever a watch cannot
 * resume where it left off. It never gives up, and treats a kind whose CRD is missing as having no objects.
 * Assumes: the store's methods do not throw, and a change that was undone between two lists need not be seen.
 */
import { ApiError, hasStatus } from '../../activities/kubernetes/api-error.ts';
import type { KubernetesClient, RawObject, Selection } from '../../activities/kubernetes/client.ts';
import { NotInstalledError } from '../../activities/kubernetes/discovery.ts';
import { parseObject } from '../../activities/kubernetes/parse.ts';
import { pause } from '../../lib/async.ts';
import { backoff } from '../../resources/backoff.ts';
import { MINUTE, SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { kindId, type Kind } from '../../resources/kind.ts';
import { isOlderVersion, keyOf, type ParsedObject } from '../../resources/object.ts';
import { inScope, type Scope } from '../../resources/scope.ts';
import type { Check } from '../telemetry/health.ts';
import type { Logger } from '../telemetry/log.ts';

/** Receives the objects of a watch. `resourceVersion` is that of the watch event, and may be absent during a list. */
export interface Store {
  /** Called for an object that exists, whether or not it has changed. */
  put(parsed: ParsedObject, resourceVersion?: string): void;
  /** Called for an object that is gone. The key is `<namespace>/<name>`, or just the name. */
  remove(key: string, resourceVersion?: string): void;
  /** Returns the keys of the objects that the store holds. */
  keys(): Iterable<string>;
}

/** A store that also needs what a kind's schema leaves out. */
export interface RawStore extends Omit<Store, 'put'> {
  put(parsed: ParsedObject, resourceVersion: string | undefined, raw: RawObject): void;
}

type Source = Omit<ListWatch, 'store'> & { store: RawStore };

/** The objects to list and watch, and where they go. */
export interface ListWatch extends Selection {
  /** The kind of the objects. */
  kind: Kind;
  /** The store to keep up to date. */
  store: Store;
  /** @internal An object outside the scope counts as absent. */
  scope?: Scope;
}

export interface ReflectorContext {
  api: KubernetesClient;
  /** Passes while the watch works. */
  check: Check;
  log: Logger;
  signal: AbortSignal;
  relistInterval: number;
  /**
   * Called after each complete list, and when the CRD turns out to be missing.
   * @param again False the first time.
   * @param isRoutine True if nothing went wrong, and the list was made only because `relistInterval` had passed.
   */
  onListed(again: boolean, isRoutine: boolean): void;
  /** Called when a watch opens or delivers an event, and when the API server says that the CRD is missing. */
  onContact?(this: void): void;
}

type Listing = { name: 'listing'; seen: Set<string>; isRoutine: boolean; continueToken?: string | undefined };
type Watching = { name: 'watching'; resourceVersion: string; relistAt: number };
/** Between two watches, the reflector checks that the server's resourceVersion has not gone back. */
type Resuming = { name: 'resuming'; watch: Watching };
type State = Listing | Watching | Resuming;

/** The server ends each watch after this long. A watch that lasts longer has stalled, and may have missed events. */
const WATCH_LENGTH = 45 * SECOND;
const STALL_MARGIN = 10 * SECOND;
const CRD_POLL = 2 * SECOND;
/** Caps `Retry-After`, so that the store cannot stay out of date for hours. */
const MAX_RETRY_AFTER = 5 * MINUTE;

const relist = ({ isRoutine = false } = {}): State => ({ name: 'listing', seen: new Set(), isRoutine });

export class Reflector {
  /** Whether the store has had a complete list. */
  synced = false;
  readonly source: Source;
  readonly check: Check;
  readonly #context: ReflectorContext;
  #installed = true;
  #isListing = true;
  /** The number of failures since the last watch that worked. */
  #failures = 0;
  /** The number of 429s in a row. They are counted apart, so that an earlier outage does not lengthen their wait. */
  #throttled = 0;

  constructor(source: Source, context: ReflectorContext) {
    this.source = source;
    this.check = context.check;
    this.#context = context;
  }

  /** Whether the store has had a complete list, is not in the middle of another, and the watch works. */
  get isWatching(): boolean {
    return !this.#isListing && this.check.problem === undefined;
  }

  /** Runs until the context's signal is aborted. */
  async run(): Promise<void> {
    let state = relist();
    while (!this.#context.signal.aborted) {
      try {
        state = await this.#step(state);
        this.#throttled = 0;
      } catch (error) {
        state = await this.#recover(state, error);
      }
    }
  }

  #step(state: State): Promise<State> {
    switch (state.name) {
      case 'listing':
        return this.#list(state);
      case 'watching':
        return this.#watch(state);
      case 'resuming':
        return this.#resume(state);
    }
  }

  async #list(state: Listing): Promise<State> {
    const { api, log, relistInterval, signal } = this.#context;
    const kind = kindId(this.source.kind);
    let resourceVersion = '';
    this.#isListing = true;
    for await (const { items, metadata } of api.pages(this.source.kind, this.source, signal, state.continueToken)) {
      for (const raw of items) {
        state.seen.add(keyOf(raw.metadata));
        this.#deliver(raw);
      }
      [state.continueToken, resourceVersion] = [metadata.continue, metadata.resourceVersion];
    }
    if (!this.#installed) log.info({ kind }, `the CRD ${kind} has appeared`);
    this.#installed = true;
    this.#finishList(state.seen, state.isRoutine);
    return { name: 'watching', resourceVersion, relistAt: Date.now() + relistInterval * (1 + Math.random() / 10) };
  }

  async #watch(state: Watching): Promise<State> {
    const openedAt = Date.now();
    const resumable = await this.#readEvents(state);
    // Reset only here, because an unhealthy server accepts a watch and then reports an error in it.
    this.#failures = 0;
    // Wait, so that a server that ends every watch immediately is not flooded with requests.
    await pause(Math.max(0, openedAt + SECOND - Date.now()), this.#context.signal);
    return resumable ? { name: 'resuming', watch: state } : relist();
  }

  /** After an etcd restore, the server accepts a watch from a version that it has not reached, and sends nothing. */
  async #resume({ watch }: Resuming): Promise<State> {
    const { kind, namespace } = this.source;
    const latest = await this.#context.api.versionsOf(kind, { namespace }, this.#context.signal);
    if (isOlderVersion(latest.kind, watch.resourceVersion)) return relist();
    return Date.now() >= watch.relistAt ? relist({ isRoutine: true }) : watch;
  }

  async #recover(state: State, error: unknown): Promise<State> {
    const { log, signal } = this.#context;
    if (signal.aborted) return state;
    this.#throttled = hasStatus(error, 429) ? this.#throttled + 1 : 0;
    if (error instanceof NotInstalledError) {
      if (this.#installed) {
        const { kind } = this.source;
        log[kind.optional ? 'debug' : 'warn']({ kind: kindId(kind) }, `${error.message}; waiting for it to appear`);
        this.#finishList(new Set());
      }
      this.#installed = false;
      this.#context.onContact?.();
      this.check.pass();
      await pause(CRD_POLL, signal);
      return relist();
    }

    this.check.fail(messageOf(error));
    const retryAfter = error instanceof ApiError ? Math.min(error.retryAfter ?? 0, MAX_RETRY_AFTER) : 0;
    const attempt = this.#throttled || ++this.#failures;
    // The jitter keeps watches that were rejected together from retrying together.
    await pause(Math.max(retryAfter * (1 + Math.random() / 5), backoff(attempt, 250, 10 * SECOND)), signal);
    // Repeat a throttled request unchanged, because a new list would cost the overloaded server far more.
    return this.#throttled > 0 ? state : relist();
  }

  /** Advances the state's version with each event. Returns false if the watch has expired or stalled. */
  async #readEvents(state: Watching): Promise<boolean> {
    const { api, onContact } = this.#context;
    const timeoutSeconds = Math.max(1, Math.ceil(Math.min(WATCH_LENGTH, state.relistAt - Date.now()) / SECOND));
    const stalled = new AbortController();
    const timer = setTimeout(() => stalled.abort(), timeoutSeconds * SECOND + STALL_MARGIN);
    const signal = AbortSignal.any([this.#context.signal, stalled.signal]);

    try {
      const options = { resourceVersion: state.resourceVersion, timeoutSeconds, signal };
      const events = await api.watch(this.source.kind, this.source, options);
      this.check.pass();
      onContact?.();
      for await (const { type, object } of untilDisconnected(events)) {
        if (type === 'ERROR') {
          if (object.code === 410) return false;
          throw new ApiError(object.code, object);
        }
        onContact?.();
        state.resourceVersion = object.metadata.resourceVersion;
        if (type === 'DELETED') this.source.store.remove(keyOf(object.metadata), state.resourceVersion);
        else if (type !== 'BOOKMARK') this.#deliver(object, state.resourceVersion);
      }
      return !stalled.signal.aborted;
    } finally {
      clearTimeout(timer);
    }
  }

  #deliver(raw: RawObject, eventVersion?: string): void {
    const { kind, store, scope = {} } = this.source;
    if (inScope(scope, raw)) store.put(parseObject(kind, raw), eventVersion, raw);
    else store.remove(keyOf(raw.metadata), raw.metadata.resourceVersion);
  }

  #finishList(seen: ReadonlySet<string>, isRoutine = false): void {
    const [{ store }, again] = [this.source, this.synced];
    for (const key of store.keys()) if (!seen.has(key)) store.remove(key);
    [this.synced, this.#isListing] = [true, false];
    this.#context.onListed(again, isRoutine);
  }
}

/** A dropped connection loses nothing, because the next watch starts from the last event that came through. */
async function* untilDisconnected<T>(events: AsyncIterable<T>): AsyncGenerator<T> {
  try {
    yield* events;
  } catch {
    return;
  }
}
