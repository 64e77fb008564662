/** Reads passes from a run's history. A pass starts with its initial read, and ends when the memo records it. */
import type { WorkflowHandle } from '@temporalio/client';
import { optionalTsToDate, type ProtoFailure } from '@temporalio/common';
import type { InitialRead } from '../../activities/kubernetes/activities.ts';
import { NOTICE_TIMER, plainType, type PassSummary, type State } from '../../workflows/lifecycle/protocol.ts';
import { decode, savedState } from './memo.ts';

export type HistoryEvent = NonNullable<Awaited<ReturnType<WorkflowHandle['fetchHistory']>>['events']>[number];

export interface Step {
  label: string;
  /** A local activity such as a Kubernetes call, an activity on a role's task queue, or a timer. */
  type: 'local' | 'activity' | 'sleep';
  result: 'done' | 'failed' | 'cancelled' | 'running';
  attempts: number;
  startedAt?: string | undefined;
  /** Milliseconds, including the time in the queue and all attempts. */
  duration?: number | undefined;
  error?: string | undefined;
}

export interface Pass extends PassSummary {
  duration: number;
  runId: string;
  steps: Step[];
}

const INITIAL_READ = 'cluster.open';

/** Builds the passes of one run from its events, which must be read in order. */
export class RunReader {
  readonly runId: string;
  readonly passes: Pass[] = [];
  previousRunId: string | undefined;
  state: State | undefined;
  /** The controller's configuration at the last initial read. */
  config: InitialRead['setup'];
  #steps: Step[] | undefined;
  /** Steps by the ID of the event that started them. */
  readonly #running = new Map<string, Step>();

  constructor(runId: string, events: readonly HistoryEvent[] = []) {
    this.runId = runId;
    for (const event of events) this.read(event);
  }

  /** The steps of the current pass so far, if one of them is still running. */
  get inFlight(): Step[] | undefined {
    return this.#steps?.some(({ result }) => result === 'running') ? this.#steps : undefined;
  }

  /** Returns the pass that the event ends, if it ends one. */
  read(event: HistoryEvent): Pass | undefined {
    const started = event.workflowExecutionStartedEventAttributes;
    if (started) {
      this.previousRunId = started.continuedExecutionRunId || undefined;
      this.state = savedState(started.memo);
    }
    this.#readLocalStep(event);
    this.#readActivityOrTimer(event);

    const state = savedState(event.workflowPropertiesModifiedEventAttributes?.upsertedMemo);
    if (!state) return undefined;
    const before = this.state;
    this.state = state;
    // The memo is also written between passes and during them.
    if (!state.lastPass || (state.lastPass.startedAt === before?.lastPass?.startedAt && state.passes === before.passes))
      return undefined;
    const pass = { ...state.lastPass, runId: this.runId, steps: this.#steps ?? [] };
    this.#steps = undefined;
    this.passes.push(pass);
    return pass;
  }

  #readLocalStep(event: HistoryEvent): void {
    const { markerName, details, failure } = event.markerRecordedEventAttributes ?? {};
    if (markerName !== 'core_local_activity') return;
    const marker = decode<{ activity_type: string; attempt: number }>(details?.data?.payloads?.[0]);
    // Starting a new list also drops an earlier read of a suspended object, which no pass followed.
    if (marker && plainType(marker.activity_type) === INITIAL_READ) {
      const read = decode<InitialRead>(details?.result?.payloads?.[0]);
      this.#steps = read?.declined ? undefined : [];
      this.config = read?.setup ?? this.config;
    }
    const cancelled = failure?.canceledFailureInfo ?? failure?.cause?.canceledFailureInfo;
    this.#steps?.push({
      label: labelOf(event, marker?.activity_type),
      type: 'local',
      result: cancelled ? 'cancelled' : failure ? 'failed' : 'done',
      attempts: marker?.attempt ?? 1,
      error: cancelled ? undefined : errorOf(failure),
    });
  }

  #readActivityOrTimer(event: HistoryEvent): void {
    const at = optionalTsToDate(event.eventTime);
    const scheduled = event.activityTaskScheduledEventAttributes;
    // A timer outside a pass is only the wait for the next pass. The notice's timer may follow a read without a pass.
    const sleeps = event.timerStartedEventAttributes && labelOf(event, undefined) !== NOTICE_TIMER;
    if (this.#steps && (scheduled || sleeps)) {
      const [label, type] = [labelOf(event, scheduled?.activityType?.name), scheduled ? 'activity' : 'sleep'] as const;
      const step: Step = { label, type, result: 'running', attempts: 1, startedAt: at?.toISOString() };
      this.#steps.push(step);
      this.#running.set(String(event.eventId), step);
    }

    const attempt = event.activityTaskStartedEventAttributes;
    const attempted = attempt && this.#running.get(String(attempt.scheduledEventId));
    if (attempted) attempted.attempts = attempt.attempt ?? 1;

    const end = endOf(event);
    const step = end && this.#running.get(String(end.eventId));
    if (!step) return;
    step.result = end.result;
    step.error = errorOf(end.failure);
    step.duration = at && step.startedAt ? at.getTime() - Date.parse(step.startedAt) : undefined;
  }
}

function endOf(event: HistoryEvent) {
  const failed = event.activityTaskFailedEventAttributes ?? event.activityTaskTimedOutEventAttributes;
  if (failed) return { eventId: failed.scheduledEventId, result: 'failed', failure: failed.failure } as const;
  const done =
    event.activityTaskCompletedEventAttributes?.scheduledEventId ?? event.timerFiredEventAttributes?.startedEventId;
  if (done) return { eventId: done, result: 'done' } as const;
  // A pass does not wait for a read to confirm that it was cancelled.
  const cancelled =
    event.activityTaskCancelRequestedEventAttributes?.scheduledEventId ??
    event.timerCanceledEventAttributes?.startedEventId;
  return cancelled ? ({ eventId: cancelled, result: 'cancelled' } as const) : undefined;
}

function labelOf(event: HistoryEvent, fallback: string | null | undefined): string {
  return decode<string>(event.userMetadata?.summary) ?? fallback ?? 'sleep';
}

export function errorOf(failure: ProtoFailure | null | undefined): string | undefined {
  return failure?.activityFailureInfo ? errorOf(failure.cause) : (failure?.message ?? undefined);
}
