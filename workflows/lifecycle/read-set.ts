import type { Setup } from '../../resources/environment.ts';
import { kindId, type Kind } from '../../resources/kind.ts';
import { isEarlier, keyOf, type Reading, type Ref, type Resource } from '../../resources/object.ts';
import type { Controller, Follow } from '../api/controller.ts';
import type { Sighting } from './protocol.ts';
import * as revision from './revision.ts';

/** Stands for a part that the pass cannot vouch for. It equals no real one, so any signal brings another pass. */
const UNKNOWN = '?';

interface Page {
  follow: Follow;
  target: revision.Target | undefined;
  /** Digests by UID. Absent until the pass has looked. */
  seen?: Map<string, string>;
  torn?: boolean;
  /** The pass has written to an object here. */
  written?: boolean;
}

/**
 * Keeps the revision of the objects as one pass read or wrote them. The signalled revision would not do: a child that
 * the pass creates, and somebody deletes before the dispatcher sees it, brings that very revision back.
 */
export class Ledger {
  /** The pass's own object, as last read or written. */
  own: Reading;
  /** When it was last read, which is what the deadlines of writes count from. */
  readAt: number;
  readonly #controller: Controller;
  readonly #setup: Setup;
  readonly #pages: Page[];
  #torn = false;

  constructor(controller: Controller, setup: Setup, own: Reading, readAt: number) {
    this.#controller = controller;
    this.#setup = setup;
    this.own = own;
    this.readAt = readAt;
    this.#pages = (controller.follows ?? []).map((follow) => ({ follow, target: this.#targetOf(follow) }));
  }

  isOwn(kind: Kind, ref: Ref): boolean {
    return kindId(kind) === kindId(this.#controller.kind) && keyOf(ref) === keyOf(this.own.object.metadata);
  }

  got(kind: Kind, ref: Ref, reading: Reading | undefined, readAt: number): void {
    if (this.isOwn(kind, ref)) {
      const same = reading?.object.metadata.uid === this.own.object.metadata.uid;
      this.#torn ||= !reading || this.#ownPart(reading) !== this.#ownPart(this.own);
      if (reading && same) [this.own, this.readAt] = [reading, readAt];
    }
    for (const page of this.#pagesOf(kind)) {
      if (this.#isOneObject(page) && page.target === keyOf(ref)) observe(page, reading ? [reading] : []);
    }
  }

  listed(kind: Kind, namespace: string | undefined, labels: Record<string, string>, readings: Reading[]): void {
    for (const page of this.#pagesOf(kind)) {
      const name = page.follow.label && Object.keys(labels).length === 1 && labels[page.follow.label];
      if (name && page.target === keyOf({ namespace, name })) observe(page, readings);
    }
  }

  /** Writes are guarded, so `result` differs from `base` only by what the pass itself did. */
  wrote(kind: Kind, base: Resource | undefined, result: Reading): void {
    if (this.isOwn(kind, result.object.metadata)) {
      this.#torn ||= base?.metadata.resourceVersion !== this.own.object.metadata.resourceVersion;
      this.own = result;
    }
    const { uid, resourceVersion } = result.object.metadata;
    const changed = resourceVersion !== base?.metadata.resourceVersion;
    for (const page of this.#pagesOf(kind)) {
      page.written ||= changed && (this.#holds(page, result.object) || (base && this.#holds(page, base)));
      if (this.#holds(page, result.object)) page.seen?.set(uid, revision.relatedDigest(page.follow, result));
      else page.seen?.delete(uid);
    }
  }

  /** It may be gone, or waiting for a finalizer. The dispatcher will see which, and its signal brings a pass. */
  deleted(kind: Kind, object: Resource): void {
    const { uid } = object.metadata;
    for (const page of this.#pagesOf(kind)) {
      page.written ||= this.#holds(page, object);
      if (page.seen?.has(uid)) page.seen.set(uid, UNKNOWN);
    }
  }

  /** Whether the object has asked for something else since the pass read it. */
  isEdited({ resourceVersion, intent }: Sighting): boolean {
    if (intent === undefined || !isEarlier(this.own.object.metadata.resourceVersion, resourceVersion)) return false;
    return intent !== this.#intent();
  }

  /** Whether an object has changed that the pass follows by name, and has read but not written. */
  isInputChanged(sighting: Sighting): boolean {
    if (sighting.intent === undefined || sighting.intent !== this.#intent()) return false;
    const parts = revision.splitRevision(sighting.revision).slice(1);
    return this.#pages.some(
      (page, index) =>
        this.#isOneObject(page) &&
        page.seen &&
        !page.written &&
        revision.followedPart(page.seen.values()) !== parts[index],
    );
  }

  /**
   * @param signalled Stands in for what the pass did not look at; anything that it read in other ways was newer still.
   * @returns `torn` if two reads disagreed, so that the pass acted on no one state and another must follow.
   */
  close(signalled: string | undefined): { revision: string; torn: boolean } {
    const fallback = revision.splitRevision(signalled).slice(1);
    let torn = this.#torn;
    const followed = this.#pages.map((page, index) => {
      const target = this.#targetOf(page.follow);
      if (target === undefined) return revision.followedPart();
      if (target !== page.target) return UNKNOWN;
      torn ||= page.torn ?? false;
      if (page.seen) return revision.followedPart(page.seen.values());
      // What was signalled comes from before the write, and would come back if somebody undid that.
      return page.written ? UNKNOWN : (fallback[index] ?? UNKNOWN);
    });
    return { revision: revision.joinRevision([torn ? UNKNOWN : this.#ownPart(this.own), ...followed]), torn };
  }

  #pagesOf(kind: Kind): Page[] {
    return this.#pages.filter((page) => page.target !== undefined && kindId(page.follow.kind) === kindId(kind));
  }

  /** A signal handler asks for this, where an error in the controller's code would wedge the workflow. `close` reports it. */
  #intent(): string | undefined {
    try {
      return revision.intentOf(this.#controller, this.own);
    } catch {
      return undefined;
    }
  }

  #isOneObject({ follow }: Page): boolean {
    return revision.isOneObject(this.#controller, follow);
  }

  #holds({ follow, target }: Page, object: Resource): boolean {
    return revision.placeOf(this.#controller, follow, object) === target;
  }

  #targetOf(follow: Follow): revision.Target | undefined {
    return revision.targetOf(follow, this.#setup, this.own);
  }

  #ownPart(reading: Reading): string {
    return revision.ownPart(this.#controller, this.#setup, reading);
  }
}

function observe(page: Page, readings: readonly Reading[]): void {
  const seen = new Map(readings.map((one) => [one.object.metadata.uid, revision.relatedDigest(page.follow, one)]));
  if (page.seen && revision.followedPart(page.seen.values()) !== revision.followedPart(seen.values())) page.torn = true;
  page.seen = seen;
}
