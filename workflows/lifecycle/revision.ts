/**
 * A revision sums up all that matters to one object's passes: a part for the object and its controller's setup, then
 * a part for each thing that it follows. The dispatcher computes it from its watches, and the workflow from what its
 * pass read and wrote. Both use these functions, so the two agree exactly when no pass is needed.
 */
import type { ControllerConfig } from '../../resources/controller-config.ts';
import { hash } from '../../resources/json.ts';
import { isDeleting, keyOf, SUSPEND, type ParsedObject, type Resource } from '../../resources/object.ts';
import type { Controller, Follow } from '../api/controller.ts';
import { finalizerAction, holdsFinalizer } from './finalizer.ts';

export function joinRevision(parts: readonly string[]): string {
  return parts.join('.');
}

export function splitRevision(revision: string | undefined): string[] {
  return revision?.split('.') ?? [];
}

/** Whether the object gets a workflow. */
export function manages(controller: Controller, { settings }: ControllerConfig, { object }: ParsedObject): boolean {
  if ((controller.namespace?.(settings) ?? object.metadata.namespace) !== object.metadata.namespace) return false;
  // One that was deselected still has our finalizer, and nobody else would take it off.
  if (finalizerAction(controller, object.metadata) === 'cleanup') return true;
  return controller.selects?.(object, settings) ?? true;
}

export function ownPart(controller: Controller, setup: ControllerConfig, { object, flaw }: ParsedObject): string {
  const { uid, generation, labels, annotations } = object.metadata;
  const state = [isDeleting(object), holdsFinalizer(controller, object.metadata), flaw ?? controller.cares?.(object)];
  // The spec as well as the generation: after etcd is restored, a generation comes again with another spec.
  return hash([uid, generation, 'spec' in object && object.spec, labels, annotations, state, sharedConfig(setup)]);
}

/** What all roles agree on. Which settings are missing depends on the roles of a process, so that is left out. */
export function sharedConfig(setup: ControllerConfig): ControllerConfig {
  return { ...setup, missing: [] };
}

/** What the object asks for, as opposed to its labels, its finalizers and whatever else starts a pass. */
export function intentOf(controller: Controller, { object, flaw }: ParsedObject): string {
  const { generation, annotations } = object.metadata;
  return hash([generation, annotations?.[SUSPEND] !== undefined, flaw ?? controller.cares?.(object)]);
}

/** `<namespace>/<name or label value>`, or only the latter: where an object and those that it follows meet. */
export type Target = string;

export function targetOf(
  follow: Follow,
  { settings }: ControllerConfig,
  { object, flaw }: ParsedObject,
): Target | undefined {
  const name = flaw === undefined ? follow.where(object) : undefined;
  // It comes from a user's spec. One that no object can have must not pass for a namespace, nor bloat a signal.
  if (!name || name.length > 253 || name.includes('/')) return undefined;
  const namespaced = follow.kind.scope === 'Namespaced';
  return keyOf({
    name,
    namespace: namespaced ? (follow.namespace?.(settings) ?? object.metadata.namespace) : undefined,
  });
}

/** A cluster-scoped object has no namespace of its own to look in, so unless one is given it follows all of them. */
function spansNamespaces(controller: Controller, follow: Follow): boolean {
  return controller.kind.scope === 'Cluster' && follow.kind.scope === 'Namespaced' && !follow.namespace;
}

/** Whether a target stands for a single object, which a pass can get by its name. */
export function isOneObject(controller: Controller, follow: Follow): boolean {
  return !follow.label && !spansNamespaces(controller, follow);
}

/** The target under which a related object is found. */
export function placeOf(controller: Controller, follow: Follow, { metadata }: Resource): Target | undefined {
  const name = follow.label ? metadata.labels?.[follow.label] : metadata.name;
  const namespace = spansNamespaces(controller, follow) ? undefined : metadata.namespace;
  return name ? keyOf({ name, namespace }) : undefined;
}

export function relatedDigest(follow: Follow, { object, flaw }: ParsedObject): string {
  return hash([object.metadata.uid, isDeleting(object), flaw ?? follow.cares(object)]);
}

/** @param digests Of all the objects at a target. */
export function followedPart(digests: Iterable<string> = []): string {
  return hash([...digests].sort());
}

/**
 * For an object on which the controller's own code throws. That must not stop the watch for all the others, so every
 * change of it counts; its pass then meets the same error, and reports it on the object.
 */
export function fallbackDigest({ object }: ParsedObject): string {
  return hash(object.metadata.resourceVersion);
}
