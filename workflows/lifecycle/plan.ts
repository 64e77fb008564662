import { kindKey } from '../../resources/kind.ts';
import type { AppliedObject } from '../../resources/manifests.ts';
import type { Ref } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import { blocked, converged } from '../api/outcome.ts';
import { clusterService } from './cluster-service.ts';
import { DryRun, planOf } from './dry-run.ts';
import { temporaryMemory } from './durable-context.ts';
import { finalizerAction } from './finalizer.ts';
import { ManifestReads } from './manifest-reads.ts';
import { NOT_MANAGED, outdatedPlan, type Plan } from './protocol.ts';
import { ReadSet } from './read-set.ts';
import { runReconcile } from './reconcile.ts';
import { manages } from './revision.ts';
import { createServiceClient } from './steps.ts';
import { TaskBudget } from './task-budget.ts';
import { workflowRuntime } from './workflow-runtime.ts';

/** The workflow of `steward plan`. It runs one pass as a dry run, even if the object is suspended. */
export async function plan(controller: Controller, ref: Ref, applied?: AppliedObject[]): Promise<Plan> {
  const manifests = applied && new ManifestReads(applied);
  const [dryRun, budget] = [new DryRun({ runsPreviews: true, manifests }), new TaskBudget()];
  const steps = { runtime: workflowRuntime, dryRun, budget };
  const result = await dryRun.run(async () => {
    const lookup = { controller: controller.name, kind: kindKey(controller.kind), ref, ahead: [] };
    const cluster = createServiceClient(clusterService, steps);
    const initial = await cluster.open({ ...lookup, style: controller.conditions });
    const { setup: config, reading: parsed, readAt } = initial;
    if (!config) return blocked(NOT_MANAGED, `the controller ${controller.name} is switched off`);
    if (!parsed && manifests) return blocked(NOT_MANAGED, "it is outside the workers' --namespaces or --selector");
    if (!parsed) return blocked(NOT_MANAGED, 'it does not exist, or Steward does not manage it');
    if (!manages(controller, config, parsed))
      return blocked(NOT_MANAGED, `the controller ${controller.name} does not select it`);
    if (finalizerAction(controller, parsed.object.metadata) === 'wait-for-others') return converged();

    const readSet = new ReadSet(controller, config, parsed, readAt);
    return runReconcile({ controller, config, readSet, initial, forced: false, memory: temporaryMemory(), steps });
  });
  if (budget.exhausted) await budget.startNewTask();
  if (!manifests?.outdatedRole) return { ...planOf(dryRun, result), reads: manifests?.reads };
  return outdatedPlan(manifests.outdatedRole);
}
