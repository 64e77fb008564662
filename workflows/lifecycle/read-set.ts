import type { ControllerConfig } from '../../resources/controller-config.ts';
import { kindId, type Kind } from '../../resources/kind.ts';
import { isOlderVersion, keyOf, type ParsedObject, type Ref, type Resource } from '../../resources/object.ts';
import type { Controller, Follow } from '../api/controller.ts';
import type { ObservedObject } from './protocol.ts';
import * as revision from './revision.ts';

/** Stands for a part that the pass cannot vouch for. It equals no real one, so any signal brings another pass. */
const UNKNOWN = '?';

interface FollowedReads {
  follow: Follow;
  target: revision.Target | undefined;
  /** Digests by UID. Absent until the pass has looked. */
  seen?: Map<string, string>;
  inconsistent?: boolean;
  /** The pass has written to an object here. */
  written?: boolean;
}

/**
 * Keeps the revision of the objects as one pass read or wrote them. The signalled revision would not do: a child that
 * the pass creates, and somebody deletes before the dispatcher sees it, brings that very revision back.
 */
export class ReadSet {
  /** The pass's own object, as last read or written. */
  own: ParsedObject;
  /** When it was last read, which is what the deadlines of writes count from. */
  readAt: number;
  readonly #controller: Controller;
  readonly #setup: ControllerConfig;
  readonly #followed: FollowedReads[];
  #inconsistent = false;

  constructor(controller: Controller, setup: ControllerConfig, own: ParsedObject, readAt: number) {
    this.#controller = controller;
    this.#setup = setup;
    this.own = own;
    this.readAt = readAt;
    this.#followed = (controller.follows ?? []).map((follow) => ({ follow, target: this.#targetOf(follow) }));
  }

  isOwn(kind: Kind, ref: Ref): boolean {
    return kindId(kind) === kindId(this.#controller.kind) && keyOf(ref) === keyOf(this.own.object.metadata);
  }

  got(kind: Kind, ref: Ref, reading: ParsedObject | undefined, readAt: number): void {
    if (this.isOwn(kind, ref)) {
      const same = reading?.object.metadata.uid === this.own.object.metadata.uid;
      this.#inconsistent ||= !reading || this.#ownPart(reading) !== this.#ownPart(this.own);
      if (reading && same) [this.own, this.readAt] = [reading, readAt];
    }
    for (const reads of this.#readsOf(kind)) {
      if (this.#isOneObject(reads) && reads.target === keyOf(ref)) observe(reads, reading ? [reading] : []);
    }
  }

  listed(kind: Kind, namespace: string | undefined, labels: Record<string, string>, readings: ParsedObject[]): void {
    for (const reads of this.#readsOf(kind)) {
      const name = reads.follow.label && Object.keys(labels).length === 1 && labels[reads.follow.label];
      if (name && reads.target === keyOf({ namespace, name })) observe(reads, readings);
    }
  }

  /** Writes are guarded, so `result` differs from `base` only by what the pass itself did. */
  wrote(kind: Kind, base: Resource | undefined, result: ParsedObject): void {
    if (this.isOwn(kind, result.object.metadata)) {
      this.#inconsistent ||= base?.metadata.resourceVersion !== this.own.object.metadata.resourceVersion;
      this.own = result;
    }
    const { uid, resourceVersion } = result.object.metadata;
    const changed = resourceVersion !== base?.metadata.resourceVersion;
    for (const reads of this.#readsOf(kind)) {
      reads.written ||= changed && (this.#holds(reads, result.object) || (base && this.#holds(reads, base)));
      if (this.#holds(reads, result.object)) reads.seen?.set(uid, revision.relatedDigest(reads.follow, result));
      else reads.seen?.delete(uid);
    }
  }

  /** It may be gone, or waiting for a finalizer. The dispatcher will see which, and its signal brings a pass. */
  deleted(kind: Kind, object: Resource): void {
    const { uid } = object.metadata;
    for (const reads of this.#readsOf(kind)) {
      reads.written ||= this.#holds(reads, object);
      if (reads.seen?.has(uid)) reads.seen.set(uid, UNKNOWN);
    }
  }

  /** Whether the object has asked for something else since the pass read it. */
  isEdited({ resourceVersion, intent }: ObservedObject): boolean {
    if (intent === undefined || !isOlderVersion(this.own.object.metadata.resourceVersion, resourceVersion))
      return false;
    return intent !== this.#intent();
  }

  /** Whether an object has changed that the pass follows by name, and has read but not written. */
  isInputChanged(sighting: ObservedObject): boolean {
    if (sighting.intent === undefined || sighting.intent !== this.#intent()) return false;
    const parts = revision.splitRevision(sighting.revision).slice(1);
    return this.#followed.some(
      (reads, index) =>
        this.#isOneObject(reads) &&
        reads.seen &&
        !reads.written &&
        revision.followedPart(reads.seen.values()) !== parts[index],
    );
  }

  /**
   * @param signalled Stands in for what the pass did not look at; anything that it read in other ways was newer still.
   * @returns `torn` if two reads disagreed, so that the pass acted on no one state and another must follow.
   */
  close(signalled: string | undefined): { revision: string; inconsistent: boolean } {
    const fallback = revision.splitRevision(signalled).slice(1);
    let inconsistent = this.#inconsistent;
    const followed = this.#followed.map((reads, index) => {
      const target = this.#targetOf(reads.follow);
      if (target === undefined) return revision.followedPart();
      if (target !== reads.target) return UNKNOWN;
      inconsistent ||= reads.inconsistent ?? false;
      if (reads.seen) return revision.followedPart(reads.seen.values());
      // What was signalled comes from before the write, and would come back if somebody undid that.
      return reads.written ? UNKNOWN : (fallback[index] ?? UNKNOWN);
    });
    return {
      revision: revision.joinRevision([inconsistent ? UNKNOWN : this.#ownPart(this.own), ...followed]),
      inconsistent,
    };
  }

  #readsOf(kind: Kind): FollowedReads[] {
    return this.#followed.filter((reads) => reads.target !== undefined && kindId(reads.follow.kind) === kindId(kind));
  }

  /** A signal handler asks for this, where an error in the controller's code would wedge the workflow. `close` reports it. */
  #intent(): string | undefined {
    try {
      return revision.intentOf(this.#controller, this.own);
    } catch {
      return undefined;
    }
  }

  #isOneObject({ follow }: FollowedReads): boolean {
    return revision.isOneObject(this.#controller, follow);
  }

  #holds({ follow, target }: FollowedReads, object: Resource): boolean {
    return revision.placeOf(this.#controller, follow, object) === target;
  }

  #targetOf(follow: Follow): revision.Target | undefined {
    return revision.targetOf(follow, this.#setup, this.own);
  }

  #ownPart(reading: ParsedObject): string {
    return revision.ownPart(this.#controller, this.#setup, reading);
  }
}

function observe(reads: FollowedReads, readings: readonly ParsedObject[]): void {
  const seen = new Map(readings.map((one) => [one.object.metadata.uid, revision.relatedDigest(reads.follow, one)]));
  if (reads.seen && revision.followedPart(reads.seen.values()) !== revision.followedPart(seen.values()))
    reads.inconsistent = true;
  reads.seen = seen;
}
