/**
 * The part of a pass that follows its first read: it handles the finalizer, and calls the controller's code.
 *
 * Guarantees: the finalizer is added before `reconcile` runs, and removed only after `cleanup` has converged.
 * Assumes: the caller has checked that the object is managed, and is not waiting only for other finalizers.
 */
import { workflowInfo } from '@temporalio/workflow';
import type { InitialRead } from '../../activities/kubernetes/activities.ts';
import type { ControllerConfig } from '../../resources/controller-config.ts';
import { kindKey } from '../../resources/kind.ts';
import { CLEANUP_OWED, type ParsedObject } from '../../resources/object.ts';
import type { Controller, Pass } from '../api/controller.ts';
import { blocked, isOutcome, type Outcome } from '../api/outcome.ts';
import type { Client } from '../api/service.ts';
import { Cluster, type clusterService } from './cluster.ts';
import { finalizerAction, holdsFinalizer } from './finalizer.ts';
import type { ReadSet } from './read-set.ts';
import { createServiceClient, durableSleep, type StepContext } from './steps.ts';

export interface PassContext {
  controller: Controller;
  config: ControllerConfig;
  readSet: ReadSet;
  ahead: InitialRead['ahead'];
  health?: InitialRead['health'];
  forced: boolean;
  steps: StepContext;
}

export async function runReconcile(context: PassContext): Promise<Outcome> {
  const { controller, config, readSet } = context;
  const { kind, finalizer } = controller;
  if (config.missing.length > 0) {
    return blocked('SettingMissing', `the ${controller.name} controller needs ${config.missing.join(', ')} to be set`);
  }

  const pass = createPass(context);
  let object = pass.cluster.own(kind);
  const setFinalizers = (change: (names: string[]) => string[]) => {
    const latest = readSet.own.object;
    return pass.cluster.patch(kind, latest, { metadata: { finalizers: change(latest.metadata.finalizers ?? []) } });
  };

  const action = finalizerAction(controller, object.metadata);

  if (finalizer && action === 'cleanup') {
    const outcome = checkOutcome('cleanup', await finalizer.cleanup(object, pass));
    if (outcome.type === 'converged') await setFinalizers((names) => names.filter((name) => name !== finalizer.name));
    return outcome;
  }
  if (finalizer && action === 'add-finalizer') {
    object = await setFinalizers((names) => [...names, finalizer.name]);
  }
  // The object is back in scope, or another installation has handed it over.
  if (object.metadata.annotations?.[CLEANUP_OWED]?.endsWith(`/${controller.name}`)) {
    object = await pass.cluster.patch(kind, object, { metadata: { annotations: { [CLEANUP_OWED]: null } } });
  }
  return checkOutcome('reconcile', await controller.reconcile(object, pass));
}

/**
 * Marks an object that has left the selector, so that it comes back into scope for cleanup when it is deleted. The
 * finalizer alone does not say who must clean up: the replaced controller and other installations use the same one.
 */
export async function markCleanupOwed(
  controller: Controller,
  { object, digest }: ParsedObject,
  cluster: Client<typeof clusterService>,
): Promise<void> {
  const { namespace, name, uid, resourceVersion, annotations } = object.metadata;
  if (!holdsFinalizer(controller, object.metadata) || annotations?.[CLEANUP_OWED] !== undefined) return;
  await cluster.patch({
    kind: kindKey(controller.kind),
    base: { namespace, name, uid, resourceVersion, digest },
    patch: { metadata: { annotations: { [CLEANUP_OWED]: `${workflowInfo().namespace}/${controller.name}` } } },
  });
}

function checkOutcome(method: string, outcome: unknown): Outcome {
  if (isOutcome(outcome)) return outcome;
  const expected = 'converged(), waiting(reason, message) or blocked(reason, message)';
  throw new TypeError(`${method} must return ${expected}, but returned ${JSON.stringify(outcome) ?? 'nothing'}`);
}

function createPass({ controller, config, readSet, ahead, health, forced, steps }: PassContext): Pass {
  const cluster = new Cluster(readSet, { ahead, health }, steps);
  let resumedAt = 0;
  const context: StepContext = {
    ...steps,
    readAt: () => readSet.readAt,
    onSlowStep() {
      cluster.dropReadAhead();
      steps.onSlowStep?.();
    },
    // This is the start of a workflow task, whose time is recorded in the history.
    onResumed: () => (resumedAt = Date.now()),
  };
  const services = Object.entries(controller.uses ?? {}).map(([name, service]) => [
    name,
    createServiceClient(service, context),
  ]);
  return {
    ...Object.fromEntries(services),
    cluster,
    settings: config.settings,
    forced,
    get now() {
      return Math.max(readSet.readAt, resumedAt);
    },
    sleep: (milliseconds, label) => durableSleep(milliseconds, label, context),
  };
}
