/** The Temporal half of an uninstall. */
import { SECOND } from '../../../resources/duration.ts';
import { ignoreNotFound } from '../../../workers/temporal/client.ts';
import { statusQuery } from '../../../workflows/lifecycle/protocol.ts';
import type { Target } from '../../client/names.ts';
import { findRun } from '../../client/runs.ts';
import type { Session } from '../../client/session.ts';

/** Long enough for a worker to take over a workflow from one that has died, and to replay it. */
const QUERY_TIMEOUT = 5 * SECOND;

/** Checks each workflow directly, because the visibility store still lists one for a while after it ends. */
export async function firstRunning(session: Session, listed: readonly Target[]): Promise<Target | undefined> {
  for (const target of listed) if ((await findRun(session, target.workflowId))?.status === 'RUNNING') return target;
  return undefined;
}

/** Sends a query, which only a live worker answers. The list of pollers still shows a stopped worker for minutes. */
export function hasWorker(session: Session, { workflowId }: Target): Promise<boolean> {
  return session
    .askTemporal((client) => client.workflow.getHandle(workflowId).query(statusQuery), QUERY_TIMEOUT)
    .then(() => true)
    .catch(() => false);
}

/** Unlike cancellation, termination needs no worker. Returns false if the workflow had already ended. */
export async function terminate(session: Session, { workflowId }: Pick<Target, 'workflowId'>): Promise<boolean> {
  const reason = `${session.program.name} uninstall`;
  const request = session.askTemporal((client) => client.workflow.getHandle(workflowId).terminate(reason));
  return (await request.then(() => true).catch(ignoreNotFound)) ?? false;
}
