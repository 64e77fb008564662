/** Combines what Kubernetes and Temporal report into one phrase: what the resource is waiting for. */
import { SUSPEND } from '../../../resources/object.ts';
import type { Controller } from '../../../workflows/api/controller.ts';
import { finalizerAction, heldFinalizers } from '../../../workflows/lifecycle/finalizer.ts';
import type { Facts } from './facts.ts';

export function waitsFor(
  controller: Controller,
  taskQueue: string,
  { object, workflow, unseenChange, unmanaged }: Facts,
): string | undefined {
  const running = workflow?.status === 'RUNNING' ? workflow : undefined;
  const deleting = object?.deletionTimestamp !== undefined;

  if (object && finalizerAction(controller, object) === 'wait-for-others') {
    return `other controllers to remove their finalizers: ${object.finalizers.join(', ')}`;
  }
  if (!deleting && object?.suspended !== undefined && !running?.step) return `the removal of the annotation ${SUSPEND}`;
  if (workflow === undefined)
    return deleting
      ? `cleanup, and then the removal of ${heldFinalizers(controller, object).join(' and ')}`
      : undefined;
  if (!running) {
    if (unmanaged) return `nothing, because it is not managed: ${unmanaged}`;
    return object ? 'a dispatcher to start its workflow: none is running, or none selects this object' : undefined;
  }
  if (running.stalledSince) return `a worker on the task queue ${taskQueue}`;

  const { step, failedStep, state } = running;
  const purpose = deleting ? ', which blocks the deletion' : '';
  if (step?.queuedOn && step.attempt === 1) {
    return `a worker on the task queue ${step.queuedOn} to pick up the step "${step.label}"${purpose}`;
  }
  if (step) return `the step "${step.label}" to end${purpose}`;

  const { outcome } = state.lastPass ?? {};
  // A pass that cannot read the object never sees the change, however well the dispatcher works.
  if (unseenChange && outcome !== 'failed') return 'a dispatcher to signal the change, and a worker to run a pass';
  if (state.phase === 'Reconciling') return 'its pass to end';
  if (outcome === 'failed') return `a retry of ${failedStep ? `the step "${failedStep.label}"` : 'its pass'}${purpose}`;
  if (outcome === 'blocked') return `someone to fix this${purpose}: ${state.message}`;
  if (outcome === 'waiting') return `${state.reason}${purpose}: ${state.message}`;
  return undefined;
}
