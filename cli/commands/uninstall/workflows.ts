/** The half of an uninstall that is in Temporal. */
import { WorkflowNotFoundError } from '@temporalio/client';
import { SECOND } from '../../../resources/duration.ts';
import { statusQuery } from '../../../workflows/lifecycle/protocol.ts';
import type { Target } from '../../client/names.ts';
import { findRun } from '../../client/runs.ts';
import type { Session } from '../../client/session.ts';

/** Time for a worker to take over a workflow from one that has died, and to replay it. */
const ANSWER_WITHIN = 5 * SECOND;

/** Temporal's index lists a workflow for a while after its end. */
export async function firstRunning(session: Session, listed: readonly Target[]): Promise<Target | undefined> {
  for (const target of listed) if ((await findRun(session, target.workflowId))?.status === 'RUNNING') return target;
  return undefined;
}

/** Only a live worker answers a query. The list of pollers would not do: it keeps a stopped one for minutes. */
export function hasWorker(session: Session, { workflowId }: Target): Promise<boolean> {
  const asking = session.askTemporal(
    (client) => client.workflow.getHandle(workflowId).query(statusQuery),
    ANSWER_WITHIN,
  );
  return asking.then(
    () => true,
    () => false,
  );
}

/** Terminates, since a cancellation would wait for a worker. False if it had already ended. */
export async function end(session: Session, { workflowId }: Target): Promise<boolean> {
  try {
    const reason = `${session.program.name} uninstall`;
    await session.askTemporal((client) => client.workflow.getHandle(workflowId).terminate(reason));
    return true;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return false;
    throw error;
  }
}
