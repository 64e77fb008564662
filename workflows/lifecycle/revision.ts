/**
 * A revision is a hash of everything that can start a pass for one object. It has one part for the object and the
 * controller's configuration, and one part for each entry in `follows` and in `owns`.
 *
 * Guarantees: the dispatcher computes it from its watches and the workflow from its pass, both with these functions. So
 * the two revisions are equal when no pass is needed.
 * Assumes: a controller's `cares`, `where` and `namespace` are pure functions.
 */
import type { ControllerConfig } from '../../resources/controller-config.ts';
import { hash } from '../../resources/json.ts';
import {
  controllerOf,
  isDeleting,
  keyOf,
  suspensionOf,
  type ParsedObject,
  type Resource,
} from '../../resources/object.ts';
import { EVERY_OBJECT, type Controller, type Follow } from '../api/controller.ts';
import { finalizerAction } from './finalizer.ts';
import { withoutMarks } from './health.ts';

/** Replaces a part of the revision that a pass cannot know. It equals no real part, so any signal starts a pass. */
export const UNKNOWN_PART = '?';

export function joinRevision(parts: readonly string[]): string {
  return parts.join('.');
}

export function splitRevision(revision: string | undefined): string[] {
  return revision?.split('.') ?? [];
}

/** Whether the object gets a workflow. */
export function manages(controller: Controller, { settings }: ControllerConfig, { object }: ParsedObject): boolean {
  if ((controller.namespace?.(settings) ?? object.metadata.namespace) !== object.metadata.namespace) return false;
  // An object that is no longer selected may still have the finalizer, which only this controller removes.
  if (finalizerAction(controller, object.metadata) === 'cleanup') return true;
  return controller.selects?.(object, settings) ?? true;
}

export function ownPart(controller: Controller, config: ControllerConfig, { object, flaw }: ParsedObject): string {
  const { uid, generation, labels, annotations } = object.metadata;
  const state = [
    isDeleting(object),
    controller.finalizer !== undefined &&
      ['reconcile', 'cleanup'].includes(finalizerAction(controller, object.metadata)),
    flaw ?? controller.cares?.(withoutMarks(controller, object)),
  ];
  // The generation is not enough: after an etcd restore, the same generation can come with a different spec.
  return hash([uid, generation, 'spec' in object && object.spec, labels, annotations, state, sharedConfig(config)]);
}

/** The configuration that all roles share. It omits the missing settings, which depend on a process's roles. */
export function sharedConfig(config: ControllerConfig): ControllerConfig {
  return { ...config, missing: [] };
}

/** Hashes the object's desired state. Labels and finalizers are left out, although their changes start a pass. */
export function desiredStateHash(controller: Controller, { object, flaw }: ParsedObject): string {
  const { metadata } = object;
  return hash([
    metadata.generation,
    suspensionOf(metadata) !== undefined,
    flaw ?? controller.cares?.(withoutMarks(controller, object)),
  ]);
}

/** The key that joins an object to those that it follows: `[<namespace>/]<name, label value or owner's UID>`. */
export type Target = string;

/** What one `follow` finds for one object. A list, even of one, gives a part that lists its objects. */
export type Targets = Target | readonly Target[] | undefined;

export function targetsOf(follow: Follow, { settings }: ControllerConfig, { object, flaw }: ParsedObject): Targets {
  const names = flaw === undefined ? follow.where(object) : undefined;
  function targetOf(name: string | undefined): Target | undefined {
    // The name comes from a user's spec. An invalid one must not be mistaken for a namespace, or bloat a signal.
    if (!name || name.length > 253 || name.includes('/')) return undefined;
    const namespaced = follow.kind.scope === 'Namespaced';
    return keyOf({
      name,
      namespace: namespaced ? (follow.namespace?.(settings) ?? object.metadata.namespace) : undefined,
    });
  }
  return names && typeof names === 'object'
    ? [...new Set(names.flatMap((name) => targetOf(name) ?? []))]
    : targetOf(names);
}

export function listOfTargets(targets: Targets): readonly Target[] {
  return typeof targets === 'string' ? [targets] : (targets ?? []);
}

/** A cluster-scoped object follows objects in all namespaces, unless the `follow` names one. */
function spansNamespaces(controller: Controller, follow: Follow): boolean {
  return controller.kind.scope === 'Cluster' && follow.kind.scope === 'Namespaced' && !follow.namespace;
}

/** Whether a target stands for a single object, which a pass can get by its name. */
export function followsByName(controller: Controller, follow: Follow): boolean {
  return !follow.label && !follow.byOwner && !follow.all && !spansNamespaces(controller, follow);
}

/** Returns the target under which a related object is found. */
export function targetOfRelated(controller: Controller, follow: Follow, related: Resource): Target | undefined {
  const { metadata } = related;
  const owner = follow.byOwner && controllerOf(related);
  if (follow.byOwner && owner?.kind !== controller.kind.kind) return undefined;
  const ownName = follow.all ? EVERY_OBJECT : metadata.name;
  const name = owner?.uid ?? (follow.label ? metadata.labels?.[follow.label] : ownName);
  const namespace = spansNamespaces(controller, follow) ? undefined : metadata.namespace;
  return name ? keyOf({ name, namespace }) : undefined;
}

export function relatedDigest(follow: Follow, { object, flaw }: ParsedObject): string {
  return hash([object.metadata.uid, isDeleting(object), (follow.byOwner ? undefined : flaw) ?? follow.cares(object)]);
}

/** @param digests The digests of all the objects at one target. */
export function followedPart(digests: Iterable<string> = []): string {
  return hash([...digests].sort());
}

/**
 * The digest of an object for which the controller's code throws. The watch must continue for the other objects, so
 * every change of this one starts a pass. That pass gets the same error, and reports it on the object.
 */
export function fallbackDigest({ object }: ParsedObject): string {
  return hash(object.metadata.resourceVersion);
}
