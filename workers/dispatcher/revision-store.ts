/**
 * Holds the revision of each of one controller's objects. It keeps hashes, never the objects.
 *
 * Guarantees: every change of a revision is reported, even if the controller's code throws on that object.
 * Assumes: the controller's `manages`, `cares` and `follows` depend only on the object and the settings.
 */
import type { ControllerConfig } from '../../resources/controller-config.ts';
import { deepEqual } from '../../resources/json.ts';
import { kindKey } from '../../resources/kind.ts';
import { isDeleting, keyOf, refOf, type ParsedObject } from '../../resources/object.ts';
import type { Scope } from '../../resources/scope.ts';
import { followsOf, watchesOf, type Controller } from '../../workflows/api/controller.ts';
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
  /** One for each of the controller's `follows` and `owns`. */
  targets: revision.Targets[];
}

/** A pass's first read fetches this many objects of one `follow` at most, all at the same time. */
const MAX_PREFETCHED = 20;

export class RevisionStore implements Store {
  readonly #controller: Controller;
  readonly #config: ControllerConfig;
  readonly #listener: Listener;
  readonly #entries = new Map<string, Entry>();
  readonly #followed: RelatedIndex[];

  constructor(controller: Controller, config: ControllerConfig, listener: Listener) {
    this.#controller = controller;
    this.#config = config;
    this.#listener = listener;
    this.#followed = followsOf(controller).map((follow) => new RelatedIndex(controller, follow, listener));
  }

  /** Returns the watches that keep this store up to date. The first is for the controller's own kind. */
  sources(scope: Scope = {}): ListWatch[] {
    return watchesOf(this.#controller, this.#config.settings).map((watch, index) => {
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

  observe(key: string): ObservedObject | undefined {
    const entry = this.#entries.get(key);
    if (!entry) return undefined;
    const parts = this.#followed.map((followed, index) => followed.revisionPartAt(entry.targets[index]));
    const followed = this.#followed.flatMap(({ follow }, index) => {
      if (!revision.followsByName(this.#controller, follow)) return [];
      const targets = revision.listOfTargets(entry.targets[index]).slice(0, MAX_PREFETCHED);
      return targets.map((target) => ({ kind: kindKey(follow.kind), ref: refOf(target) }));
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
  accepts(parsed: ParsedObject): boolean {
    return this.#entryOf(parsed) !== undefined;
  }

  put(parsed: ParsedObject, resourceVersion?: string): void {
    const key = keyOf(parsed.object.metadata);
    const [old, entry] = [this.#entries.get(key), this.#entryOf(parsed)];
    if (!entry) return this.remove(key, resourceVersion, 'no longer selected');
    if (old?.part === entry.part && deepEqual(old.targets, entry.targets)) {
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

  #entryOf(parsed: ParsedObject): Entry | undefined {
    const { uid, resourceVersion } = parsed.object.metadata;
    const identity = { uid, resourceVersion, deleting: isDeleting(parsed.object) };
    try {
      if (!revision.manages(this.#controller, this.#config, parsed)) return undefined;
      const targets = this.#followed.map(({ follow }) => revision.targetsOf(follow, this.#config, parsed));
      const part = revision.ownPart(this.#controller, this.#config, parsed);
      return { ...identity, targets, part, intent: revision.desiredStateHash(this.#controller, parsed) };
    } catch {
      return { ...identity, targets: [], part: revision.fallbackDigest(parsed) };
    }
  }
}
