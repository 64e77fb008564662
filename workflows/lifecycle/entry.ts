/** The entry of the workflow bundle. */
import { ApplicationFailure, workflowInfo } from '@temporalio/workflow';
import { controllersIn } from '../api/controller.ts';
import { controllerFiles } from './controller-files.ts';
import { Lifecycle } from './lifecycle.ts';
import { parseInput } from './messages.ts';
import { plan } from './plan.ts';

/** Temporal runs the default export for every workflow type. */
export default function workflow(rawInput: unknown) {
  const { workflowType, workflowId } = workflowInfo();
  const controller = controllersIn(controllerFiles).find(({ name }) => name === workflowType);
  // This fails only the workflow task, so a newer worker that has the controller can still run it.
  if (!controller) throw new Error(`this build has no controller ${workflowType}`);

  const input = parseInput(controller.name, workflowId, rawInput);
  if (!input) {
    const expected = `${controller.name}/<namespace>/<name>`;
    throw ApplicationFailure.nonRetryable(`the workflow ID ${workflowId} names no resource; expected ${expected}`);
  }
  const ref = { namespace: input.namespace, name: input.name };
  return input.plan ? plan(controller, ref, input.manifests) : new Lifecycle(controller, input).run(input);
}
