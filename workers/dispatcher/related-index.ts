import { controllerOf, keyOf, type ParsedObject } from '../../resources/object.ts';
import type { Controller, Follow } from '../../workflows/api/controller.ts';
import * as revision from '../../workflows/lifecycle/revision.ts';
import type { Store } from './reflector.ts';

/** Called when an object's revision has changed. */
export type Listener = (
  key: string,
  cause: string,
  resourceVersion: string | undefined,
  related?: RelatedEvent,
) => void;

/** What has happened to a followed object. */
export interface RelatedEvent {
  verb: 'created' | 'changed' | 'deleted';
  /** If it was created: the UID of its controller. */
  parent?: string | undefined;
}

/** The objects of one followed kind, grouped by the target under which they are found. */
export class RelatedIndex implements Store {
  readonly follow: Follow;
  readonly #controller: Controller;
  readonly #listener: Listener;
  readonly #objects = new Map<string, { target: revision.Target; digest: string }>();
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

  partAt(target: revision.Target | undefined): string {
    return revision.followedPart(this.#members.get(target).flatMap((key) => this.#objects.get(key)?.digest ?? []));
  }

  moveFollower(key: string, from: revision.Target | undefined, to: revision.Target | undefined): void {
    this.#followers.move(key, from, to);
  }

  put(reading: ParsedObject, resourceVersion?: string): void {
    const key = keyOf(reading.object.metadata);
    const [old, target] = [this.#objects.get(key), revision.placeOf(this.#controller, this.follow, reading.object)];
    if (target === undefined) return this.remove(key, resourceVersion);
    const digest = this.#digest(reading);
    if (old?.target === target && old.digest === digest) return;

    this.#objects.set(key, { target, digest });
    this.#members.move(key, old?.target, target);
    if (!old)
      return this.#wake(target, key, resourceVersion, { verb: 'created', parent: controllerOf(reading.object)?.uid });
    for (const touched of new Set([old.target, target])) this.#wake(touched, key, resourceVersion, { verb: 'changed' });
  }

  remove(key: string, resourceVersion?: string): void {
    const target = this.#objects.get(key)?.target;
    this.#objects.delete(key);
    this.#members.move(key, target, undefined);
    this.#wake(target, key, resourceVersion, { verb: 'deleted' });
  }

  #wake(
    target: revision.Target | undefined,
    key: string,
    resourceVersion: string | undefined,
    event: RelatedEvent,
  ): void {
    for (const follower of this.#followers.get(target)) {
      this.#listener(follower, `${this.follow.kind.kind} ${key} ${event.verb}`, resourceVersion, event);
    }
  }

  #digest(reading: ParsedObject): string {
    try {
      return revision.relatedDigest(this.follow, reading);
    } catch {
      return revision.fallbackDigest(reading);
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
