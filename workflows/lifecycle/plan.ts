import { kindKey } from '../../resources/kind.ts';
import { isDeleting, type Ref } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import { blocked, converged } from '../api/outcome.ts';
import { NOT_MANAGED, type Plan } from './protocol.ts';
import { holdsFinalizer, manages } from './revision.ts';
import { act } from './reconcile.ts';
import { clusterService } from './cluster.ts';
import { Ledger } from './read-set.ts';
import { planOf, Preview } from './dry-run.ts';
import { connect } from './steps.ts';
import { TaskBudget } from './task-budget.ts';

/** The workflow behind `steward plan`: one pass, suspended or not, whose reads are real and whose writes are not. */
export async function plan(controller: Controller, ref: Ref): Promise<Plan> {
  const [preview, budget] = [new Preview(), new TaskBudget()];
  const ending = await preview.run(async () => {
    const lookup = { controller: controller.name, kind: kindKey(controller.kind), ref, ahead: [] };
    const { setup, reading, readAt } = await connect(clusterService, { budget }).open(lookup);
    if (!setup) return blocked(NOT_MANAGED, `the controller ${controller.name} is switched off`);
    if (!reading || !manages(controller, setup, reading))
      return blocked(NOT_MANAGED, 'it does not exist, or Steward does not manage it');
    if (isDeleting(reading.object) && !holdsFinalizer(controller, reading.object)) return converged();

    const ledger = new Ledger(controller, setup, reading, readAt);
    return act({ controller, setup, ledger, ahead: [], forced: false, steps: { preview, budget } });
  });
  if (budget.exhausted) await budget.startNewTask();
  return planOf(preview, ending);
}
