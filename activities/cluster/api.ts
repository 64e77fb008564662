import { MINUTE } from '../../resources/duration.ts';
import { apiVersionOf, kindId, type Kind } from '../../resources/kind.ts';
import type { Draft, Ref, Resource } from '../../resources/object.ts';
import { hasStatus, type Connection, type Request } from './connection.ts';
import { lines } from './lines.ts';

/** An object as the API server has it, every field included. */
export type RawObject = Resource<Record<string, unknown>>;

export interface Selection {
  /** Default: all namespaces. */
  namespace?: string | undefined;
  labelSelector?: string | undefined;
}

export interface Page {
  items: RawObject[];
  metadata: { resourceVersion: string; continue?: string };
}

export type WatchEvent =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: RawObject }
  | { type: 'ERROR'; object: { code: number; message: string } };

export interface PatchOptions {
  subresource?: 'status' | undefined;
  /** Merges lists by their key, such as containers by name. Only built-in kinds can. */
  strategic?: boolean | undefined;
  signal?: AbortSignal;
}

export class NotInstalledError extends Error {
  override readonly name = 'NotInstalledError';

  constructor(kind: Kind) {
    super(`the CRD ${kindId(kind)} is not installed`);
  }
}

interface ApiGroup {
  versions: { version: string }[];
  preferredVersion?: { version: string };
}

const PAGE_SIZE = 500;
const DISCOVERY_TTL = MINUTE;
const fieldManager = 'steward';

/** The Kubernetes API on plain JSON. The library's typed models would drop every field that they do not know. */
export class ClusterApi {
  readonly connection: Connection;
  readonly #versions = new Map<Kind, { version: string; until: number }>();

  constructor(connection: Connection) {
    this.connection = connection;
  }

  /** Undefined if there is no such object, or no such kind. */
  async get(kind: Kind, ref: Ref, signal?: AbortSignal): Promise<RawObject | undefined> {
    // No object can have these names, and in a URL they would mean something else.
    if (/^\.{0,2}$|[/%]/.test(ref.name)) return undefined;
    try {
      return await this.#call(kind, ref, (path) => this.connection.json<RawObject>({ path, signal }));
    } catch (error) {
      if (hasStatus(error, 404) || error instanceof NotInstalledError) return undefined;
      throw error;
    }
  }

  /** Empty if there is no such kind. */
  async list(kind: Kind, selection: Selection = {}, signal?: AbortSignal): Promise<RawObject[]> {
    const items: RawObject[] = [];
    try {
      for await (const page of this.pages(kind, selection, signal)) items.push(...page.items);
    } catch (error) {
      if (!(error instanceof NotInstalledError)) throw error;
    }
    return items;
  }

  async *pages(kind: Kind, { namespace, labelSelector }: Selection, signal?: AbortSignal): AsyncGenerator<Page> {
    let next: string | undefined;
    do {
      const query = { labelSelector, limit: PAGE_SIZE, continue: next };
      const page = await this.#call(kind, { namespace }, (path) => this.connection.json<Page>({ path, query, signal }));
      yield page;
      next = page.metadata.continue;
    } while (next);
  }

  /** Like `get`, for a caller that only has the right to list. */
  async getByListing(kind: Kind, ref: Ref, signal?: AbortSignal): Promise<RawObject | undefined> {
    return (await this.#firstItem(kind, ref, signal)).items[0];
  }

  /** Where the kind's history stands now, and that of one object. It needs only the right to list. */
  async versionsOf(kind: Kind, ref: Partial<Ref>, signal?: AbortSignal) {
    const page = await this.#firstItem(kind, ref, signal);
    return { kind: page.metadata.resourceVersion, object: page.items[0]?.metadata.resourceVersion };
  }

  /** Resolves once the API server has accepted the watch. The events end when it closes it. */
  async watch(
    kind: Kind,
    { namespace, labelSelector }: Selection,
    { signal, ...range }: { resourceVersion: string; timeoutSeconds: number; signal: AbortSignal },
  ): Promise<AsyncIterable<WatchEvent>> {
    const query = { watch: true, allowWatchBookmarks: true, labelSelector, ...range };
    const body = await this.#call(kind, { namespace }, (path) =>
      this.connection.stream({ path, query, signal, longLived: true }),
    );
    return (async function* () {
      for await (const line of lines(body)) yield JSON.parse(line) as WatchEvent;
    })();
  }

  create<T extends Draft>(kind: Kind, draft: T, signal?: AbortSignal): Promise<RawObject> {
    return this.#call(kind, { namespace: draft.metadata.namespace }, (path, apiVersion) =>
      this.#write({ method: 'POST', path, body: { ...draft, apiVersion, kind: kind.kind }, signal }),
    );
  }

  patch(kind: Kind, ref: Ref, body: object, { subresource, strategic, signal }: PatchOptions = {}): Promise<RawObject> {
    const contentType = `application/${strategic ? 'strategic-merge' : 'merge'}-patch+json`;
    return this.#call(kind, ref, (path) =>
      this.#write({ method: 'PATCH', path: subresource ? `${path}/${subresource}` : path, body, contentType, signal }),
    );
  }

  async delete(kind: Kind, ref: Ref, options: object = {}, signal?: AbortSignal): Promise<void> {
    await this.#call(kind, ref, (path) => this.connection.json({ method: 'DELETE', path, body: options, signal }));
  }

  #firstItem(kind: Kind, { namespace, name }: Partial<Ref>, signal?: AbortSignal): Promise<Page> {
    const query = { limit: 1, fieldSelector: name && `metadata.name=${name.replaceAll(/[\\,=]/g, '\\$&')}` };
    return this.#call(kind, { namespace }, (path) => this.connection.json<Page>({ path, query, signal }));
  }

  #write(request: Request): Promise<RawObject> {
    return this.connection.json({ ...request, query: { fieldManager } });
  }

  async #call<T>(kind: Kind, ref: Partial<Ref>, send: (path: string, apiVersion: string) => Promise<T>): Promise<T> {
    const discovered = this.#versions.has(kind);
    try {
      const apiVersion = apiVersionOf(kind, await this.#versionOf(kind));
      const scope = kind.scope === 'Namespaced' && ref.namespace ? ['namespaces', ref.namespace] : [];
      const tail = [...scope, kind.plural, ...(ref.name ? [ref.name] : [])].map(encodeURIComponent).join('/');
      return await send(`/${kind.group ? 'apis' : 'api'}/${apiVersion}/${tail}`, apiVersion);
    } catch (error) {
      if (!hasStatus(error, 404) || error.named) throw error;
      this.#versions.delete(kind);
      // The version found earlier may have been dropped for another, which is not the same as the objects being gone.
      if (discovered) return this.#call(kind, ref, send);
      throw new NotInstalledError(kind);
    }
  }

  async #versionOf(kind: Kind): Promise<string> {
    if (kind.versions.length === 1) return kind.versions[0];
    const known = this.#versions.get(kind);
    if (known && Date.now() < known.until) return known.version;

    const group = await this.connection.json<ApiGroup>({ path: `/apis/${kind.group}` });
    const served = [group.preferredVersion, ...group.versions].map((entry) => entry?.version ?? '');
    const version = served.find((candidate) => kind.versions.includes(candidate));
    if (!version) throw new Error(`the cluster serves ${kindId(kind)} in none of ${kind.versions.join(', ')}`);
    this.#versions.set(kind, { version, until: Date.now() + DISCOVERY_TTL });
    return version;
  }
}
