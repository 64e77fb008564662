/**
 * Records what one pass read and wrote, and computes the revision that the pass has handled. The signalled revision is
 * not enough: if a new child is deleted before the dispatcher sees it, the revision returns to the signalled one.
 *
 * Guarantees: if two reads disagree, or the effect of a write is unknown, the revision matches no signalled one.
 * Assumes: it is told of every read and write, and a write succeeds only if its object is unchanged since the read.
 */
import type { ControllerConfig } from '../../resources/controller-config.ts';
import { deepEqual, hash } from '../../resources/json.ts';
import { kindId, type Kind } from '../../resources/kind.ts';
import { isOlderVersion, keyOf, type ParsedObject, type Ref, type Resource } from '../../resources/object.ts';
import { followsOf, type Controller, type Follow } from '../api/controller.ts';
import { followedReads, type FollowedReads } from './followed-reads.ts';
import type { ObservedObject } from './protocol.ts';
import * as revision from './revision.ts';

export class ReadSet {
  /** The pass's own object, as last read or written. */
  own: ParsedObject;
  /** When the pass last read its own object. The deadlines of writes count from this time. */
  readAt: number;
  readonly #controller: Controller;
  readonly #config: ControllerConfig;
  readonly #followed: FollowedReads[];
  readonly #generations: Record<string, number> = {};
  #inconsistent = false;

  constructor(controller: Controller, config: ControllerConfig, own: ParsedObject, readAt: number) {
    this.#controller = controller;
    this.#config = config;
    this.own = own;
    this.readAt = readAt;
    this.#followed = followsOf(controller).map((follow) => followedReads(controller, follow, this.#targetsOf(follow)));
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
    for (const reads of this.#readsOf(kind)) reads.recordGet(ref, parsed);
    const isInput =
      parsed && this.followsAt(kind, parsed.object).some((one) => revision.followsByName(this.#controller, one));
    const { uid = '', generation } = parsed?.object.metadata ?? {};
    if (isInput && generation !== undefined) this.#generations[uid] = generation;
  }

  recordList(kind: Kind, namespace: string | undefined, labels: Record<string, string>, items: ParsedObject[]): void {
    for (const reads of this.#readsOf(kind)) reads.recordList(namespace, labels, items);
  }

  /** Writes have preconditions, so `result` differs from `base` only by what the pass itself did. */
  recordWrite(kind: Kind, base: Resource | undefined, result: ParsedObject): void {
    if (this.isOwn(kind, result.object.metadata)) {
      this.#inconsistent ||= base?.metadata.resourceVersion !== this.own.object.metadata.resourceVersion;
      this.own = result;
    }
    for (const reads of this.#readsOf(kind)) reads.recordWrite(base, result);
  }

  recordDelete(kind: Kind, object: Resource): void {
    for (const reads of this.#readsOf(kind)) reads.recordDelete(object);
  }

  /** Returns the entries of `follows` and `owns` that find this object. */
  followsAt(kind: Kind, object: Resource): Follow[] {
    const isFound = ({ follow, targets }: FollowedReads) =>
      revision.listOfTargets(targets).includes(revision.targetOfRelated(this.#controller, follow, object) ?? '');
    return this.#readsOf(kind)
      .filter(isFound)
      .map(({ follow }) => follow);
  }

  /** Whether the object's desired state has changed since the pass read it. */
  isEdited({ resourceVersion, intent }: ObservedObject): boolean {
    if (intent === undefined || !isOlderVersion(this.own.object.metadata.resourceVersion, resourceVersion))
      return false;
    return intent !== this.#intent();
  }

  /** Hashes the object's desired state, and what the pass has read of the objects that it follows. */
  inputsDigest(): string {
    return hash([this.#intent(), this.#followed.map((reads) => reads.close(undefined))]);
  }

  /** Returns the generations of the object, and of the objects that it follows by name and has read, by their UIDs. */
  generations(): Record<string, number> {
    const { uid, generation } = this.own.object.metadata;
    // A Deployment gets a new generation even for an annotation, so only a custom resource's says that it was edited.
    const own = this.#controller.kind.crd && generation !== undefined && { [uid]: generation };
    return { ...this.#generations, ...own };
  }

  /** Whether an object has changed that the pass follows by name, and has read but not written. */
  isInputChanged(observed: ObservedObject): boolean {
    if (observed.intent === undefined || observed.intent !== this.#intent()) return false;
    const parts = revision.splitRevision(observed.revision).slice(1);
    return this.#followed.some(
      (reads, index) => revision.followsByName(this.#controller, reads.follow) && reads.contradicts(parts[index]),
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
      const targets = this.#targetsOf(reads.follow);
      if (targets === undefined) return revision.followedPart();
      if (!deepEqual(targets, reads.targets)) return revision.UNKNOWN_PART;
      inconsistent ||= reads.inconsistent;
      return reads.close(fallback[index]);
    });
    return {
      revision: revision.joinRevision([inconsistent ? revision.UNKNOWN_PART : this.#ownPart(this.own), ...followed]),
      inconsistent,
    };
  }

  #readsOf(kind: Kind): FollowedReads[] {
    return this.#followed.filter((reads) => reads.targets !== undefined && kindId(reads.follow.kind) === kindId(kind));
  }

  /** This runs in a signal handler, where a controller's error would leave the workflow stuck. `close` throws it. */
  #intent(): string | undefined {
    try {
      return revision.desiredStateHash(this.#controller, this.own);
    } catch {
      return undefined;
    }
  }

  #targetsOf(follow: Follow): revision.Targets {
    return revision.targetsOf(follow, this.#config, this.own);
  }

  #ownPart(parsed: ParsedObject): string {
    return revision.ownPart(this.#controller, this.#config, parsed);
  }
}
