/**
 * A Kubernetes client whose objects are in memory.
 *
 * Guarantees: preconditions, finalizers, generations and the status subresource work as on the API server, and a write
 * that changes nothing keeps the resourceVersion. No caller shares an object with the store.
 * Assumes: every kind is installed and has a status subresource, every namespace exists, and every object is valid.
 */
import { randomUUID } from 'node:crypto';
import { ApiError } from '../../../activities/kubernetes/api-error.ts';
import { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import type { Page, PatchOptions, RawObject, Selection } from '../../../activities/kubernetes/client.ts';
import type { Connection } from '../../../activities/kubernetes/connection.ts';
import { applyPatch } from '../../../resources/changes.ts';
import { deepEqual } from '../../../resources/json.ts';
import { apiVersionOf, kindId, kindKey, type Kind } from '../../../resources/kind.ts';
import { isDeleting, keyOf, type Draft, type Metadata, type Ref } from '../../../resources/object.ts';
import { parseSelector } from '../../../resources/selector.ts';
import type { Defaulter } from './defaults.ts';
import { applyFields, releaseChanged } from './field-ownership.ts';
import { viaJson } from './via-json.ts';

type Preconditions = Partial<Pick<Metadata, 'uid' | 'resourceVersion'>>;

/** The client's other methods, such as `watch`, end up here. */
const NO_CONNECTION = new Proxy({} as Connection, {
  get() {
    throw new Error('the cluster of runPass can only get, list, create, patch and delete; test this with startStack');
  },
});

export class MemoryCluster extends KubernetesClient {
  readonly #withDefaults: Defaulter;
  readonly #now: () => number;
  /** By kind, namespace and name. A stored object is never changed, so copies of the cluster can share it. */
  readonly #objects: Map<string, RawObject>;
  #version: number;

  /** @param from The cluster to start as a copy of. */
  constructor(withDefaults: Defaulter, now: () => number, from?: MemoryCluster) {
    super(NO_CONNECTION);
    this.#withDefaults = withDefaults;
    this.#now = now;
    this.#objects = new Map(from && from.#objects);
    // An apply sends the version 1 to say that its object must not exist.
    this.#version = from ? from.#version : 1;
  }

  find(kind: Kind, ref: Ref): RawObject | undefined {
    return viaJson(this.#objects.get(idOf(kind, ref)));
  }

  /** Returns the objects in the order of their namespaces and names. */
  select(kind: Kind, { namespace, labelSelector, fieldSelector }: Selection = {}): RawObject[] {
    if (fieldSelector) throw new Error('the cluster of runPass has no field selectors; test this with startStack');
    const prefix = idOf(kind, { namespace, name: '' });
    const matches = labelSelector ? parseSelector(labelSelector) : () => true;
    return [...this.#objects]
      .filter(([id, { metadata }]) => id.startsWith(prefix) && matches(metadata.labels))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, object]) => viaJson(object));
  }

  /** Creates an object, or merges the fields into it. Unlike a client, a test can set the status and all the metadata. */
  put(kind: Kind, fields: { metadata: Ref }): void {
    const live = this.find(kind, fields.metadata);
    const merged = applyPatch(live ?? this.#blank(kind, fields.metadata), viaJson(fields)) as RawObject;
    this.#store(kind, live, live ? releaseChanged(live, merged) : merged);
  }

  override async get(kind: Kind, ref: Ref): Promise<RawObject | undefined> {
    return this.find(kind, ref);
  }

  override getByListing(kind: Kind, ref: Ref): Promise<RawObject | undefined> {
    return this.get(kind, ref);
  }

  override async *pages(kind: Kind, selection: Selection, _?: AbortSignal, from = '0'): AsyncGenerator<Page> {
    const all = this.select(kind, selection);
    const { pageSize = all.length } = selection;
    let start = Number(from);
    do {
      const items = all.slice(start, (start += pageSize));
      const next = start < all.length ? String(start) : undefined;
      yield { items, metadata: { resourceVersion: String(this.#version), continue: next } };
    } while (start < all.length);
  }

  override async create(kind: Kind, draft: Draft): Promise<RawObject> {
    if (this.find(kind, draft.metadata)) throw refusal(409, kind, draft.metadata, 'already exists');
    const blank = this.#blank(kind, draft.metadata);
    const metadata = { ...draft.metadata, ...blank.metadata };
    return this.#store(kind, undefined, { ...draft, ...blank, metadata, status: undefined });
  }

  override async patch(kind: Kind, ref: Ref, body: { metadata?: Preconditions }, options: PatchOptions = {}) {
    const live = this.#require(kind, ref, body.metadata);
    const patched = applyPatch(live, viaJson(body), options.strategic) as RawObject;
    const changed = options.subresource ? { ...live, status: patched.status } : { ...patched, status: live.status };
    return this.#store(kind, live, releaseChanged(live, changed), options.dryRun);
  }

  override async apply(kind: Kind, draft: Draft, { manager, dryRun }: { manager: string; dryRun?: boolean }) {
    const live =
      this.find(kind, draft.metadata) && this.#require(kind, draft.metadata, draft.metadata as Preconditions);
    return this.#store(kind, live, applyFields(live ?? this.#blank(kind, draft.metadata), draft, manager), dryRun);
  }

  override async delete(kind: Kind, ref: Ref, { preconditions }: { preconditions?: Preconditions } = {}) {
    const live = this.#require(kind, ref, preconditions);
    if (isDeleting(live)) return;
    this.#store(kind, live, { ...live, metadata: { ...live.metadata, deletionTimestamp: this.#timestamp() } });
  }

  #require(kind: Kind, ref: Ref, { uid, resourceVersion }: Preconditions = {}): RawObject {
    const live = this.find(kind, ref);
    if (!live) throw refusal(404, kind, ref, 'not found');
    const { metadata } = live;
    if (
      (uid ?? metadata.uid) === metadata.uid &&
      (resourceVersion ?? metadata.resourceVersion) === metadata.resourceVersion
    )
      return live;
    throw refusal(409, kind, ref, 'has been modified');
  }

  #blank(kind: Kind, { name, namespace }: Ref): RawObject {
    const metadata = { name, namespace, uid: randomUUID(), resourceVersion: '', creationTimestamp: this.#timestamp() };
    return { apiVersion: apiVersionOf(kind, kind.versions.at(-1)), kind: kind.kind, metadata };
  }

  #store(kind: Kind, live: RawObject | undefined, changed: RawObject, dryRun = false): RawObject {
    const object = viaJson(this.#withDefaults(kind, changed));
    const { metadata } = object;
    for (const field of ['finalizers', 'ownerReferences', 'labels', 'annotations'] as const) {
      if (Object.keys(metadata[field] ?? {}).length === 0) delete metadata[field];
    }
    if (kind.scope === 'Cluster') delete metadata.namespace;
    if (live && deepEqual(live, object)) return object;

    if (kind.crd || 'spec' in object) metadata.generation = generationOf(live, object);
    if (dryRun) return object;
    metadata.resourceVersion = String(++this.#version);
    if (isDeleting(object) && !metadata.finalizers) this.#objects.delete(idOf(kind, metadata));
    else this.#objects.set(idOf(kind, metadata), viaJson(object));
    return object;
  }

  #timestamp(): string {
    return new Date(this.#now()).toISOString().replace(/\.\d+/, '');
  }
}

function generationOf(live: RawObject | undefined, object: RawObject): number {
  const desired = (one: RawObject) => ({ ...one, metadata: isDeleting(one), status: undefined });
  if (!live) return object.metadata.generation ?? 1;
  return (live.metadata.generation ?? 1) + (deepEqual(desired(live), desired(object)) ? 0 : 1);
}

function idOf(kind: Kind, { namespace, name }: Ref): string {
  return `${kindKey(kind)}/${keyOf({ name, namespace: kind.scope === 'Namespaced' ? namespace : undefined })}`;
}

function refusal(status: number, kind: Kind, { name }: Ref, what: string): ApiError {
  return new ApiError(status, { message: `${kindId(kind)} "${name}" ${what}`, details: { name } });
}
