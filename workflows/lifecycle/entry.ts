/** The entry of the workflow bundle. */
import { workflowInfo } from '@temporalio/workflow';
import { controllersIn } from '../api/controller.ts';
import { controllerFiles } from './controller-files.ts';
import { workflowFor } from './lifecycle.ts';

// The SDK captures and formats a stack for every promise, which at the default depth is a third of a pass's work.
(Error as { stackTraceLimit?: number }).stackTraceLimit = 2;

/** Temporal runs the default export for every workflow type. */
export default function workflow(input: unknown) {
  const { workflowType } = workflowInfo();
  const controller = controllersIn(controllerFiles).find(({ name }) => name === workflowType);
  // This fails only the task, so a newer worker that has the controller can still take it.
  if (!controller) throw new Error(`this build has no controller ${workflowType}`);
  return workflowFor(controller)(input);
}
