/** What Temporal's replies say about a running workflow. Nothing here throws on one that was started by hand. */
import type { WorkflowService } from '@temporalio/client';
import { mapFromPayloads } from '@temporalio/common';
import { SECOND } from '../../resources/duration.ts';
import { readState } from '../../workflows/lifecycle/messages.ts';
import { payloadConverter } from '../../workflows/lifecycle/payload-converter.ts';
import type { State } from '../../workflows/lifecycle/protocol.ts';

type Reply<Method extends keyof WorkflowService> = WorkflowService[Method] extends (...args: never[]) => infer Result
  ? Awaited<Result>
  : never;
type Description = Reply<'describeWorkflowExecution'>;
type Info = NonNullable<Description['workflowExecutionInfo']>;
export type HistoryEvent = NonNullable<
  NonNullable<Reply<'getWorkflowExecutionHistoryReverse'>['history']>['events']
>[number];

/** Of `WorkflowExecutionStatus` and `PendingActivityState` in Temporal's API. */
const RUNNING = 1;
const TERMINATED = 5;
const STARTED = 2;
/** `WORKFLOW_TASK_FAILED_CAUSE_UNHANDLED_COMMAND` and `TIMEOUT_TYPE_START_TO_CLOSE`. */
const SIGNAL_CAME_FIRST = 1;
const START_TO_CLOSE = 1;
/** A worker that dies with a task costs it one attempt, and so does each other one that a rolling update stops. */
const STUCK_AFTER = 3;
const OVERDUE = 30 * SECOND;

/** A running workflow. It has no revision until its first pass is over. */
export interface ListedWorkflow extends Pick<
  Partial<State>,
  'ref' | 'uid' | 'revision' | 'resourceVersion' | 'phase' | 'build'
> {
  /** It may be stuck, which only a direct look-up can tell. */
  suspect?: boolean;
}

export interface DescribedWorkflow extends ListedWorkflow {
  workflowId: string;
  runId: string;
  state: State | undefined;
  terminated: boolean;
  /** It waits for a workflow task or an activity, so its memo is not the last word. */
  busy: boolean;
  /** The attempt at its workflow task, if a worker has had that, and no activity of it is running. */
  taskAttempt: number | undefined;
  /** Set if it was started with another type or task queue than the controller's, and says with which. */
  misplaced: string | undefined;
}

export function listed(info: Info): ListedWorkflow {
  const state = stateOf(info);
  // Recent servers set this attribute on a workflow whose tasks keep failing.
  const reported = info.searchAttributes?.indexedFields?.TemporalReportedProblems !== undefined;
  const overdue = Date.now() - Date.parse(state?.nextPassAt ?? '') > OVERDUE;
  return { ...summaryOf(state), suspect: reported || overdue || state?.phase === 'Reconciling' };
}

/** Undefined unless it is running, or was terminated. */
export function described(
  reply: Description,
  expected: { type: string; taskQueue: string },
): DescribedWorkflow | undefined {
  const { workflowExecutionInfo: info, executionConfig, pendingWorkflowTask, pendingActivities } = reply;
  if (!info || ![RUNNING, TERMINATED].includes(Number(info.status))) return undefined;
  const [type, taskQueue, state] = [info.type?.name, executionConfig?.taskQueue?.name, stateOf(info)];
  const isOurs = type === expected.type && taskQueue === expected.taskQueue;
  const attempt = pendingWorkflowTask?.attempt ?? 0;
  const isActing = pendingActivities.some((activity) => Number(activity.state) >= STARTED);
  return {
    ...summaryOf(state),
    workflowId: info.execution?.workflowId ?? '',
    runId: info.execution?.runId ?? '',
    state,
    terminated: Number(info.status) === TERMINATED,
    busy: Boolean(pendingWorkflowTask) || pendingActivities.length > 0,
    taskAttempt: (attempt > 1 || pendingWorkflowTask?.startedTime) && !isActing ? attempt : undefined,
    misplaced: isOurs ? undefined : `the type ${type} and the task queue ${taskQueue}`,
  };
}

/**
 * Why a run's workflow tasks keep failing. Undefined if they do not.
 *
 * Temporal records only the first failure of a task, and counts the others as attempts. But a signal that comes meanwhile
 * starts that count again, so both have to be added up.
 * @param events The end of its history, latest first.
 */
export function taskFailureIn(events: readonly HistoryEvent[], attempt: number): string | undefined {
  const completed = events.findIndex((event) => event.workflowTaskCompletedEventAttributes);
  const failures = events.slice(0, completed < 0 ? undefined : completed).filter((event) => {
    const { workflowTaskFailedEventAttributes: failed, workflowTaskTimedOutEventAttributes: timedOut } = event;
    return failed ? Number(failed.cause) !== SIGNAL_CAME_FIRST : Number(timedOut?.timeoutType) === START_TO_CLOSE;
  });
  if (failures.length + Math.max(0, attempt - 2) < STUCK_AFTER) return undefined;
  const message = failures.map((event) => event.workflowTaskFailedEventAttributes?.failure?.message).find(Boolean);
  return message ?? 'they time out, as when a pass loops without end or makes its worker crash';
}

/** Why Temporal itself terminated a run, as it does for one that exceeds a limit. Undefined if a person did. */
export function serverTerminationIn(events: readonly HistoryEvent[]): string | undefined {
  const termination = events.find((event) => event.workflowExecutionTerminatedEventAttributes);
  const { identity, reason } = termination?.workflowExecutionTerminatedEventAttributes ?? {};
  if (identity !== 'history-service') return undefined;
  return reason === 'GrpcMessageTooLarge' ? 'a workflow task was too large; the limit is 4 MB' : (reason ?? '');
}

function stateOf({ memo }: Info): State | undefined {
  return readState(mapFromPayloads(payloadConverter, memo?.fields));
}

function summaryOf(state: State | undefined): ListedWorkflow {
  const { ref, uid, revision, resourceVersion, phase, build } = state ?? {};
  return { ref, uid, revision, resourceVersion, phase, build };
}
