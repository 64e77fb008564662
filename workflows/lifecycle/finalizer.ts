/**
 * Decides what a pass does, from two facts: whether the object is being deleted, and whether it has the finalizer.
 *
 * Guarantees: `reconcile` never runs before the finalizer is on the object, and `cleanup` runs until it has converged.
 * Assumes: only Steward removes the finalizer. If anything else does, the object is deleted without cleanup.
 */
import type { Metadata } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';

type FinalizerAction = 'add-finalizer' | 'reconcile' | 'cleanup' | 'wait-for-others';

type Facts = Pick<Metadata, 'deletionTimestamp' | 'finalizers'>;

export function finalizerAction(controller: Controller, metadata: Facts): FinalizerAction {
  const held = heldFinalizers(controller, metadata).length;
  if (metadata.deletionTimestamp !== undefined) return held > 0 ? 'cleanup' : 'wait-for-others';
  return held === finalizersOf(controller).length ? 'reconcile' : 'add-finalizer';
}

export function finalizersOf({ finalizer }: Controller): string[] {
  return finalizer ? [finalizer.name, ...(finalizer.others ?? [])] : [];
}

/** Returns those of the controller's finalizers that the object has. */
export function heldFinalizers(controller: Controller, { finalizers = [] }: Facts): string[] {
  return finalizersOf(controller).filter((name) => finalizers.includes(name));
}

export function holdsFinalizer(controller: Controller, metadata: Facts): boolean {
  return heldFinalizers(controller, metadata).length > 0;
}
