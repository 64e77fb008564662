/** The part of a pass that comes after its first read: the finalizer, and the controller's own code. */
import type { InitialRead } from '../../activities/kubernetes/activities.ts';
import type { ControllerConfig } from '../../resources/controller-config.ts';
import { CLEANUP_OWED } from '../../resources/object.ts';
import type { Controller, Pass } from '../api/controller.ts';
import { blocked, isOutcome, type Outcome } from '../api/outcome.ts';
import { Cluster } from './cluster.ts';
import { finalizerAction } from './finalizer.ts';
import type { ReadSet } from './read-set.ts';
import { createServiceClient, durableSleep, type StepContext } from './steps.ts';

/** What the first read gave. */
export interface PassInputs {
  setup: ControllerConfig;
  readSet: ReadSet;
  ahead: InitialRead['ahead'];
}

export interface PassContext extends PassInputs {
  controller: Controller;
  forced: boolean;
  steps: StepContext;
}

export async function runReconcile(context: PassContext): Promise<Outcome> {
  const { controller, setup, readSet } = context;
  const { kind, finalizer } = controller;
  if (setup.missing.length > 0) {
    return blocked('SettingMissing', `the ${controller.name} controller needs ${setup.missing.join(', ')} to be set`);
  }

  const pass = createPass(context);
  let object = pass.cluster.own(kind);
  const setFinalizers = (change: (names: string[]) => string[]) => {
    const latest = readSet.own.object;
    return pass.cluster.patch(kind, latest, { metadata: { finalizers: change(latest.metadata.finalizers ?? []) } });
  };

  const action = finalizerAction(controller, object.metadata);

  if (finalizer && action === 'cleanup') {
    const outcome = checked('cleanup', await finalizer.cleanup(object, pass));
    if (outcome.type === 'converged') await setFinalizers((names) => names.filter((name) => name !== finalizer.name));
    return outcome;
  }
  if (finalizer && action === 'add-finalizer') {
    object = await setFinalizers((names) => [...names, finalizer.name]);
  }
  // It is back in the scope, or another installation has handed it over.
  if (object.metadata.annotations?.[CLEANUP_OWED]?.endsWith(`/${controller.name}`)) {
    object = await pass.cluster.patch(kind, object, { metadata: { annotations: { [CLEANUP_OWED]: null } } });
  }
  return checked('reconcile', await controller.reconcile(object, pass));
}

function checked(method: string, outcome: unknown): Outcome {
  if (isOutcome(outcome)) return outcome;
  const expected = 'converged(), waiting(reason, message) or blocked(reason, message)';
  throw new TypeError(`${method} must return ${expected}, but returned ${JSON.stringify(outcome) ?? 'nothing'}`);
}

function createPass({ controller, setup, readSet, ahead, forced, steps }: PassContext): Pass {
  const cluster = new Cluster(readSet, ahead, steps);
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
    settings: setup.settings,
    forced,
    get now() {
      return Math.max(readSet.readAt, resumedAt);
    },
    sleep: (milliseconds, label) => durableSleep(milliseconds, label, context),
  };
}
