/** Reads passes out of a run's history. A pass starts with the step that opens it, and ends with its entry in the memo. */
import type { WorkflowHandle } from '@temporalio/client';
import { optionalTsToDate, type ProtoFailure } from '@temporalio/common';
import type { InitialRead } from '../../activities/kubernetes/activities.ts';
import { plainType, type PassSummary, type State } from '../../workflows/lifecycle/protocol.ts';
import { decode, savedState } from './memo.ts';

export type HistoryEvent = NonNullable<Awaited<ReturnType<WorkflowHandle['fetchHistory']>>['events']>[number];

export interface Step {
  label: string;
  /** In Kubernetes or the like, on a role's task queue, or a sleep. */
  type: 'local' | 'activity' | 'sleep';
  result: 'done' | 'failed' | 'cancelled' | 'running';
  attempts: number;
  startedAt?: string | undefined;
  /** Milliseconds, its wait in the queue and all its attempts included. */
  duration?: number | undefined;
  error?: string | undefined;
}

export interface Pass extends PassSummary {
  duration: number;
  runId: string;
  steps: Step[];
}

const OPENING = 'cluster.open';

/** Takes the events of one run, in order. */
export class RunReader {
  readonly runId: string;
  readonly passes: Pass[] = [];
  previousRunId: string | undefined;
  state: State | undefined;
  #steps: Step[] | undefined;
  /** By the ID of the event that started them. */
  readonly #running = new Map<string, Step>();

  constructor(runId: string, events: readonly HistoryEvent[] = []) {
    this.runId = runId;
    for (const event of events) this.read(event);
  }

  /** The steps so far of a pass that is waiting for one of them. */
  get inFlight(): Step[] | undefined {
    return this.#steps?.some(({ result }) => result === 'running') ? this.#steps : undefined;
  }

  /** Gives the pass that the event ends, if it ends one. */
  read(event: HistoryEvent): Pass | undefined {
    const started = event.workflowExecutionStartedEventAttributes;
    if (started) {
      this.previousRunId = started.continuedExecutionRunId || undefined;
      this.state = savedState(started.memo);
    }
    this.#readLocalStep(event);
    this.#readSlowStep(event);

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
    // This also drops the read of a suspended object, which no pass followed.
    if (marker && plainType(marker.activity_type) === OPENING) {
      this.#steps = decode<InitialRead>(details?.result?.payloads?.[0])?.declined ? undefined : [];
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

  #readSlowStep(event: HistoryEvent): void {
    const at = optionalTsToDate(event.eventTime);
    const scheduled = event.activityTaskScheduledEventAttributes;
    // A timer outside a pass is the wait for the next.
    if (this.#steps && (scheduled || event.timerStartedEventAttributes)) {
      const [label, type] = [labelOf(event, scheduled?.activityType?.name), scheduled ? 'activity' : 'sleep'] as const;
      const step: Step = { label, type, result: 'running', attempts: 1, startedAt: at?.toISOString() };
      this.#steps.push(step);
      this.#running.set(String(event.eventId), step);
    }

    const attempt = event.activityTaskStartedEventAttributes;
    const attempted = attempt && this.#running.get(String(attempt.scheduledEventId));
    if (attempted) attempted.attempts = attempt.attempt ?? 1;

    const end = endOf(event);
    const step = end && this.#running.get(String(end.of));
    if (!step) return;
    step.result = end.result;
    step.error = errorOf(end.failure);
    step.duration = at && step.startedAt ? at.getTime() - Date.parse(step.startedAt) : undefined;
  }
}

function endOf(event: HistoryEvent) {
  const failed = event.activityTaskFailedEventAttributes ?? event.activityTaskTimedOutEventAttributes;
  if (failed) return { of: failed.scheduledEventId, result: 'failed', failure: failed.failure } as const;
  const done =
    event.activityTaskCompletedEventAttributes?.scheduledEventId ?? event.timerFiredEventAttributes?.startedEventId;
  if (done) return { of: done, result: 'done' } as const;
  // A pass does not wait for a read to confirm that it was cancelled.
  const cancelled =
    event.activityTaskCancelRequestedEventAttributes?.scheduledEventId ??
    event.timerCanceledEventAttributes?.startedEventId;
  return cancelled ? ({ of: cancelled, result: 'cancelled' } as const) : undefined;
}

function labelOf(event: HistoryEvent, fallback: string | null | undefined): string {
  return decode<string>(event.userMetadata?.summary) ?? fallback ?? 'sleep';
}

export function errorOf(failure: ProtoFailure | null | undefined): string | undefined {
  return failure?.activityFailureInfo ? errorOf(failure.cause) : (failure?.message ?? undefined);
}

/** It was cut short, and the pass that follows it is the one that counts. */
export function isSuperseded({ outcome, reason }: PassSummary): boolean {
  return outcome === 'waiting' && (reason === 'StaleRead' || reason === 'Interrupted');
}
