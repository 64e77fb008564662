/**
 * Records what one pass saw of the objects that one `follow` finds, and computes that part of the handled revision.
 *
 * Guarantees: the part matches a signalled one only if the pass saw nothing that disagrees with it.
 * Assumes: it is told of every read and write of the followed kind.
 */
import { keyOf, type ParsedObject, type Ref, type Resource } from '../../resources/object.ts';
import type { Controller, Follow } from '../api/controller.ts';
import { listedPart, memberId, membersIn } from './listed-part.ts';
import * as revision from './revision.ts';

export interface FollowedReads {
  readonly follow: Follow;
  readonly targets: revision.Targets;
  /** Two reads of the same object disagreed, and the pass has not deleted it in between. */
  readonly inconsistent: boolean;
  recordGet(ref: Ref, parsed: ParsedObject | undefined): void;
  recordList(namespace: string | undefined, labels: Record<string, string>, items: readonly ParsedObject[]): void;
  /** Writes have preconditions, so `result` differs from `base` only by what the pass itself did. */
  recordWrite(base: Resource | undefined, result: ParsedObject): void;
  /** The object may be gone, or waiting for a finalizer. The dispatcher sees which, and its signal starts a pass. */
  recordDelete(object: Resource): void;
  /** Whether this part disagrees with an object that the pass has read but not written. */
  contradicts(part: string | undefined): boolean;
  /** @param signalled Stands in for what the pass did not read. Whatever it read in other ways was at least as new. */
  close(signalled: string | undefined): string;
}

export function followedReads(controller: Controller, follow: Follow, targets: revision.Targets): FollowedReads {
  return typeof targets === 'object'
    ? new ReadsOfSeveral(controller, follow, targets)
    : new ReadsOfOne(controller, follow, targets);
}

/** The part for a single target is one hash, so the pass has seen either all of it or nothing. */
class ReadsOfOne implements FollowedReads {
  readonly follow: Follow;
  readonly targets: revision.Target | undefined;
  inconsistent = false;
  readonly #controller: Controller;
  /** Digests by UID. Absent until the pass has read the target. */
  #seen: Map<string, string> | undefined;
  #written = false;

  constructor(controller: Controller, follow: Follow, target: revision.Target | undefined) {
    this.#controller = controller;
    this.follow = follow;
    this.targets = target;
  }

  recordGet(ref: Ref, parsed: ParsedObject | undefined): void {
    if (revision.followsByName(this.#controller, this.follow) && this.targets === keyOf(ref))
      this.#observe(parsed ? [parsed] : []);
  }

  recordList(namespace: string | undefined, labels: Record<string, string>, items: readonly ParsedObject[]): void {
    const name = this.follow.label && Object.keys(labels).length === 1 && labels[this.follow.label];
    if (name && this.targets === keyOf({ namespace, name })) this.#observe(items);
  }

  recordWrite(base: Resource | undefined, result: ParsedObject): void {
    const { uid, resourceVersion } = result.object.metadata;
    const changed = resourceVersion !== base?.metadata.resourceVersion;
    this.#written ||= changed && (this.#isAtTarget(result.object) || (base !== undefined && this.#isAtTarget(base)));
    if (this.#isAtTarget(result.object)) this.#seen?.set(uid, revision.relatedDigest(this.follow, result));
    else this.#seen?.delete(uid);
  }

  recordDelete(object: Resource): void {
    const { uid } = object.metadata;
    this.#written ||= this.#isAtTarget(object);
    if (this.#seen?.has(uid)) this.#seen.set(uid, revision.UNKNOWN_PART);
  }

  contradicts(part: string | undefined): boolean {
    return this.#seen !== undefined && !this.#written && revision.followedPart(this.#seen.values()) !== part;
  }

  close(signalled: string | undefined): string {
    if (this.#seen) return revision.followedPart(this.#seen.values());
    // The signalled part predates the write, and would match again if the write were undone.
    return this.#written ? revision.UNKNOWN_PART : (signalled ?? revision.UNKNOWN_PART);
  }

  #observe(items: readonly ParsedObject[]): void {
    const seen = new Map(items.map((item) => [item.object.metadata.uid, revision.relatedDigest(this.follow, item)]));
    const hasDeleted = this.#seen?.values().some((digest) => digest === revision.UNKNOWN_PART);
    if (
      this.#seen &&
      !hasDeleted &&
      revision.followedPart(this.#seen.values()) !== revision.followedPart(seen.values())
    )
      this.inconsistent = true;
    this.#seen = seen;
  }

  #isAtTarget(object: Resource): boolean {
    return revision.targetOfRelated(this.#controller, this.follow, object) === this.targets;
  }
}

/** The part for several targets lists its objects, so what the pass saw of some of them replaces only those. */
class ReadsOfSeveral implements FollowedReads {
  readonly follow: Follow;
  readonly targets: readonly revision.Target[];
  inconsistent = false;
  readonly #controller: Controller;
  readonly #isTarget: ReadonlySet<revision.Target | undefined>;
  /** Digests by member ID. The digest is undefined if the object does not exist, or is not at a target. */
  readonly #seen = new Map<string, string | undefined>();
  readonly #written = new Set<string>();

  constructor(controller: Controller, follow: Follow, targets: readonly revision.Target[]) {
    this.#controller = controller;
    this.follow = follow;
    this.targets = targets;
    this.#isTarget = new Set(targets);
  }

  recordGet(ref: Ref, parsed: ParsedObject | undefined): void {
    const [id, digest] = [memberId(keyOf(ref)), this.#digestOf(parsed)];
    const isKnown = this.#seen.has(id) && this.#seen.get(id) !== revision.UNKNOWN_PART;
    this.inconsistent ||= isKnown && this.#seen.get(id) !== digest;
    this.#seen.set(id, digest);
  }

  recordList(_namespace: unknown, _labels: unknown, items: readonly ParsedObject[]): void {
    for (const item of items) this.recordGet(item.object.metadata, item);
  }

  recordWrite(_base: unknown, result: ParsedObject): void {
    this.#recordOwnChange(result.object, this.#digestOf(result));
  }

  recordDelete(object: Resource): void {
    if (this.#isAtTarget(object)) this.#recordOwnChange(object, revision.UNKNOWN_PART);
  }

  contradicts(part: string | undefined): boolean {
    const members = membersIn(part);
    if (!members) return false;
    return [...this.#seen].some(([id, digest]) => !this.#written.has(id) && members.get(id) !== digest);
  }

  close(signalled: string | undefined): string {
    const members = membersIn(signalled);
    if (!members && this.#written.size === 0) return signalled ?? revision.UNKNOWN_PART;
    const merged = new Map([...(members ?? []), ...this.#seen]);
    return listedPart([...merged].flatMap(([id, digest]) => (digest === undefined ? [] : [[id, digest] as const])));
  }

  #recordOwnChange(object: Resource, digest: string | undefined): void {
    const id = memberId(keyOf(object.metadata));
    if (digest !== this.#seen.get(id)) this.#written.add(id);
    this.#seen.set(id, digest);
  }

  #digestOf(parsed: ParsedObject | undefined): string | undefined {
    return parsed && this.#isAtTarget(parsed.object) ? revision.relatedDigest(this.follow, parsed) : undefined;
  }

  #isAtTarget(object: Resource): boolean {
    return this.#isTarget.has(revision.targetOfRelated(this.#controller, this.follow, object));
  }
}
