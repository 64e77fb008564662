/**
 * Records what one pass read and wrote, and computes the revision that the pass has handled. The signalled revision is
 * not enough: if a new child is deleted before the dispatcher sees it, the revision returns to the signalled one.
 *
 * Guarantees: if two reads disagree, or the effect of a write is unknown, the revision matches no signalled one.
 * Assumes: it is told of every read and write, and a write succeeds only if its object is unchanged since the read.
 */
import type { ControllerConfig } from '../../resources/controller-config.ts';
import { kindId, type Kind } from '../../resources/kind.ts';
import { isOlderVersion, keyOf, type ParsedObject, type Ref, type Resource } from '../../resources/object.ts';
import type { Controller, Follow } from '../api/controller.ts';
import type { ObservedObject } from './protocol.ts';
import * as revision from './revision.ts';

interface FollowedReads {
  follow: Follow;
  target: revision.Target | undefined;
  /** Digests by UID. Absent until the pass has read this target. */
  seen?: Map<string, string>;
  inconsistent?: boolean;
  /** Whether the pass has written to an object at this target. */
  written?: boolean;
}

export class ReadSet {
  /** The pass's own object, as last read or written. */
  own: ParsedObject;
  /** When the pass last read its own object. The deadlines of writes count from this time. */
  readAt: number;
  readonly #controller: Controller;
  readonly #config: ControllerConfig;
  readonly #followed: FollowedReads[];
  #inconsistent = false;

  constructor(controller: Controller, config: ControllerConfig, own: ParsedObject, readAt: number) {
    this.#controller = controller;
    this.#config = config;
    this.own = own;
    this.readAt = readAt;
    this.#followed = (controller.follows ?? []).map((follow) => ({ follow, target: this.#targetOf(follow) }));
  }

  isOwn(kind: Kind, ref: Ref): boolean {
    return kindId(kind) === kindId(this.#controller.kind) && keyOf(ref) === keyOf(this.own.object.metadata);
  }

  recordGet(kind: Kind, ref: Ref, parsed: ParsedObject | undefined, readAt: number): void {
    if (this.isOwn(kind, ref)) {
      const same = parsed?.object.metadata.uid === this.own.object.metadata.uid;
      this.#inconsistent ||= !parsed || this.#ownPart(parsed) !== this.#ownPart(this.own);
      if (parsed && same) [this.own, this.readAt] = [parsed, readAt];
    }
    for (const reads of this.#readsOf(kind)) {
      if (this.#followsByName(reads) && reads.target === keyOf(ref)) observe(reads, parsed ? [parsed] : []);
    }
  }

  recordList(kind: Kind, namespace: string | undefined, labels: Record<string, string>, items: ParsedObject[]): void {
    for (const reads of this.#readsOf(kind)) {
      const name = reads.follow.label && Object.keys(labels).length === 1 && labels[reads.follow.label];
      if (name && reads.target === keyOf({ namespace, name })) observe(reads, items);
    }
  }

  /** Writes have preconditions, so `result` differs from `base` only by what the pass itself did. */
  recordWrite(kind: Kind, base: Resource | undefined, result: ParsedObject): void {
    if (this.isOwn(kind, result.object.metadata)) {
      this.#inconsistent ||= base?.metadata.resourceVersion !== this.own.object.metadata.resourceVersion;
      this.own = result;
    }
    const { uid, resourceVersion } = result.object.metadata;
    const changed = resourceVersion !== base?.metadata.resourceVersion;
    for (const reads of this.#readsOf(kind)) {
      reads.written ||= changed && (this.#isAtTarget(reads, result.object) || (base && this.#isAtTarget(reads, base)));
      if (this.#isAtTarget(reads, result.object)) reads.seen?.set(uid, revision.relatedDigest(reads.follow, result));
      else reads.seen?.delete(uid);
    }
  }

  /** The object may be gone, or waiting for a finalizer. The dispatcher sees which, and its signal starts a pass. */
  recordDelete(kind: Kind, object: Resource): void {
    const { uid } = object.metadata;
    for (const reads of this.#readsOf(kind)) {
      reads.written ||= this.#isAtTarget(reads, object);
      if (reads.seen?.has(uid)) reads.seen.set(uid, revision.UNKNOWN_PART);
    }
  }

  /** Whether the object's desired state has changed since the pass read it. */
  isEdited({ resourceVersion, intent }: ObservedObject): boolean {
    if (intent === undefined || !isOlderVersion(this.own.object.metadata.resourceVersion, resourceVersion))
      return false;
    return intent !== this.#intent();
  }

  /** Whether an object has changed that the pass follows by name, and has read but not written. */
  isInputChanged(observed: ObservedObject): boolean {
    if (observed.intent === undefined || observed.intent !== this.#intent()) return false;
    const parts = revision.splitRevision(observed.revision).slice(1);
    return this.#followed.some(
      (reads, index) =>
        this.#followsByName(reads) &&
        reads.seen &&
        !reads.written &&
        revision.followedPart(reads.seen.values()) !== parts[index],
    );
  }

  /**
   * Returns the handled revision. `inconsistent` means that two reads disagreed, so another pass must follow.
   * @param signalled Supplies the parts that the pass did not read. Whatever it read in other ways was at least as new.
   */
  close(signalled: string | undefined): { revision: string; inconsistent: boolean } {
    const fallback = revision.splitRevision(signalled).slice(1);
    let inconsistent = this.#inconsistent;
    const followed = this.#followed.map((reads, index) => {
      const target = this.#targetOf(reads.follow);
      if (target === undefined) return revision.followedPart();
      if (target !== reads.target) return revision.UNKNOWN_PART;
      inconsistent ||= reads.inconsistent ?? false;
      if (reads.seen) return revision.followedPart(reads.seen.values());
      // The signalled part predates the write, and would match again if the write were undone.
      return reads.written ? revision.UNKNOWN_PART : (fallback[index] ?? revision.UNKNOWN_PART);
    });
    return {
      revision: revision.joinRevision([inconsistent ? revision.UNKNOWN_PART : this.#ownPart(this.own), ...followed]),
      inconsistent,
    };
  }

  #readsOf(kind: Kind): FollowedReads[] {
    return this.#followed.filter((reads) => reads.target !== undefined && kindId(reads.follow.kind) === kindId(kind));
  }

  /** This runs in a signal handler, where a controller's error would leave the workflow stuck. `close` throws it. */
  #intent(): string | undefined {
    try {
      return revision.desiredStateHash(this.#controller, this.own);
    } catch {
      return undefined;
    }
  }

  #followsByName({ follow }: FollowedReads): boolean {
    return revision.followsByName(this.#controller, follow);
  }

  #isAtTarget({ follow, target }: FollowedReads, object: Resource): boolean {
    return revision.targetOfRelated(this.#controller, follow, object) === target;
  }

  #targetOf(follow: Follow): revision.Target | undefined {
    return revision.targetOf(follow, this.#config, this.own);
  }

  #ownPart(parsed: ParsedObject): string {
    return revision.ownPart(this.#controller, this.#config, parsed);
  }
}

function observe(reads: FollowedReads, items: readonly ParsedObject[]): void {
  const seen = new Map(items.map((item) => [item.object.metadata.uid, revision.relatedDigest(reads.follow, item)]));
  if (reads.seen && revision.followedPart(reads.seen.values()) !== revision.followedPart(seen.values()))
    reads.inconsistent = true;
  reads.seen = seen;
}
