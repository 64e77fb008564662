/** What Temporal knows of a resource. */
import { optionalTsToDate } from '@temporalio/common';
import { SECOND } from '../../../resources/duration.ts';
import { errorOf, type Step } from '../../client/passes.ts';
import { findRun, readPassHistory, type Run } from '../../client/runs.ts';
import type { Session } from '../../client/session.ts';

export type WorkflowFacts = NonNullable<Awaited<ReturnType<typeof readWorkflow>>>;

export interface StepInFlight extends Pick<Step, 'label' | 'type' | 'startedAt'> {
  attempt: number;
  lastError?: string | undefined;
  /** The task queue, while no worker has taken the step from it. */
  queuedOn?: string | undefined;
}

/** `PENDING_ACTIVITY_STATE_SCHEDULED` in Temporal's API. */
const SCHEDULED = 1;
/** A worker that lives takes a workflow's task well within this. */
const UNATTENDED = 5 * SECOND;

export async function readWorkflow(session: Session, workflowId: string) {
  const run = await findRun(session, workflowId);
  if (!run) return undefined;
  const { passes, inFlight } = await readPassHistory(session, run, 1);
  const step = run.status === 'RUNNING' ? inFlight?.findLast(({ result }) => result === 'running') : undefined;
  return {
    runId: run.runId,
    status: run.status,
    url: session.linkTo(workflowId, run.runId),
    state: run.state,
    step: step && inFlightOf(step, run),
    failedStep: passes[0]?.outcome === 'converged' ? undefined : passes[0]?.steps.findLast(({ error }) => error),
    stalledSince: stalledSince(run),
  };
}

/** An attempt enters the history only once the step is over; until then the server keeps it apart. */
function inFlightOf({ label, type, startedAt }: Step, { raw }: Run): StepInFlight {
  const pending = raw.pendingActivities?.toSorted((a, b) => Number(a.activityId) - Number(b.activityId)).at(-1);
  if (type !== 'activity' || !pending) return { label, type, startedAt, attempt: 1 };
  const queuedOn = Number(pending.state) === SCHEDULED ? pending.activityOptions?.taskQueue?.name : undefined;
  const lastError = errorOf(pending.lastFailure);
  return { label, type, startedAt, attempt: pending.attempt ?? 1, lastError, queuedOn: queuedOn ?? undefined };
}

/** Since when the workflow has had work to do that no worker has taken. */
function stalledSince({ raw: { pendingWorkflowTask: task } }: Run): string | undefined {
  const since = task?.startedTime ? undefined : optionalTsToDate(task?.originalScheduledTime ?? task?.scheduledTime);
  return since && Date.now() - since.getTime() > UNATTENDED ? since.toISOString() : undefined;
}
