import type { ControllerConfig } from '../../resources/controller-config.ts';
import { kindKey } from '../../resources/kind.ts';
import { isDeleting, keyOf, refOf, type ParsedObject } from '../../resources/object.ts';
import type { Scope } from '../../resources/scope.ts';
import { watchesOf, type Controller } from '../../workflows/api/controller.ts';
import type { ObservedObject } from '../../workflows/lifecycle/protocol.ts';
import * as revision from '../../workflows/lifecycle/revision.ts';
import type { ListWatch, Store } from './reflector.ts';
import { RelatedIndex, type Listener } from './related-index.ts';

interface Entry {
  uid: string;
  resourceVersion: string;
  deleting: boolean;
  part: string;
  intent?: string;
  /** One for each of the controller's `follows`. */
  targets: (revision.Target | undefined)[];
}

/** The revision of each of one controller's objects. It keeps hashes, never the objects. */
export class RevisionStore implements Store {
  readonly #controller: Controller;
  readonly #setup: ControllerConfig;
  readonly #listener: Listener;
  readonly #entries = new Map<string, Entry>();
  readonly #followed: RelatedIndex[];

  constructor(controller: Controller, setup: ControllerConfig, listener: Listener) {
    this.#controller = controller;
    this.#setup = setup;
    this.#listener = listener;
    this.#followed = (controller.follows ?? []).map((follow) => new RelatedIndex(controller, follow, listener));
  }

  /** What must be mirrored to keep this up to date. */
  sources(scope: Scope = {}): ListWatch[] {
    return watchesOf(this.#controller, this.#setup.settings).map((watch, index) => {
      const related = this.#followed[index - 1];
      return related ? { ...watch, store: related } : { ...watch, scope, store: this };
    });
  }

  keys(): Iterable<string> {
    return this.#entries.keys();
  }

  uidOf(key: string): string | undefined {
    return this.#entries.get(key)?.uid;
  }

  versionOf(key: string): string | undefined {
    return this.#entries.get(key)?.resourceVersion;
  }

  view(key: string): ObservedObject | undefined {
    const entry = this.#entries.get(key);
    if (!entry) return undefined;
    const parts = this.#followed.map((followed, index) => followed.partAt(entry.targets[index]));
    const followed = this.#followed.flatMap(({ follow }, index) => {
      const target = entry.targets[index];
      const isOneObject = target !== undefined && revision.isOneObject(this.#controller, follow);
      return isOneObject ? { kind: kindKey(follow.kind), ref: refOf(target) } : [];
    });
    return {
      uid: entry.uid,
      deleting: entry.deleting,
      revision: revision.joinRevision([entry.part, ...parts]),
      resourceVersion: entry.resourceVersion,
      intent: entry.intent,
      followed,
    };
  }

  /** Whether the object would get a workflow. */
  accepts(reading: ParsedObject): boolean {
    return this.#entryOf(reading) !== undefined;
  }

  put(reading: ParsedObject, resourceVersion?: string): void {
    const key = keyOf(reading.object.metadata);
    const [old, entry] = [this.#entries.get(key), this.#entryOf(reading)];
    if (!entry) return this.remove(key, resourceVersion, 'no longer selected');
    if (old?.part === entry.part && old.targets.every((target, index) => target === entry.targets[index])) {
      old.resourceVersion = entry.resourceVersion;
      return;
    }

    this.#replace(key, entry);
    const cause = old?.uid !== entry.uid ? 'created' : entry.deleting && !old.deleting ? 'deleting' : 'changed';
    this.#listener(key, cause, resourceVersion);
  }

  remove(key: string, resourceVersion?: string, cause = 'deleted'): void {
    if (!this.#entries.has(key)) return;
    this.#replace(key, undefined);
    this.#listener(key, cause, resourceVersion);
  }

  #replace(key: string, entry: Entry | undefined): void {
    const old = this.#entries.get(key);
    this.#followed.forEach((followed, index) => followed.moveFollower(key, old?.targets[index], entry?.targets[index]));
    if (entry) this.#entries.set(key, entry);
    else this.#entries.delete(key);
  }

  #entryOf(reading: ParsedObject): Entry | undefined {
    const { uid, resourceVersion } = reading.object.metadata;
    const identity = { uid, resourceVersion, deleting: isDeleting(reading.object) };
    try {
      if (!revision.manages(this.#controller, this.#setup, reading)) return undefined;
      const targets = this.#followed.map(({ follow }) => revision.targetOf(follow, this.#setup, reading));
      const part = revision.ownPart(this.#controller, this.#setup, reading);
      return { ...identity, targets, part, intent: revision.intentOf(this.#controller, reading) };
    } catch {
      return { ...identity, targets: [], part: revision.fallbackDigest(reading) };
    }
  }
}
