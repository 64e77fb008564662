/** What a resource's workflow looks like from outside. Running workflows and users' scripts depend on all of it. */
import { defineQuery, defineSignal } from '@temporalio/workflow';
import type { Lookup } from '../../activities/kubernetes/activities.ts';
import type { FieldChange } from '../../resources/changes.ts';
import type { Build } from '../../resources/controller-config.ts';
import { hash } from '../../resources/json.ts';
import { keyOf, refOf, type Ref } from '../../resources/object.ts';
import type { Outcome } from '../api/outcome.ts';
import { CONTROLLER_ROLE } from '../api/service.ts';

/** Temporal's SQL stores allow no more. */
const MAX_ID_LENGTH = 255;

export function workflowId(controller: string, ref: Ref): string {
  const id = `${controller}/${keyOf(ref)}`;
  if (id.length <= MAX_ID_LENGTH) return id;
  // No name holds a `~`, so a cut ID never equals a whole one.
  const result = `~${hash(id)}`;
  return id.slice(0, MAX_ID_LENGTH - result.length) + result;
}

/** The inverse of `workflowId`. Undefined for an ID that was cut, or that is no resource's. */
export function refIn(controller: string, id: string): Ref | undefined {
  const ref = refOf(id.slice(controller.length + 1));
  return ref.name && !id.includes('~') && workflowId(controller, ref) === id ? ref : undefined;
}

export function taskQueue(program: string, role: string): string {
  return role === CONTROLLER_ROLE ? program : `${program}-${role}`;
}

/** What the Temporal UI itself puts between an activity's type and its summary. */
const BEFORE_LABEL = ' • ';

/** The UI's timeline shows no summary for a local activity, so its label is made part of its type. */
export function labelledType(type: string, label: string): string {
  return type + BEFORE_LABEL + label;
}

/** An activity's type as `<service>.<step>`, without any label. */
export function plainType(type: string): string {
  return type.split(BEFORE_LABEL, 1)[0] ?? type;
}

/** The ID, type and task queue of the workflow whose memo says which cluster the Temporal namespace serves. */
export const CLAIM = 'steward-cluster';

export type Phase = 'Reconciling' | 'Converged' | 'Waiting' | 'Blocked' | 'Retrying' | 'Suspended' | 'Deleting';

export const PHASE_ATTRIBUTE = { name: 'StewardPhase', type: 'KEYWORD' } as const;
export const NAMESPACE_ATTRIBUTE = { name: 'StewardNamespace', type: 'KEYWORD' } as const;

/** Forces a pass. A string is shown as its cause. */
export const reconcileSignal = defineSignal<[reason?: unknown]>('reconcile');
export const changedSignal = defineSignal<[change: unknown]>('changed');
export const statusQuery = defineQuery<Status>('status');

/** The dispatcher's word that something may have changed. */
export interface Change {
  causes: string[];
  /** Absent if the object is gone, or no longer ours. */
  object?: ObservedObject | undefined;
  /** Something came and went since the last signal, so a pass is due even if the revision is the handled one. */
  transient?: boolean | undefined;
  /** Nothing has changed but the code. A pass is due only on a worker whose build is newer than that of the last pass. */
  newBuild?: boolean | undefined;
}

const MAX_CAUSES = 20;

/** Each cause once, up to a limit: a storm of changes must not bloat a signal, or the status. */
export function mergeCauses(earlier: readonly string[], later: readonly string[]): string[] {
  const causes = [...new Set([...earlier, ...later])];
  if (causes.length <= MAX_CAUSES) return causes;
  // Somebody may be waiting for the pass that has their reason among its causes.
  const forced = causes.filter((cause) => cause.startsWith('forced')).slice(-MAX_CAUSES);
  return [...new Set([...forced, ...causes])].slice(0, MAX_CAUSES).concat('and more');
}

export interface ObservedObject {
  uid: string;
  deleting: boolean;
  revision: string;
  resourceVersion?: string | undefined;
  /** A hash of what the object asks for. If that changes during a pass, its outside calls have become pointless. */
  intent?: string | undefined;
  /** The objects that it follows by name. Only a hint at what is worth reading ahead. */
  followed?: Lookup[];
  /** When the dispatcher saw the first of the changes that led to this. */
  since?: number | undefined;
}

export interface Status {
  phase: Phase;
  reason?: string | undefined;
  message?: string | undefined;
  passes: number;
  /** Passes in a row that threw. */
  failures: number;
  nextPassAt?: string | undefined;
  /** Oldest first. */
  recent: PassSummary[];
}

export interface PassSummary {
  startedAt: string;
  causes: string[];
  outcome: Outcome['type'] | 'failed';
  reason?: string | undefined;
  message?: string | undefined;
}

export const MEMO_KEY = 'steward';

/**
 * All that must last. It lives in the memo, where a list can read it. A run that replaces a failed one may get the
 * memo that the failed run started with, so nothing here may be more than a forced pass can make up for.
 */
export interface State extends Omit<Status, 'recent'> {
  /** A long workflow ID is cut, so it does not always tell. */
  ref?: Ref;
  /** Written after every pass, so a history has one memo upsert for each. */
  lastPass?: PassSummary & { duration: number };
  /** Of the object that the rest is about. */
  uid?: string | undefined;
  /** Of the objects as the last pass read or wrote them. */
  revision?: string | undefined;
  /** Of the object as the last pass left it. If the cluster has an earlier one, it has lost that pass's writes. */
  resourceVersion?: string | undefined;
  /** When the oldest change was seen that no converged pass has answered yet. */
  changedAt?: number | undefined;
  /** A forced pass is owed until a pass ends without throwing. */
  forced?: boolean | undefined;
  /** The last value seen of the annotation that forces a pass. */
  requestedAt?: string | undefined;
  /** Passes in a row that were cut short by a stale read. */
  restarts?: number | undefined;
  /** What the pass at `nextPassAt` is for, such as `poll` or `retry 3`. */
  nextCause?: string | undefined;
  /** A worker has booked a turn for that pass at `nextPassAt`. */
  booked?: boolean | undefined;
  /** The one that ran the last pass. */
  build?: Build | undefined;
  /** The pass in flight has cancelled its steps for an edit, not for a deletion. Activities tell the two apart by this. */
  superseded?: boolean | undefined;
}

export interface Input extends Ref {
  /** Run one pass that writes nothing, and return its `Plan`. */
  plan?: boolean;
  /** Handed from run to run at continue-as-new. */
  carried?: { recent: PassSummary[]; due?: ReconcileRequest | undefined };
  /** The dispatcher has started this run in place of a stuck one. The memo says why, and the run records that as an Event. */
  replacement?: boolean | undefined;
}

/** Why a pass is due. */
export interface ReconcileRequest {
  causes: string[];
  forced: boolean;
  /** Nothing but its timer calls for it. */
  scheduled?: boolean | undefined;
  /** Nothing but a new build calls for it. */
  newBuild?: boolean | undefined;
  /** The last one signalled. */
  sighting?: ObservedObject | undefined;
}

/** What a pass would do now. It has an outcome, unless it stopped at a write whose result the pass needs. */
export interface Plan extends Partial<Pick<PassSummary, 'outcome' | 'reason' | 'message'>> {
  steps: PlannedStep[];
  stoppedAfter?: string | undefined;
}

/** The reason in the plan for an object that does not exist, or that the workers leave alone. */
export const NOT_MANAGED = 'NotManaged';

export interface PlannedStep {
  /** A write to Kubernetes, a write to an outside system, an Event or the like, or a sleep that the plan skipped. */
  type: 'change' | 'call' | 'notice' | 'sleep';
  label: string;
  fields?: FieldChange[];
}

export function isWrite({ type }: PlannedStep): boolean {
  return type === 'change' || type === 'call';
}

/** What every activity gets after its input. */
export interface Envelope {
  /** Epoch milliseconds after which it must send no write. */
  deadline?: number | undefined;
}
