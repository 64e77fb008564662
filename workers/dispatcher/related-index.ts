import { controllerOf, keyOf, type ParsedObject } from '../../resources/object.ts';
import type { Controller, Follow } from '../../workflows/api/controller.ts';
import { listedPart, memberId } from '../../workflows/lifecycle/listed-part.ts';
import * as revision from '../../workflows/lifecycle/revision.ts';
import type { Target, Targets } from '../../workflows/lifecycle/revision.ts';
import type { Store } from './reflector.ts';

/** Called when an object's revision has changed. */
export type Listener = (key: string, cause: string, resourceVersion?: string, related?: RelatedEvent) => void;

/** What has happened to a followed object. */
export interface RelatedEvent {
  verb: 'created' | 'changed' | 'deleted';
  /** Set only for a creation: the UID of the owner that controls the object. */
  parent?: string | undefined;
}

/** The objects of one followed kind, grouped by the target under which they are found. */
export class RelatedIndex implements Store {
  readonly follow: Follow;
  readonly #controller: Controller;
  readonly #listener: Listener;
  readonly #objects = new Map<string, { target: Target; digest: string }>();
  readonly #members = new Groups();
  readonly #followers = new Groups();

  constructor(controller: Controller, follow: Follow, listener: Listener) {
    this.#controller = controller;
    this.follow = follow;
    this.#listener = listener;
  }

  keys(): Iterable<string> {
    return this.#objects.keys();
  }

  revisionPartAt(targets: Targets): string {
    const keys = revision.listOfTargets(targets).flatMap((target) => this.#members.get(target));
    const digestOf = (key: string) => this.#objects.get(key)?.digest ?? revision.UNKNOWN_PART;
    if (typeof targets !== 'object') return revision.followedPart(keys.map(digestOf));
    return listedPart(keys.map((key) => [memberId(key), digestOf(key)]));
  }

  moveFollower(key: string, from: Targets, to: Targets): void {
    for (const target of revision.listOfTargets(from)) this.#followers.move(key, target, undefined);
    for (const target of revision.listOfTargets(to)) this.#followers.move(key, undefined, target);
  }

  put(parsed: ParsedObject, resourceVersion?: string): void {
    const key = keyOf(parsed.object.metadata);
    const old = this.#objects.get(key);
    const target = revision.targetOfRelated(this.#controller, this.follow, parsed.object);
    if (target === undefined) return this.remove(key, resourceVersion);
    const digest = this.#digest(parsed);
    if (old?.target === target && old.digest === digest) return;

    this.#objects.set(key, { target, digest });
    this.#members.move(key, old?.target, target);
    const parent = controllerOf(parsed.object)?.uid;
    const event: RelatedEvent = old ? { verb: 'changed' } : { verb: 'created', parent };
    for (const affected of new Set([old?.target, target])) this.#notify(affected, key, resourceVersion, event);
  }

  remove(key: string, resourceVersion?: string): void {
    const target = this.#objects.get(key)?.target;
    this.#objects.delete(key);
    this.#members.move(key, target, undefined);
    this.#notify(target, key, resourceVersion, { verb: 'deleted' });
  }

  #notify(target: Target | undefined, key: string, resourceVersion: string | undefined, event: RelatedEvent): void {
    for (const follower of this.#followers.get(target)) {
      this.#listener(follower, `${this.follow.kind.kind} ${key} ${event.verb}`, resourceVersion, event);
    }
  }

  #digest(parsed: ParsedObject): string {
    try {
      return revision.relatedDigest(this.follow, parsed);
    } catch {
      return revision.fallbackDigest(parsed);
    }
  }
}

class Groups {
  readonly #groups = new Map<string, Set<string>>();

  get(group: string | undefined): string[] {
    return group === undefined ? [] : [...(this.#groups.get(group) ?? [])];
  }

  move(member: string, from: string | undefined, to: string | undefined): void {
    if (from === to) return;
    if (from !== undefined) {
      this.#groups.get(from)?.delete(member);
      if (this.#groups.get(from)?.size === 0) this.#groups.delete(from);
    }
    if (to !== undefined) this.#groups.set(to, (this.#groups.get(to) ?? new Set<string>()).add(member));
  }
}
