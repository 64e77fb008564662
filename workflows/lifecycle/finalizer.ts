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
  const held = holdsFinalizer(controller, metadata);
  if (metadata.deletionTimestamp !== undefined) return held ? 'cleanup' : 'wait-for-others';
  return held || !controller.finalizer ? 'reconcile' : 'add-finalizer';
}

export function holdsFinalizer({ finalizer }: Controller, { finalizers = [] }: Facts): boolean {
  return finalizer !== undefined && finalizers.includes(finalizer.name);
}
