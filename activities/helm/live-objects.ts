import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../resources/duration.ts';
import type { Resource } from '../../resources/object.ts';
import type { Call } from '../call.ts';
import { hasStatus, isNotFound } from '../kubernetes/api-error.ts';
import type { Connection, Request } from '../kubernetes/connection.ts';
import { resourcesIn, UnconfirmedNotFoundError, type ApiResource } from '../kubernetes/discovery.ts';
import { isBuiltIn } from './drift.ts';
import { groupOf, manifestName, type Manifest } from './manifest.ts';

export type LiveObject = Resource<Record<string, unknown>> & { metadata: { creationTimestamp: string } };
type Identity = Pick<Manifest, 'apiVersion' | 'kind' | 'metadata'>;

const ESTABLISH_TIMEOUT = 30 * SECOND;

/** Objects of any kind, found through discovery. One serves one call of an activity, and obeys its deadline. */
export class LiveObjects {
  readonly #connection: Connection;
  readonly #namespace: string;
  readonly #call: Call;
  readonly #served = new Map<string, ApiResource[]>();

  /** @param namespace For those that need one and name none. */
  constructor(connection: Connection, namespace: string, call: Call) {
    this.#connection = connection;
    this.#namespace = namespace;
    this.#call = call;
  }

  async serves(object: Identity): Promise<boolean> {
    return (await this.#collectionOf(object)) !== undefined;
  }

  /** A new CRD takes a moment to show in discovery, which is where Helm looks. */
  async awaitKind(object: Identity): Promise<void> {
    const deadline = Date.now() + ESTABLISH_TIMEOUT;
    const notYet = (error: unknown) => (error instanceof UnconfirmedNotFoundError ? false : Promise.reject(error));
    while (!(await this.serves(object).catch(notYet))) {
      if (Date.now() > deadline) throw new Error(unknownKind(object));
      await sleep(100, undefined, { signal: this.#call.signal });
      this.#served.delete(object.apiVersion);
    }
  }

  /** Undefined if there is no such object, or no such kind. */
  async get(object: Identity): Promise<LiveObject | undefined> {
    if (!(await this.serves(object))) return undefined;
    const path = await this.#pathOf(object);
    return this.#connection.json<LiveObject>({ path, signal: this.#call.signal }).catch(ifNotFound(object));
  }

  async create(manifest: Manifest): Promise<LiveObject> {
    const path = (await this.#pathOf(manifest)).replace(/\/[^/]+$/, '');
    return this.#write({ method: 'POST', path, body: manifest });
  }

  /** A merge patch, which is refused unless the object is still as it was read. */
  patch(live: LiveObject, patch: Record<string, unknown>): Promise<LiveObject> {
    return this.#patch(live, patch, 'merge', false);
  }

  /** Like `patch`, but it leaves what others have added to a list, where the kind can. */
  async restore(live: LiveObject, patch: Record<string, unknown>, { dryRun = false } = {}): Promise<LiveObject> {
    try {
      if (isBuiltIn(live)) return await this.#patch(live, patch, 'strategic-merge', dryRun);
    } catch (error) {
      // An item whose key was edited, such as a port's number, would be there twice.
      if (!hasStatus(error, 415) && !hasStatus(error, 422)) throw error;
    }
    return this.#patch(live, patch, 'merge', dryRun);
  }

  async delete(live: LiveObject): Promise<void> {
    const body = { preconditions: { uid: live.metadata.uid }, propagationPolicy: 'Background' };
    await this.#write({ method: 'DELETE', path: await this.#pathOf(live), body }).catch(ifNotFound(live));
  }

  async #patch(live: LiveObject, patch: Record<string, unknown>, type: string, dryRun: boolean): Promise<LiveObject> {
    const { uid, resourceVersion } = live.metadata;
    return this.#write({
      method: 'PATCH',
      path: await this.#pathOf(live),
      query: { dryRun: dryRun ? 'All' : undefined },
      contentType: `application/${type}-patch+json`,
      body: { ...patch, metadata: { ...(patch.metadata as object), uid, resourceVersion } },
    });
  }

  #write(request: Request): Promise<LiveObject> {
    this.#call.checkDeadline();
    const query = { ...request.query, fieldManager: 'steward' };
    return this.#connection.json({ ...request, query, signal: this.#call.writeSignal });
  }

  async #pathOf(object: Identity): Promise<string> {
    const collection = await this.#collectionOf(object);
    if (!collection) throw new Error(unknownKind(object));
    return `${collection}/${encodeURIComponent(object.metadata.name)}`;
  }

  async #collectionOf({ apiVersion, kind, metadata }: Identity): Promise<string | undefined> {
    const root = `/${groupOf({ apiVersion }) ? 'apis' : 'api'}/${apiVersion}`;
    const all = this.#served.get(apiVersion) ?? (await resourcesIn(this.#connection, apiVersion, this.#call.signal));
    this.#served.set(apiVersion, all);
    const served = all.find((one) => one.kind === kind && !one.name.includes('/'));
    const scope = served?.namespaced ? `/namespaces/${encodeURIComponent(metadata.namespace || this.#namespace)}` : '';
    return served && `${root}${scope}/${served.name}`;
  }
}

export function unknownKind(object: Identity): string {
  return `the cluster has no kind ${object.kind} in ${object.apiVersion}, which ${manifestName(object)} needs; install its CRD`;
}

function ifNotFound({ metadata }: Identity): (error: unknown) => undefined {
  return (error) => {
    if (!isNotFound(error, metadata.name)) throw error;
  };
}
