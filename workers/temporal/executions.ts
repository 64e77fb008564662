/** Parses Temporal's replies about a workflow. Nothing here throws, even for a workflow that was started by hand. */
import type { WorkflowService } from '@temporalio/client';
import { mapFromPayloads } from '@temporalio/common';
import { SECOND } from '../../resources/duration.ts';
import { parseState } from '../../workflows/lifecycle/messages.ts';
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

/** Values of `WorkflowExecutionStatus` and `PendingActivityState` in Temporal's API. */
const RUNNING = 1;
const TERMINATED = 5;
const STARTED = 2;
/** `WORKFLOW_TASK_FAILED_CAUSE_UNHANDLED_COMMAND` and `TIMEOUT_TYPE_START_TO_CLOSE`. */
const SIGNAL_CAME_FIRST = 1;
const START_TO_CLOSE = 1;
/** Fewer failures are normal: a task loses an attempt to each worker that dies or is stopped while holding it. */
const STUCK_AFTER = 3;
/**
 * A healthy task times out too, if its worker is overloaded. Temporal gives the fourth attempt 5 s more, so that attempt
 * is waited for. Signals can keep a task from ever reaching it, so this also limits the timeouts in the history.
 */
const STUCK_AFTER_TIMEOUTS = 4;
const OVERDUE = 30 * SECOND;

/** A running workflow. It has no revision until its first pass is over. */
export interface ListedWorkflow extends Pick<
  Partial<State>,
  | 'ref'
  | 'uid'
  | 'revision'
  | 'resourceVersion'
  | 'phase'
  | 'build'
  | 'passes'
  | 'since'
  | 'nextPassAt'
  | 'reason'
  | 'expected'
> {
  /** The workflow may be stuck, which only a direct lookup can confirm. */
  suspect?: boolean;
}

export interface DescribedWorkflow extends ListedWorkflow {
  workflowId: string;
  runId: string;
  state: State | undefined;
  terminated: boolean;
  /** The workflow is waiting for a workflow task or an activity, so its memo may be about to change. */
  busy: boolean;
  /** The workflow task's attempt number. Set only if a worker has taken the task and no activity is running. */
  taskAttempt: number | undefined;
  /** Set if the workflow's type or task queue is not the controller's. It names the ones that the workflow has. */
  misplaced: string | undefined;
}

export function parseListEntry(info: Info): ListedWorkflow {
  const state = stateOf(info);
  // Recent servers set this attribute on a workflow whose tasks keep failing.
  const reported = info.searchAttributes?.indexedFields?.TemporalReportedProblems !== undefined;
  const overdue = Date.now() - Date.parse(state?.nextPassAt ?? '') > OVERDUE;
  return { ...summaryOf(state), suspect: reported || overdue || state?.phase === 'Reconciling' };
}

/** Returns undefined unless the workflow is running or was terminated. */
export function parseDescription(
  reply: Description,
  expected: { type: string; taskQueue: string },
): DescribedWorkflow | undefined {
  const { workflowExecutionInfo: info, executionConfig, pendingWorkflowTask, pendingActivities } = reply;
  if (!info || ![RUNNING, TERMINATED].includes(Number(info.status))) return undefined;
  const [type, taskQueue, state] = [info.type?.name, executionConfig?.taskQueue?.name, stateOf(info)];
  const isExpected = type === expected.type && taskQueue === expected.taskQueue;
  const attempt = pendingWorkflowTask?.attempt ?? 0;
  const hasRunningActivity = pendingActivities.some((activity) => Number(activity.state) >= STARTED);
  return {
    ...summaryOf(state),
    workflowId: info.execution?.workflowId ?? '',
    runId: info.execution?.runId ?? '',
    state,
    terminated: Number(info.status) === TERMINATED,
    busy: Boolean(pendingWorkflowTask) || pendingActivities.length > 0,
    taskAttempt: (attempt > 1 || pendingWorkflowTask?.startedTime) && !hasRunningActivity ? attempt : undefined,
    misplaced: isExpected ? undefined : `the type ${type} and the task queue ${taskQueue}`,
  };
}

/**
 * Returns why a run's workflow tasks keep failing, or undefined if they do not. Temporal records the failure of a
 * first attempt, and only counts the later ones. A signal, or leaving the sticky queue, starts a new first attempt.
 * @param events The last events of the run's history, latest first.
 */
export function taskFailureIn(events: readonly HistoryEvent[], attempt: number): string | undefined {
  const completed = events.findIndex((event) => event.workflowTaskCompletedEventAttributes);
  const failures = events.slice(0, completed < 0 ? undefined : completed).filter((event) => {
    const { workflowTaskFailedEventAttributes: failed, workflowTaskTimedOutEventAttributes: timedOut } = event;
    return failed ? Number(failed.cause) !== SIGNAL_CAME_FIRST : Number(timedOut?.timeoutType) === START_TO_CLOSE;
  });
  const message = failures.map((event) => event.workflowTaskFailedEventAttributes?.failure?.message).find(Boolean);
  if (message) return failures.length + Math.max(0, attempt - 2) < STUCK_AFTER ? undefined : message;
  if (Math.max(failures.length, attempt - 1) < STUCK_AFTER_TIMEOUTS) return undefined;
  return 'they time out, as when a pass loops without end, or its worker crashes or is overloaded';
}

/** Returns why Temporal itself terminated a run, such as for exceeding a limit. Returns undefined if a client did. */
export function serverTerminationIn(events: readonly HistoryEvent[]): string | undefined {
  const termination = events.find((event) => event.workflowExecutionTerminatedEventAttributes);
  const { identity, reason } = termination?.workflowExecutionTerminatedEventAttributes ?? {};
  if (identity !== 'history-service') return undefined;
  return reason === 'GrpcMessageTooLarge' ? 'a workflow task was too large; the limit is 4 MB' : (reason ?? '');
}

function stateOf({ memo }: Info): State | undefined {
  return parseState(mapFromPayloads(payloadConverter, memo?.fields));
}

function summaryOf(state: State | undefined): ListedWorkflow {
  const { ref, uid, revision, resourceVersion, phase, build, passes, since, nextPassAt, reason, expected } =
    state ?? {};
  return { ref, uid, revision, resourceVersion, phase, build, passes, since, nextPassAt, reason, expected };
}
