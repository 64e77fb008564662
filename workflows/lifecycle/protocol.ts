/** What a resource's workflow looks like from outside. Running workflows and users' scripts depend on all of it. */
import { defineQuery, defineSignal } from '@temporalio/workflow';
import type { Lookup } from '../../activities/kubernetes/activities.ts';
import type { PlannedStep } from '../../resources/changes.ts';
import type { Build } from '../../resources/controller-config.ts';
import { hash } from '../../resources/json.ts';
import type { AppliedObject, ClusterRead } from '../../resources/manifests.ts';
import { keyOf, refOf, type Ref } from '../../resources/object.ts';
import type { OnceUpdate } from '../../resources/once.ts';
import type { Outcome } from '../api/outcome.ts';
import { CONTROLLER_ROLE } from '../api/service.ts';

/** The limit of Temporal's SQL stores. */
const MAX_ID_LENGTH = 255;

/** Returns an object's workflow ID, `<controller>/[<namespace>/]<name>`. Above 255 characters, it ends in a hash. */
export function workflowId(controller: string, ref: Ref): string {
  const id = `${controller}/${keyOf(ref)}`;
  if (id.length <= MAX_ID_LENGTH) return id;
  // No name contains `~`, so a truncated ID never equals a complete one.
  const suffix = `~${hash(id)}`;
  return id.slice(0, MAX_ID_LENGTH - suffix.length) + suffix;
}

/** The inverse of `workflowId`. Returns undefined if the ID was truncated, or does not belong to a resource. */
export function parseWorkflowId(controller: string, id: string): Ref | undefined {
  const ref = refOf(id.slice(controller.length + 1));
  return ref.name && !id.includes('~') && workflowId(controller, ref) === id ? ref : undefined;
}

export function taskQueue(program: string, role: string): string {
  return role === CONTROLLER_ROLE ? program : `${program}-${role}`;
}

/** The Temporal UI puts the same separator between an activity's type and its summary. */
const LABEL_SEPARATOR = ' • ';

/** The UI's timeline shows no summary for a local activity, so its label is made part of its type. */
export function labelledType(type: string, label: string): string {
  return type + LABEL_SEPARATOR + label;
}

/** Returns an activity's type as `<service>.<step>`, without its label. */
export function plainType(type: string): string {
  return type.split(LABEL_SEPARATOR, 1)[0] ?? type;
}

/** The ID, type and task queue of the workflow whose memo says which cluster the Temporal namespace serves. */
export const CLAIM = 'steward-cluster';

/** The state of a resource's workflow, as the search attribute `StewardPhase` shows it. */
export type Phase = 'Reconciling' | 'Converged' | 'Waiting' | 'Blocked' | 'Retrying' | 'Suspended' | 'Deleting';

export const PHASE_ATTRIBUTE = { name: 'StewardPhase', type: 'KEYWORD' } as const;
export const NAMESPACE_ATTRIBUTE = { name: 'StewardNamespace', type: 'KEYWORD' } as const;

/** Forces a pass. If the argument is a string, it is shown as the cause. */
export const reconcileSignal = defineSignal<[reason?: unknown]>('reconcile');
export const changedSignal = defineSignal<[change: unknown]>('changed');
export const statusQuery = defineQuery<Status>('status');

/** The dispatcher's signal that something may have changed. */
export interface Change {
  causes: string[];
  /** Absent if the object is gone, or no longer managed. */
  object?: ObservedObject | undefined;
  /** Something appeared and disappeared since the last signal, so a pass is due even if the revision is the same. */
  transient?: boolean | undefined;
  /** Only the code has changed. A pass is due only on a worker whose build is newer than that of the last pass. */
  newBuild?: boolean | undefined;
}

/** A provider's `changed` signal, with its cause. A `Change` without an object would cancel the running pass. */
export interface Wake {
  wake: string;
}

/** The causes of such signals start with this. */
export const NOTICED = 'noticed: ';

const MAX_CAUSES = 20;

/** Removes duplicates and limits the count, so that a burst of changes cannot bloat a signal or the status. */
export function mergeCauses(earlier: readonly string[], later: readonly string[]): string[] {
  const causes = [...new Set([...earlier, ...later])];
  if (causes.length <= MAX_CAUSES) return causes;
  // Keep forced causes first, because a client may be waiting for the pass that lists its reason.
  const forced = causes.filter((cause) => cause.startsWith('forced')).slice(-MAX_CAUSES);
  return [...new Set([...forced, ...causes])].slice(0, MAX_CAUSES).concat('and more');
}

export interface ObservedObject {
  uid: string;
  deleting: boolean;
  revision: string;
  resourceVersion?: string | undefined;
  /** A hash of the desired state. If it changes during a pass, the pass's outside calls are cancelled. */
  intent?: string | undefined;
  /** The objects that this one follows by name. This is only a hint about what to prefetch. */
  followed?: Lookup[];
  /** When the dispatcher saw the first of the changes that led to this state, in epoch milliseconds. */
  since?: number | undefined;
}

/** The result of a workflow's `status` query. */
export interface Status {
  /** While a pass runs, this is `Reconciling` or `Deleting`. */
  phase: Phase;
  /** One CamelCase word that says why the resource has not converged. */
  reason?: string | undefined;
  /** The explanation of `reason`, for people. */
  message?: string | undefined;
  /** How many passes have ended for this object. */
  passes: number;
  /** How many passes in a row have failed. */
  failures: number;
  /** When the next poll or retry is due, in ISO 8601 format. Absent during a pass, or if no timer is set. */
  nextPassAt?: string | undefined;
  /** The last 10 passes, oldest first. */
  recent: PassSummary[];
}

/** A pass that has ended. */
export interface PassSummary {
  /** When the pass read its object, in ISO 8601 format. */
  startedAt: string;
  /** Why the pass ran, such as `poll` or `retry 3`. */
  causes: string[];
  /** `failed` means that the pass threw an error. A pass that a stale read ended counts as `waiting`. */
  outcome: Outcome['type'] | 'failed';
  /** One CamelCase word that explains the outcome. Absent if the pass converged. */
  reason?: string | undefined;
  /** The explanation for people, truncated to 300 characters. */
  message?: string | undefined;
}

export const MEMO_KEY = 'steward';

/**
 * The workflow's durable state. It is kept in the memo, so listing workflows returns it. A run that replaces a failed
 * run may get the memo that the failed run started with, so a forced pass must be able to make up for any lost update.
 */
export interface State extends Omit<Status, 'recent'> {
  /** Stored because a long workflow ID is truncated, and then does not identify the object. */
  ref?: Ref;
  /** Written after every pass, so a history has one memo upsert for each pass. */
  lastPass?: PassSummary & { duration: number };
  /** When the first pass since the last converged one ended, in ISO 8601 format. Absent while converged. */
  since?: string | undefined;
  /** When the workflow found the object suspended, or waiting only for other finalizers, in ISO 8601 format. */
  idleSince?: string | undefined;
  /** The UID of the object that this state is about. */
  uid?: string | undefined;
  /** The revision of the objects as the last pass read or wrote them. */
  revision?: string | undefined;
  /** The object's resourceVersion after the last pass. If the cluster has an older one, it has lost writes. */
  resourceVersion?: string | undefined;
  /** When the dispatcher saw the oldest change that no converged pass has handled yet. */
  changedAt?: number | undefined;
  /** Passes stay forced until one ends without throwing. */
  forced?: boolean | undefined;
  /** The last value seen of the annotation that forces a pass. */
  requestedAt?: string | undefined;
  /** How many passes in a row have ended because of a stale read. */
  restarts?: number | undefined;
  /** How many passes in a row have failed to show their result on the object. */
  unreported?: number | undefined;
  /** What the pass at `nextPassAt` is for, such as `poll` or `retry 3`. */
  nextCause?: string | undefined;
  /** Whether `nextPassAt` is a rate-limit reservation that a worker has made for that pass. */
  booked?: boolean | undefined;
  /** The last pass ended in a wait that is part of the normal course of things, and needs no notice. */
  expected?: boolean | undefined;
  /** The build that ran the last pass. */
  build?: Build | undefined;
  /** Tells activities that the running pass cancelled them because of an edit, and not because of a deletion. */
  superseded?: boolean | undefined;
  /** What the workflow knows of its `once` steps, and has not been able to write to the object yet. */
  unsaved?: OnceUpdate[] | undefined;
  /** Each `until` whose check has not passed yet, and when it first failed, in epoch milliseconds. */
  waits?: { label: string; since: number }[] | undefined;
  /** The approval for which the last pass ended. */
  approval?: PendingApproval | undefined;
}

export interface PendingApproval {
  /** What the annotation must hold to grant it. */
  id: string;
  key: string;
  message: string;
  /** The generation of the object that it is for. */
  generation?: number | undefined;
  /** The IDs of the approvals that the pass needed before this one, and had. They must stay in the annotation. */
  granted: string[];
}

/** Returns the value of the annotation that grants this approval. */
export function annotationFor({ granted, id }: PendingApproval): string {
  return [...granted, id].join();
}

/** Tells a person why a resource has not converged. The Temporal UI shows the keys and values as they are. */
export interface Notice {
  /** The phase and the reason. */
  problem: string;
  since?: string | undefined;
  message?: string | undefined;
  whatToDo: string;
  /** A command line. */
  thenRun: string;
}

/** The summary of the timer after which a workflow continues as new to show a new notice. It is no step of a pass. */
export const NOTICE_TIMER = 'show the problem if it lasts';

export interface Input extends Ref {
  /** The notice when the run started. It is here because the input is on the first screen of the Temporal UI. */
  notice?: Notice | undefined;
  /** Run one pass that writes nothing, and return its `Plan`. */
  plan?: boolean;
  /** The plan sees these objects in place of the live ones. */
  manifests?: AppliedObject[] | undefined;
  /** Passed to the next run at continue-as-new. */
  carried?: { recent: PassSummary[]; due?: ReconcileRequest | undefined };
  /** The dispatcher started this run to replace a stuck one. The run records the memo's reason as an Event. */
  replacement?: boolean | undefined;
}

/** Why a pass is due. */
export interface ReconcileRequest {
  causes: string[];
  forced: boolean;
  /** The timer is the only cause. */
  scheduled?: boolean | undefined;
  /** A new build is the only cause. */
  newBuild?: boolean | undefined;
  /** The state of the object that was last signalled. */
  sighting?: ObservedObject | undefined;
}

/**
 * What a pass would do now. It has an outcome, unless it stopped at a write whose result the pass needs.
 * If the pass needs an approval or a permit, the plan goes on as if it had been given, and its outcome is `waiting`.
 */
export interface Plan extends Partial<Pick<PassSummary, 'outcome' | 'reason' | 'message'>> {
  steps: PlannedStep[];
  stoppedAfter?: string | undefined;
  /** Set exactly if the plan took `manifests` into account, which workers of version 0.1.0 do not. */
  reads?: ClusterRead[] | undefined;
}

/** A plan's reason if the object does not exist, or if the workers do not manage it. */
export const NOT_MANAGED = 'NotManaged';

/** Replaces a plan of manifests for which a worker read the live objects instead. */
export function outdatedPlan(role: string): Plan {
  const message = `a ${role} worker is too old to plan manifests; upgrade it`;
  return { steps: [], outcome: 'failed', reason: 'WorkerOutdated', message, reads: [] };
}

export function isWrite({ type }: PlannedStep): boolean {
  return type === 'change' || type === 'call';
}

/** The second argument of every activity. */
export interface Envelope {
  /** The activity must send no write after this time, in epoch milliseconds. */
  deadline?: number | undefined;
  /** Set for a write inside `once`. It is then reported as cancelled only if it has had no effect. */
  once?: true;
  /** The seed of the idempotency key, if that must outlast the pass. */
  token?: string | undefined;
  /** Set in a plan of manifests. The activity then returns a `ResultWithReads`. */
  manifests?: AppliedObject[] | undefined;
}
