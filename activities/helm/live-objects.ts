import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../resources/duration.ts';
import type { Kind } from '../../resources/kind.ts';
import type { Ref, Resource } from '../../resources/object.ts';
import type { Call } from '../call.ts';
import { hasStatus, isNotFound } from '../kubernetes/api-error.ts';
import type { KubernetesClient, PatchOptions } from '../kubernetes/client.ts';
import { UnconfirmedNotFoundError, type ApiResource } from '../kubernetes/discovery.ts';
import { kindOf } from '../kubernetes/kinds.ts';
import { isBuiltIn } from './drift.ts';
import { manifestName, type Manifest } from './manifest.ts';

export type LiveObject = Resource<Record<string, unknown>> & { metadata: { creationTimestamp: string } };
type Identity = Pick<Manifest, 'apiVersion' | 'kind' | 'metadata'>;

const ESTABLISH_TIMEOUT = 30 * SECOND;

/**
 * Reads and writes the objects that manifests describe. Their kinds are not known in advance, so it looks each one up
 * in discovery. An instance serves one call of an activity, and checks that call's deadline before every write.
 */
export class LiveObjects {
  readonly #api: KubernetesClient;
  readonly #namespace: string;
  readonly #call: Call;
  readonly #served = new Map<string, ApiResource[]>();

  /** @param namespace The default for a namespaced object that names none. */
  constructor(api: KubernetesClient, namespace: string, call: Call) {
    this.#api = api;
    this.#namespace = namespace;
    this.#call = call;
  }

  async serves(object: Identity): Promise<boolean> {
    return (await this.#resourceOf(object)) !== undefined;
  }

  /** Waits until a new CRD shows in discovery, which is where Helm looks for it. */
  async awaitKind(object: Identity): Promise<void> {
    const deadline = Date.now() + ESTABLISH_TIMEOUT;
    const notYet = (error: unknown) => (error instanceof UnconfirmedNotFoundError ? false : Promise.reject(error));
    while (!(await this.serves(object).catch(notYet))) {
      if (Date.now() > deadline) throw new Error(unknownKind(object));
      await sleep(100, undefined, { signal: this.#call.signal });
      this.#served.delete(object.apiVersion);
    }
  }

  /** Returns undefined if there is no such object, or no such kind. */
  async get(object: Identity): Promise<LiveObject | undefined> {
    if (!(await this.serves(object))) return undefined;
    return (await this.#api.get(...(await this.#locate(object)), this.#call.signal)) as LiveObject | undefined;
  }

  async create(manifest: Manifest): Promise<void> {
    const [kind, ref] = await this.#locate(manifest);
    this.#call.checkDeadline();
    await this.#api.create(kind, { ...manifest, metadata: { ...manifest.metadata, ...ref } }, this.#call.writeSignal);
  }

  /** Sends a merge patch, which the API server rejects if the object has changed since it was read. */
  async patch(live: LiveObject, patch: Record<string, unknown>, options: PatchOptions = {}): Promise<LiveObject> {
    const [kind, ref] = await this.#locate(live);
    const { uid, resourceVersion } = live.metadata;
    const body = { ...patch, metadata: { ...(patch.metadata as object), uid, resourceVersion } };
    this.#call.checkDeadline();
    return (await this.#api.patch(kind, ref, body, { ...options, signal: this.#call.writeSignal })) as LiveObject;
  }

  /** Like `patch`, but for a built-in kind it keeps the items that others have added to a list. */
  async restore(live: LiveObject, patch: Record<string, unknown>, { dryRun = false } = {}): Promise<LiveObject> {
    try {
      if (isBuiltIn(live)) return await this.patch(live, patch, { strategic: true, dryRun });
    } catch (error) {
      // If an item's merge key was edited, such as a port number, the merge contains the item twice and is rejected.
      if (!hasStatus(error, 415) && !hasStatus(error, 422)) throw error;
    }
    return this.patch(live, patch, { dryRun });
  }

  async delete(live: LiveObject): Promise<void> {
    const [kind, ref] = await this.#locate(live);
    const options = { preconditions: { uid: live.metadata.uid }, propagationPolicy: 'Background' };
    this.#call.checkDeadline();
    await this.#api.delete(kind, ref, options, this.#call.writeSignal).catch((error: unknown) => {
      if (!isNotFound(error, ref.name)) throw error;
    });
  }

  async #locate(object: Identity): Promise<[Kind, Ref]> {
    const resource = await this.#resourceOf(object);
    if (!resource) throw new Error(unknownKind(object));
    const { name, namespace } = object.metadata;
    const ref = resource.namespaced ? { name, namespace: namespace || this.#namespace } : { name };
    return [kindOf(object.apiVersion, resource), ref];
  }

  async #resourceOf({ apiVersion, kind }: Identity): Promise<ApiResource | undefined> {
    const resources = this.#served.get(apiVersion) ?? (await this.#api.resourcesIn(apiVersion, this.#call.signal));
    this.#served.set(apiVersion, resources);
    return resources.find((resource) => resource.kind === kind && !resource.name.includes('/'));
  }
}

export function unknownKind(object: Identity): string {
  return `the cluster has no kind ${object.kind} in ${object.apiVersion}, which ${manifestName(object)} needs; install its CRD`;
}
