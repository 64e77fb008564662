import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../resources/duration.ts';
import { createMergePatch } from '../../resources/json.ts';
import type { Kind } from '../../resources/kind.ts';
import type { Ref, Resource } from '../../resources/object.ts';
import type { Call } from '../call.ts';
import { userOf } from '../kubernetes/access.ts';
import { ApiError, hasStatus, isNotFound } from '../kubernetes/api-error.ts';
import type { KubernetesClient, PatchOptions } from '../kubernetes/client.ts';
import { groupVersions, UnconfirmedNotFoundError, type ApiResource } from '../kubernetes/discovery.ts';
import { kindOf } from '../kubernetes/kinds.ts';
import { dropsField, readSchemas, type Schemas } from '../kubernetes/openapi.ts';
import { groupOf, identityOf, isBuiltIn, manifestName, type Manifest } from './manifest.ts';
import { merge } from './merge.ts';

export type LiveObject = Resource<Record<string, unknown>> & { metadata: { creationTimestamp: string } };
type Identity = Pick<Manifest, 'apiVersion' | 'kind' | 'metadata'>;

const ESTABLISH_TIMEOUT = 30 * SECOND;

/**
 * Reads and writes the objects that manifests describe. Their kinds are not known in advance, so it looks each one up
 * in discovery. An instance serves one call of an activity, and checks that call's deadline before every write.
 */
export class LiveObjects {
  /** The default for a namespaced object that names none. */
  readonly namespace: string;
  readonly #api: KubernetesClient;
  readonly #writer: KubernetesClient;
  readonly #call: Call;
  readonly #served = new Map<string, ApiResource[]>();
  readonly #schemas = new Map<string, Schemas>();

  /** @param account The ServiceAccount to write as. Reads and dry runs are always sent as this process. */
  constructor(api: KubernetesClient, namespace: string, call: Call, account?: Ref) {
    this.#writer = account ? api.impersonating(userOf(account)) : api;
    this.#api = api;
    this.namespace = namespace;
    this.#call = call;
  }

  async serves(object: Identity): Promise<boolean> {
    return (await this.#resourceOf(object)) !== undefined;
  }

  /** Returns the object's own API version if that is served, or else another one in which its kind is served. */
  async servedVersion(object: Identity): Promise<string | undefined> {
    if (await this.serves(object)) return object.apiVersion;
    const group = groupOf(object);
    for (const version of await groupVersions(this.#api.connection, group, this.#call.signal)) {
      const apiVersion = group ? `${group}/${version}` : version;
      if (await this.serves({ ...object, apiVersion })) return apiVersion;
    }
    return undefined;
  }

  /** Returns a key for the object. It ignores the namespace that a manifest may give to a cluster-scoped one. */
  async identityOf(object: Identity): Promise<string> {
    const apiVersion = await this.servedVersion(object);
    const isClusterScoped = apiVersion && !(await this.#resourceOf({ ...object, apiVersion }))?.namespaced;
    return identityOf(
      isClusterScoped ? { ...object, metadata: { name: object.metadata.name } } : object,
      this.namespace,
    );
  }

  /** Waits until a new CRD shows in discovery, which is where Helm looks for it. */
  async awaitKind(object: Identity): Promise<void> {
    const deadline = Date.now() + ESTABLISH_TIMEOUT;
    const notYet = (error: unknown) => (error instanceof UnconfirmedNotFoundError ? false : Promise.reject(error));
    while (!(await this.serves(object).catch(notYet))) {
      if (Date.now() > deadline) throw new Error(unknownKind(object));
      await sleep(100, undefined, { signal: this.#call.signal });
      this.forgetKinds();
    }
  }

  /** Call this if a CRD may have changed. */
  forgetKinds(): void {
    this.#served.clear();
  }

  /** Whether the API server drops this field of the object as unknown. Returns undefined if it has no schema for it. */
  async dropsField(object: Identity, fields: readonly string[]): Promise<boolean | undefined> {
    const { apiVersion, kind } = object;
    const schemas =
      this.#schemas.get(apiVersion) ?? (await readSchemas(this.#api.connection, apiVersion, this.#call.signal));
    this.#schemas.set(apiVersion, schemas);
    return dropsField(schemas, { apiVersion, kind, isBuiltIn: isBuiltIn(object) }, fields);
  }

  /** Reads the object in its `servedVersion`. Returns undefined if there is no such object, or no such kind. */
  async get(object: Identity): Promise<LiveObject | undefined> {
    const apiVersion = await this.servedVersion(object);
    if (!apiVersion) return undefined;
    const [kind, ref] = await this.locate({ ...object, apiVersion });
    return (await this.#api.get(kind, ref, this.#call.signal)) as LiveObject | undefined;
  }

  async create(manifest: Manifest): Promise<void> {
    const [kind, ref] = await this.locate(manifest);
    const draft = { ...manifest, metadata: { ...manifest.metadata, ...ref } };
    await this.#write(manifest, (signal) => this.#writer.create(kind, draft, signal));
  }

  /** Sends a merge patch, which the API server rejects if the object has changed since it was read. */
  async patch(live: LiveObject, patch: Record<string, unknown>, options: PatchOptions = {}): Promise<LiveObject> {
    const [kind, ref] = await this.locate(live);
    const { uid, resourceVersion } = live.metadata;
    const body = { ...patch, metadata: { ...(patch.metadata as object), uid, resourceVersion } };
    return (await this.#write(live, (signal) =>
      (options.dryRun ? this.#api : this.#writer).patch(kind, ref, body, { ...options, signal }),
    )) as LiveObject;
  }

  /** Merges a manifest into its object, and returns the result. It sends nothing if the merge changes nothing. */
  async update(live: LiveObject, manifest: Manifest, previous: readonly Manifest[], options: PatchOptions = {}) {
    const send = async (forced: boolean) => {
      const patch = createMergePatch<Manifest>(live, merge(live, manifest, previous, forced));
      return Object.keys(patch).length > 0 ? this.patch(live, patch, options) : live;
    };
    // An item whose key was edited, such as a port's number, looks like an addition and may clash with the original.
    return send(false).catch((error: unknown) => (hasStatus(error, 422) ? send(true) : Promise.reject(error)));
  }

  /** Creates the object if `live` is undefined, and otherwise updates it. */
  async put(live: LiveObject | undefined, manifest: Manifest, previous: readonly Manifest[]): Promise<void> {
    await (live ? this.update(live, manifest, previous) : this.create(manifest));
  }

  async delete(live: LiveObject): Promise<void> {
    const [kind, ref] = await this.locate(live);
    const options = { preconditions: { uid: live.metadata.uid }, propagationPolicy: 'Background' };
    await this.#write(live, (signal) => this.#writer.delete(kind, ref, options, signal)).catch((error: unknown) => {
      if (!isNotFound(error, ref.name)) throw error;
    });
  }

  /** Returns the API server's answer to a dry run of creating the object, or undefined if it would accept that. */
  refusalToCreate(manifest: Manifest): Promise<ApiError | undefined> {
    return this.#dryRun('POST', manifest, 'Ignore', {});
  }

  /**
   * Returns why the API server cannot decode the manifest strictly, or undefined if it can. The request is an update
   * with a UID that no object has, which fails right after decoding and so never reaches a webhook.
   */
  async decodingError(manifest: Manifest): Promise<string | undefined> {
    const error = await this.#dryRun('PUT', manifest, 'Strict', { uid: 'none' });
    return hasStatus(error, 400) ? / cannot be handled as a \S+: (.*)/s.exec(error.message)?.[1] : undefined;
  }

  async #dryRun(method: 'POST' | 'PUT', manifest: Manifest, validation: 'Strict' | 'Ignore', metadata: object) {
    const [kind, ref] = await this.locate(manifest);
    const draft = { ...manifest, metadata: { ...manifest.metadata, ...ref, ...metadata } };
    return this.#api.dryRun(kind, method, draft, validation, this.#call.signal).then(
      () => undefined,
      (error: unknown) => (error instanceof ApiError ? error : Promise.reject(error)),
    );
  }

  async #write<T>(object: Identity, send: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.#call.checkDeadline();
    try {
      return await send(this.#call.writeSignal);
    } catch (error) {
      if (error instanceof ApiError) nameObjectIn(error, object);
      throw error;
    }
  }

  /** Throws if the cluster does not serve the object's kind. */
  async locate(object: Identity): Promise<[Kind, Ref]> {
    const resource = await this.#resourceOf(object);
    if (!resource) throw new Error(unknownKind(object));
    const { name, namespace } = object.metadata;
    const ref = resource.namespaced ? { name, namespace: namespace || this.namespace } : { name };
    return [kindOf(object.apiVersion, resource), ref];
  }

  async #resourceOf({ apiVersion, kind }: Identity): Promise<ApiResource | undefined> {
    const resources = this.#served.get(apiVersion) ?? (await this.#api.resourcesIn(apiVersion, this.#call.signal));
    this.#served.set(apiVersion, resources);
    return resources.find((resource) => resource.kind === kind && !resource.name.includes('/'));
  }
}

/** A failed validation names its object, but a webhook's denial or a value of the wrong type does not. */
export function nameObjectIn(error: Error, object: Identity): void {
  if (!error.message.includes(`"${object.metadata.name}" is `)) {
    error.message = `${manifestName(object)}: ${error.message}`;
  }
}

/** `servedVersion` is another API version in which the cluster does serve the kind. */
export function unknownKind(object: Identity, servedVersion?: string): string {
  const remedy = servedVersion ? `it serves that kind in ${servedVersion}` : 'install its CRD';
  return `the cluster has no kind ${object.kind} in ${object.apiVersion}, which ${manifestName(object)} needs; ${remedy}`;
}
