import { applyPatch } from '../../resources/changes.ts';
import { createMergePatch, deepEqual, type Patch } from '../../resources/json.ts';
import type { Kind } from '../../resources/kind.ts';
import type { Resource } from '../../resources/object.ts';
import type { Cluster, StatusOf } from '../lifecycle/cluster.ts';

/**
 * Writes the status and the metadata of one object during a pass. It writes only what differs, and it builds each write
 * on the result of the last one, so a controller does not have to pass the latest object around.
 */
export class Patcher<Body extends { status?: object | null | undefined }> {
  /** The object as it was last read or written. Assign to it after you read the object again. */
  object: Resource<Body>;
  readonly #cluster: Cluster;
  readonly #kind: Kind<Body>;

  /** Takes `pass.cluster`, and an object that the pass has read. */
  constructor(cluster: Cluster, kind: Kind<Body>, object: Resource<NoInfer<Body>>) {
    this.#cluster = cluster;
    this.#kind = kind;
    this.object = object;
  }

  /** Makes the status equal to this one. Fields that the kind's schema does not name are left as they are. */
  async setStatus(status: NonNullable<Body['status']>): Promise<void> {
    const current = this.object.status ?? {};
    const patch = createMergePatch(current, status) as Patch<StatusOf<Body>>;
    // A merge patch cannot store null, so a field that should be null is as it should be if it is absent.
    if (deepEqual(applyPatch(current, patch), current)) return;
    this.object = await this.#cluster.patchStatus(this.#kind, this.object, patch);
  }

  /** Sets an annotation, or removes it if the value is undefined. The kind must list it in `annotations`. */
  setAnnotation(name: string, value: string | undefined): Promise<void> {
    return this.#setMetadata('annotations', name, value);
  }

  /** Sets a label, or removes it if the value is undefined. The kind must list it in `labels`. */
  setLabel(name: string, value: string | undefined): Promise<void> {
    return this.#setMetadata('labels', name, value);
  }

  async #setMetadata(field: 'annotations' | 'labels', name: string, value: string | undefined): Promise<void> {
    if (this.object.metadata[field]?.[name] === value) return;
    const patch = { metadata: { [field]: { [name]: value ?? null } } } as Patch<Resource<Body>>;
    this.object = await this.#cluster.patch(this.#kind, this.object, patch);
  }
}
