/**
 * The part of a pass that follows its first read: it handles the finalizer, calls the controller's code, and writes the
 * status that the code returns.
 *
 * Guarantees: the finalizer is added before `reconcile` runs, and removed only after `cleanup` has converged.
 * Assumes: the caller has checked that the object is managed, and is not waiting only for other finalizers.
 */
import { workflowInfo } from '@temporalio/workflow';
import { fieldChanges } from '../../resources/changes.ts';
import { kindKey, type Kind } from '../../resources/kind.ts';
import { CLEANUP_OWED, type ParsedObject } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import { blocked, isOutcome, type Outcome } from '../api/outcome.ts';
import { Patcher } from '../api/patcher.ts';
import type { ClusterSteps } from './cluster-service.ts';
import type { Cluster } from './cluster.ts';
import { finalizerAction, finalizersOf, holdsFinalizer } from './finalizer.ts';
import { createPass, type PassContext } from './pass.ts';
import type { Runtime } from './runtime.ts';

export async function runReconcile(context: PassContext): Promise<Outcome> {
  const { controller, config, readSet } = context;
  const { kind, finalizer } = controller;
  if (config.missing.length > 0) {
    return blocked('SettingMissing', `the ${controller.name} controller needs ${config.missing.join(', ')} to be set`);
  }

  const { pass, run } = createPass(context);
  let object = pass.cluster.own(kind);
  const setFinalizers = (change: (names: string[]) => string[]) => {
    const latest = readSet.own.object;
    return pass.cluster.patch(kind, latest, { metadata: { finalizers: change(latest.metadata.finalizers ?? []) } });
  };

  async function call(method: string, code: () => Promise<Outcome>): Promise<Outcome> {
    const outcome = await run(async () => checkOutcome(method, await code()));
    if (outcome.status)
      await writeStatus(
        pass.cluster,
        kind as Kind<{ status?: object }>,
        outcome.status as object,
        context.steps.runtime,
      );
    return outcome;
  }

  const action = finalizerAction(controller, object.metadata);
  const ours = finalizersOf(controller);

  if (finalizer && action === 'cleanup') {
    const outcome = await call('cleanup', () => finalizer.cleanup(object, pass));
    if (outcome.type === 'converged') await setFinalizers((names) => names.filter((name) => !ours.includes(name)));
    return outcome;
  }
  if (action === 'add-finalizer') {
    object = await setFinalizers((names) => [...names, ...ours.filter((name) => !names.includes(name))]);
  }
  // The object is back in scope, or another installation has handed it over.
  if (object.metadata.annotations?.[CLEANUP_OWED]?.endsWith(`/${controller.name}`)) {
    object = await pass.cluster.patch(kind, object, { metadata: { annotations: { [CLEANUP_OWED]: null } } });
  }
  return call('reconcile', () => controller.reconcile(object, pass));
}

/**
 * Marks an object that has left the selector, so that it comes back into scope for cleanup when it is deleted. The
 * finalizer alone does not say who must clean up: the replaced controller and other installations use the same one.
 */
export async function markCleanupOwed(
  controller: Controller,
  { object, digest }: ParsedObject,
  cluster: ClusterSteps,
): Promise<void> {
  const { namespace, name, uid, resourceVersion, annotations } = object.metadata;
  if (!holdsFinalizer(controller, object.metadata) || annotations?.[CLEANUP_OWED] !== undefined) return;
  await cluster.patch({
    kind: kindKey(controller.kind),
    base: { namespace, name, uid, resourceVersion, digest },
    patch: { metadata: { annotations: { [CLEANUP_OWED]: `${workflowInfo().namespace}/${controller.name}` } } },
  });
}

async function writeStatus(
  cluster: Cluster,
  kind: Kind<{ status?: object }>,
  status: object,
  runtime: Runtime,
): Promise<void> {
  const patcher = new Patcher(cluster, kind, cluster.own(kind));
  await patcher.setStatus(status);
  // TypeScript does not notice a misspelt field here, and the API server prunes it silently.
  const lost = fieldChanges(patcher.object.status ?? {}, status, 'status').filter(
    ({ from, to }) => from === undefined && to !== null,
  );
  if (lost.length === 0) return;
  const fields = lost.map(({ path }) => path).join(', ');
  runtime.log('warn', `the returned status has fields that the kind's schema or its CRD lacks: ${fields}`);
}

function checkOutcome(method: string, outcome: unknown): Outcome {
  if (isOutcome(outcome)) return outcome;
  const expected = 'converged(), waiting(reason, message) or blocked(reason, message)';
  throw new TypeError(`${method} must return ${expected}, but returned ${JSON.stringify(outcome) ?? 'nothing'}`);
}
