/**
 * Shows one activity the manifests of `plan -f`, and records what the activity reads.
 *
 * Guarantees: a read through `KubernetesClient` always returns the live object, because activities may share a request
 * or a cache with real passes. If the activity never asked for that kind's manifests, the read is marked `liveOnly`.
 * Assumes: the activity makes its requests in its own asynchronous context.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { kindKey, type Kind } from '../../resources/kind.ts';
import type { AppliedObject, ClusterRead } from '../../resources/manifests.ts';
import { keyOf, type ParsedObject, type Ref } from '../../resources/object.ts';
import type { Manifests } from '../call.ts';

type Query = Omit<ClusterRead, 'kind' | 'liveOnly'>;

const liveReads = new AsyncLocalStorage<ClusterRead[]>();

/** Does nothing outside a plan of manifests. */
export function recordLiveRead(kind: Kind, query: Query): void {
  liveReads.getStore()?.push({ ...readOf(kind, query), liveOnly: true });
}

export class ManifestOverlay implements Manifests {
  readonly #objects: readonly AppliedObject[];
  readonly #asked: ClusterRead[] = [];
  readonly #live: ClusterRead[] = [];

  constructor(objects: readonly AppliedObject[]) {
    this.#objects = objects;
  }

  get reads(): ClusterRead[] {
    const askedKinds = new Set(this.#asked.map(({ kind }) => kind));
    return [...this.#asked, ...this.#live.filter(({ kind }) => !askedKinds.has(kind))];
  }

  recording<T>(activity: () => Promise<T>): Promise<T> {
    return liveReads.run(this.#live, activity);
  }

  get<Body>(kind: Kind<Body>, { namespace, name }: Ref): ParsedObject<Body> | undefined {
    return this.#select(kind, { namespace, name })[0];
  }

  overlay<Body>(kind: Kind<Body>, selection: Omit<Query, 'name'>, live: readonly ParsedObject<Body>[]) {
    const keyOfParsed = ({ object }: ParsedObject) => keyOf(object.metadata);
    const replaced = new Set(this.#ofKind(kind).map(({ parsed }) => keyOfParsed(parsed)));
    const items = [...live.filter((item) => !replaced.has(keyOfParsed(item))), ...this.#select(kind, selection)];
    return items.sort((a, b) => (keyOfParsed(a) < keyOfParsed(b) ? -1 : 1));
  }

  matches(kind: Kind, { namespace, name }: Ref, labelSelector: string): boolean {
    return this.#select(kind, { namespace, name, labelSelector }).length > 0;
  }

  #select<Body>(kind: Kind<Body>, query: Query): ParsedObject<Body>[] {
    const read = readOf(kind, query);
    this.#asked.push(read);
    return this.#ofKind(kind)
      .filter(({ matches }) => !read.labelSelector || matches.includes(read.labelSelector))
      .map(({ parsed }) => parsed as ParsedObject<Body>)
      .filter(({ object }) => reaches(read, object.metadata));
  }

  #ofKind(kind: Kind): AppliedObject[] {
    return this.#objects.filter((object) => object.kind === kindKey(kind));
  }
}

/** Whether the read's namespace and name, where it has them, are the object's. */
export function reaches(read: Query, { namespace, name }: Ref): boolean {
  return (read.namespace ?? namespace) === namespace && (read.name ?? name) === name;
}

function readOf(kind: Kind, { namespace, name, labelSelector }: Query): ClusterRead {
  const within = kind.scope === 'Namespaced' ? namespace : undefined;
  return { kind: kindKey(kind), namespace: within || undefined, name, labelSelector: labelSelector || undefined };
}
