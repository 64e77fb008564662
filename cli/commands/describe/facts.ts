/** Reads what `describe` shows: the object and its Events from Kubernetes, and the workflow from Temporal. */
import { optionalTsToDate } from '@temporalio/common';
import type { RawObject } from '../../../activities/kubernetes/client.ts';
import { CoreEvent } from '../../../activities/kubernetes/kinds.ts';
import { SECOND } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { isRecord } from '../../../resources/json.ts';
import { suspensionOf } from '../../../resources/object.ts';
import { note } from '../../client/output.ts';
import { errorOf, type Step } from '../../client/passes.ts';
import { findRun, readPassHistory, type Run } from '../../client/runs.ts';
import type { Session } from '../../client/session.ts';

/** Each is null if it does not exist, and undefined if the request for it failed. */
export interface Facts {
  object: Awaited<ReturnType<typeof readObject>> | null | undefined;
  workflow: Awaited<ReturnType<typeof readWorkflow>> | null;
  /** Describes a change that no pass has seen. */
  unseenChange?: string | undefined;
  /** Why the deployment gives the object no workflow. */
  unmanaged?: string | undefined;
}

export interface StepInFlight extends Pick<Step, 'label' | 'type' | 'startedAt'> {
  attempt: number;
  lastError?: string | undefined;
  /** The task queue that the step waits in, until a worker picks it up. */
  queuedOn?: string | undefined;
}

const MAX_EVENTS = 10;
/** `PENDING_ACTIVITY_STATE_SCHEDULED` in Temporal's API. */
const SCHEDULED = 1;
/** A healthy worker picks up a workflow task in much less time than this. */
const STALLED_AFTER = 5 * SECOND;

export async function readObject(session: Session, object: RawObject) {
  const { uid, generation, deletionTimestamp, finalizers = [], annotations } = object.metadata;
  const conditions = isRecord(object.status) && Array.isArray(object.status.conditions) ? object.status.conditions : [];
  const events = await readEvents(session, object).catch((error: unknown) => {
    note(`Events are left out: ${messageOf(error)}`);
    return [];
  });
  return {
    uid,
    generation,
    deletionTimestamp,
    finalizers,
    suspended: suspensionOf({ annotations }),
    conditions: conditions.filter(isRecord).map((one) => pick(one, ['type', 'status', 'reason', 'message'])),
    events,
  };
}

/** Returns the latest Events, oldest first. */
async function readEvents(session: Session, { metadata: { uid, namespace = 'default' } }: RawObject) {
  const selection = { namespace, fieldSelector: `involvedObject.uid=${uid}` };
  const items = await session.askCluster((api, signal) => api.list(CoreEvent, selection, signal));
  return items
    .map((event) => ({
      ...pick(event, ['type', 'reason', 'message']),
      count: Number(event.count ?? 1),
      lastSeen: textOf(event.lastTimestamp ?? event.eventTime),
    }))
    .sort((a, b) => a.lastSeen.localeCompare(b.lastSeen))
    .slice(-MAX_EVENTS);
}

function pick<Key extends string>(from: Record<string, unknown>, keys: readonly Key[]): Record<Key, string> {
  return Object.fromEntries(keys.map((key) => [key, textOf(from[key])])) as Record<Key, string>;
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

export async function readWorkflow(session: Session, workflowId: string) {
  const run = await findRun(session, workflowId);
  if (!run) return undefined;
  const { passes, inFlight } = await readPassHistory(session, run, 1);
  const step = inFlight?.findLast(({ result }) => result === 'running');
  return {
    runId: run.runId,
    status: run.status,
    url: session.links?.run(workflowId, run.runId),
    state: run.state,
    step: step && inFlightOf(step, run),
    failedStep: passes[0]?.outcome === 'converged' ? undefined : passes[0]?.steps.findLast(({ error }) => error),
    stalledSince: stalledSince(run),
  };
}

/** The history shows attempts only after the step ends. Until then they are in the run's pending activities. */
function inFlightOf({ label, type, startedAt }: Step, { raw }: Run): StepInFlight {
  const pending = raw.pendingActivities?.toSorted((a, b) => Number(a.activityId) - Number(b.activityId)).at(-1);
  if (type !== 'activity' || !pending) return { label, type, startedAt, attempt: 1 };
  const queuedOn = Number(pending.state) === SCHEDULED ? pending.activityOptions?.taskQueue?.name : undefined;
  const lastError = errorOf(pending.lastFailure);
  return { label, type, startedAt, attempt: pending.attempt ?? 1, lastError, queuedOn: queuedOn ?? undefined };
}

/** Returns when the workflow task was queued, if it has waited too long for a worker. */
function stalledSince({ raw: { pendingWorkflowTask: task } }: Run): string | undefined {
  const since = task?.startedTime ? undefined : optionalTsToDate(task?.originalScheduledTime ?? task?.scheduledTime);
  return since && Date.now() - since.getTime() > STALLED_AFTER ? since.toISOString() : undefined;
}
