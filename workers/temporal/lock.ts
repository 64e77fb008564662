import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import type { TemporalClient } from './client.ts';

/**
 * Takes a lock that all clients of the namespace share: a workflow that no worker runs, of which Temporal lets only one
 * be open under an ID. Gives the function that releases it, or undefined if somebody else has it.
 * @param lease The milliseconds after which it is released anyway.
 */
export async function tryLock(temporal: TemporalClient, name: string, lease: number) {
  const staticSummary = 'A lock that one replica holds for a moment. It needs no worker.';
  const options = { workflowId: name, taskQueue: name, workflowExecutionTimeout: lease, staticSummary };
  try {
    const { firstExecutionRunId: runId } = await temporal.call((client) => client.workflow.start(name, options));
    return async (): Promise<void> => {
      // If this fails, the lease ends the lock.
      await temporal.call((client) => client.workflow.getHandle(name, runId).terminate('released')).catch(() => {});
    };
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
    throw error;
  }
}
