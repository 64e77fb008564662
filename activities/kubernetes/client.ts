/**
 * The Kubernetes API on plain JSON, because the client library's typed models drop the fields that they do not know.
 *
 * Guarantees: an object or a kind counts as absent only if the API server says so, and never because of a proxy's 404.
 * Assumes: the caller may read API discovery, which selects one of a kind's versions.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import { lines } from '../../lib/lines.ts';
import { MINUTE } from '../../resources/duration.ts';
import { apiVersionOf, kindId, type Kind } from '../../resources/kind.ts';
import type { Draft, Ref, Resource } from '../../resources/object.ts';
import { hasStatus, isNotFound } from './api-error.ts';
import type { Connection, Request } from './connection.ts';
import { NotInstalledError, resourcesIn, servedVersion, UnconfirmedNotFoundError } from './discovery.ts';
import type { ApiResource } from './discovery.ts';
import { recordLiveRead } from './manifest-overlay.ts';

/** An object as the API server returns it, with all its fields. */
export type RawObject = Resource<Record<string, unknown>>;

/** Selects the objects to list or watch. */
export interface Selection {
  /** Default: all namespaces. */
  namespace?: string | undefined;
  /** A label selector as kubectl takes it, such as `app=web`. Default: any labels. */
  labelSelector?: string | undefined;
  /** A field selector as kubectl takes it, such as `metadata.name=web`. Default: any fields. */
  fieldSelector?: string | undefined;
  /** @internal A list returns only each object's `metadata`. */
  metadataOnly?: boolean;
  /** @internal The most objects in one page. */
  pageSize?: number;
}

/** One page of a list. */
export interface Page {
  /** Up to 500 objects. */
  items: RawObject[];
  /** The list's version, from which a watch can start, and the token for the next page if there is one. */
  metadata: { resourceVersion: string; continue?: string };
}

/** One event of a watch. An `ERROR` with code 410 means that the caller must list again. */
export type WatchEvent =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: RawObject }
  | { type: 'ERROR'; object: { code: number; message: string } };

/** Options for `KubernetesClient.patch`. */
export interface PatchOptions {
  /** Patches this subresource. Default: the object itself. */
  subresource?: 'status' | undefined;
  /** Merges lists by key, such as containers by name. Only built-in kinds support this. Default: false. */
  strategic?: boolean | undefined;
  /** Returns the object as it would be stored, but stores nothing. Default: false. */
  dryRun?: boolean | undefined;
  /** Aborts the request. */
  signal?: AbortSignal;
}

interface ClientOptions {
  user?: string;
  observeOnly?: boolean | undefined;
  /** Makes `get` read an object with a list request. */
  mayOnlyList?: boolean | undefined;
}

const PAGE_SIZE = 500;
const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
const DISCOVERY_TTL = MINUTE;
/** While a CRD comes or goes, discovery and the kind's own paths disagree for a moment. */
const DISCOVERY_LAG = { attempts: 4, delay: 100 };
const fieldManager = 'steward';

/** A Kubernetes client for any kind. Except for watches, a read times out after 30 seconds and a write after 40. */
export class KubernetesClient {
  /** @internal */
  readonly connection: Connection;
  /** @internal Set in a process that only observes. It must send no dry run, because RBAC counts that as a write. */
  readonly observeOnly: boolean;
  readonly #versions = new WeakMap<Kind, { version: string; until: number }>();
  readonly #options: ClientOptions;

  /** @internal */
  constructor(connection: Connection, options: ClientOptions = {}) {
    this.connection = connection;
    this.observeOnly = options.observeOnly ?? false;
    this.#options = options;
  }

  /**
   * Returns a client that reads and writes objects as this user. Discovery and `kubeconfig` stay this process's own.
   * @internal
   */
  impersonating(user: string): KubernetesClient {
    return new KubernetesClient(this.connection, { ...this.#options, user });
  }

  /** The kubeconfig in use, for a program such as Helm that must reach the same cluster as the same user. */
  get kubeconfig(): KubeConfig {
    return this.connection.config;
  }

  /** Lists the resources in an API version, such as `apps/v1`. Returns none if that version is not served. */
  resourcesIn(apiVersion: string, signal?: AbortSignal): Promise<ApiResource[]> {
    return resourcesIn(this.connection, apiVersion, signal);
  }

  /** Reads one object. Returns undefined if the object or its kind does not exist. */
  async get(kind: Kind, ref: Ref, signal?: AbortSignal): Promise<RawObject | undefined> {
    // No object can have these names, and in a URL they would mean something else.
    if (/^\.{0,2}$|[/%]/.test(ref.name)) return undefined;
    try {
      if (this.#options.mayOnlyList) return await this.getByListing(kind, ref, signal);
      recordLiveRead(kind, ref);
      return await this.#json<RawObject>(kind, ref, { signal });
    } catch (error) {
      if (isNotFound(error, ref.name) || isKindAbsent(error)) return undefined;
      throw error;
    }
  }

  /** Lists all the selected objects. Returns an empty list if the kind does not exist. */
  async list<T = RawObject>(kind: Kind, selection: Selection = {}, signal?: AbortSignal): Promise<T[]> {
    const items: RawObject[] = [];
    try {
      for await (const page of this.pages(kind, selection, signal)) items.push(...page.items);
    } catch (error) {
      if (!isKindAbsent(error)) throw error;
    }
    return items as T[];
  }

  /** Lists the selected objects page by page. To resume a list, pass an earlier page's `continue` token as `from`. */
  async *pages(
    kind: Kind,
    { namespace, labelSelector, fieldSelector, metadataOnly, pageSize = PAGE_SIZE }: Selection,
    signal?: AbortSignal,
    from?: string,
  ): AsyncGenerator<Page> {
    recordLiveRead(kind, { namespace, labelSelector });
    const accept = metadataOnly ? METADATA_LIST : undefined;
    let next = from;
    do {
      const query = { labelSelector, fieldSelector, limit: pageSize, continue: next };
      const page = await this.#json<Page>(kind, { namespace }, { query, accept, signal });
      // An empty list of metadata has null for its items.
      yield { ...page, items: (page.items as RawObject[] | null) ?? [] };
      next = page.metadata.continue;
    } while (next);
  }

  /** Like `get`, but needs only the permission to list. Throws if the kind does not exist. */
  async getByListing(kind: Kind, ref: Ref, signal?: AbortSignal): Promise<RawObject | undefined> {
    recordLiveRead(kind, ref);
    // The items of a built-in kind's list have no type of their own.
    const { apiVersion, items } = await this.#firstItem(kind, ref, signal);
    return items[0] && { ...items[0], apiVersion, kind: kind.kind };
  }

  /** Returns the current resourceVersion of the kind's list and of one object. Needs only the permission to list. */
  async versionsOf(kind: Kind, ref: Partial<Ref>, signal?: AbortSignal) {
    const page = await this.#firstItem(kind, ref, signal);
    return { kind: page.metadata.resourceVersion, object: page.items[0]?.metadata.resourceVersion };
  }

  /** Starts a watch, and resolves once the API server has accepted it. The events end when the server closes it. */
  async watch(
    kind: Kind,
    { namespace, labelSelector, fieldSelector }: Selection,
    { signal, ...range }: { resourceVersion: string; timeoutSeconds: number; signal: AbortSignal },
  ): Promise<AsyncIterable<WatchEvent>> {
    const query = { watch: true, allowWatchBookmarks: true, labelSelector, fieldSelector, ...range };
    const body = await this.#call(kind, { namespace }, signal, (path) =>
      this.connection.stream({ path, query, as: this.#options.user, signal, longLived: true }),
    );
    return (async function* () {
      for await (const line of lines(body)) yield JSON.parse(line) as WatchEvent;
    })();
  }

  /** Creates an object, and returns it as stored. `apiVersion` and `kind` are filled in. */
  create<T extends Draft>(kind: Kind, draft: T, signal?: AbortSignal): Promise<RawObject> {
    return this.#call(kind, { namespace: draft.metadata.namespace }, signal, (path, apiVersion) => {
      const body = { ...draft, apiVersion, kind: kind.kind };
      return this.#send({ method: 'POST', path, query: { fieldManager }, body, signal });
    });
  }

  /** Applies a JSON merge patch, and returns the object as stored. */
  patch(kind: Kind, ref: Ref, body: object, options: PatchOptions = {}): Promise<RawObject> {
    const { subresource, strategic, dryRun, signal } = options;
    const query = { fieldManager, dryRun: dryRun ? 'All' : undefined };
    const contentType = `application/${strategic ? 'strategic-merge' : 'merge'}-patch+json`;
    return this.#json(kind, ref, { method: 'PATCH', query, body, contentType, signal }, subresource);
  }

  /**
   * Sends a server-side apply that takes over conflicting fields, and returns the object as stored.
   * @internal
   */
  apply(
    kind: Kind,
    draft: Draft,
    { manager, dryRun, signal }: { manager: string } & Pick<PatchOptions, 'dryRun' | 'signal'>,
  ): Promise<RawObject> {
    const query = { fieldManager: manager, force: true, dryRun: dryRun ? 'All' : undefined };
    return this.#call(kind, draft.metadata, signal, (path, apiVersion) => {
      const body = { ...draft, apiVersion, kind: kind.kind };
      return this.#send({
        method: 'PATCH',
        path,
        query,
        body,
        contentType: 'application/apply-patch+yaml',
        signal,
      });
    });
  }

  /**
   * Sends a create, an update or a merge patch as a dry run, and returns the object as it would be stored. `Strict` makes
   * the API server refuse a field that it does not know.
   * @internal
   */
  dryRun(
    kind: Kind,
    method: 'POST' | 'PUT' | 'PATCH',
    draft: Draft,
    fieldValidation: 'Strict' | 'Ignore',
    signal?: AbortSignal,
  ): Promise<RawObject> {
    const ref = method === 'POST' ? { namespace: draft.metadata.namespace } : draft.metadata;
    const contentType = method === 'PATCH' ? 'application/merge-patch+json' : undefined;
    const query = { dryRun: 'All', fieldValidation };
    return this.#json(kind, ref, { method, query, body: draft, contentType, signal });
  }

  /** Deletes an object. `options` is a Kubernetes `DeleteOptions`. Throws an `ApiError` if the object is missing. */
  async delete(kind: Kind, ref: Ref, options: object = {}, signal?: AbortSignal): Promise<void> {
    await this.#json(kind, ref, { method: 'DELETE', body: options, signal });
  }

  #firstItem(
    kind: Kind,
    { namespace, name }: Partial<Ref>,
    signal?: AbortSignal,
  ): Promise<Page & { apiVersion: string }> {
    const query = { limit: 1, fieldSelector: name && `metadata.name=${name.replaceAll(/[\\,=]/g, '\\$&')}` };
    return this.#json(kind, { namespace }, { query, signal });
  }

  #json<T>(kind: Kind, ref: Partial<Ref>, request: Omit<Request, 'path'>, subresource?: string): Promise<T> {
    return this.#call(kind, ref, request.signal, (path) =>
      this.#send<T>({ ...request, path: subresource ? `${path}/${subresource}` : path }),
    );
  }

  #send<T>(request: Request): Promise<T> {
    return this.connection.json({ ...request, as: this.#options.user });
  }

  /** Passes on a 404 only if it names the object or its namespace. Any other 404 is checked against discovery. */
  async #call<T>(
    kind: Kind,
    ref: Partial<Ref>,
    signal: AbortSignal | undefined,
    send: (path: string, apiVersion: string) => Promise<T>,
  ): Promise<T> {
    const namespace = kind.scope === 'Namespaced' ? ref.namespace : undefined;
    const segments = [...(namespace ? ['namespaces', namespace] : []), kind.plural, ...(ref.name ? [ref.name] : [])];
    const tail = segments.map(encodeURIComponent).join('/');

    for (let attempt = 1; ; attempt++) {
      try {
        const version = (attempt === 1 && this.#knownVersion(kind)) || (await this.#discover(kind, signal));
        const apiVersion = apiVersionOf(kind, version);
        return await send(`/${kind.group ? 'apis' : 'api'}/${apiVersion}/${tail}`, apiVersion);
      } catch (error) {
        // The CRD of an optional kind may have been deleted since discovery was last asked.
        if (kind.optional && hasStatus(error, 403)) await this.#discover(kind, signal);
        const unnamed = hasStatus(error, 404) && ![ref.name, namespace].some((name) => name && isNotFound(error, name));
        if (!unnamed && !(error instanceof UnconfirmedNotFoundError)) throw error;
        if (attempt === DISCOVERY_LAG.attempts) throw unnamed ? new UnconfirmedNotFoundError(kindId(kind)) : error;
        if (attempt > 1) await sleep(DISCOVERY_LAG.delay, undefined, { signal });
      }
    }
  }

  #knownVersion(kind: Kind): string | undefined {
    if (kind.versions.length === 1 && !kind.optional) return kind.versions[0];
    const known = this.#versions.get(kind);
    return known && Date.now() < known.until ? known.version : undefined;
  }

  async #discover(kind: Kind, signal: AbortSignal | undefined): Promise<string> {
    this.#versions.delete(kind);
    const version = await servedVersion(this.connection, kind, signal);
    this.#versions.set(kind, { version, until: Date.now() + DISCOVERY_TTL });
    return version;
  }
}

export function isKindAbsent(error: unknown): boolean {
  return error instanceof NotInstalledError && !error.mayHaveObjects;
}
