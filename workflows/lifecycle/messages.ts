/**
 * Parses what reaches a workflow from outside: signals, its input and its memo.
 *
 * Guarantees: no function throws, because that would leave the workflow stuck. Malformed parts are dropped.
 * Assumes: people and scripts can send anything, but a state with `passes` and `failures` was written by Steward.
 */
import type { Lookup } from '../../activities/kubernetes/activities.ts';
import { truncate } from '../../resources/event.ts';
import { isRecord } from '../../resources/json.ts';
import type { AppliedObject } from '../../resources/manifests.ts';
import type { Ref } from '../../resources/object.ts';
import { MEMO_KEY, mergeCauses, NOTICED, parseWorkflowId, workflowId } from './protocol.ts';
import type { Change, Input, Notice, ObservedObject, PassSummary, ReconcileRequest, State } from './protocol.ts';

const MAX_TEXT = 1024;
/** A revision lists up to 40 children of each kind. */
const MAX_REVISION = 64 * 1024;

/** Returns undefined if the dispatcher could not have sent this signal. */
export function parseChange(value: unknown): Change | undefined {
  if (!isRecord(value) || !Array.isArray(value.causes)) return undefined;
  const object = readObservedObject(value.object);
  if (value.object !== undefined && !object) return undefined;
  const causes = readCauses(value.causes);
  return { causes, object, transient: value.transient === true, newBuild: value.newBuild === true };
}

/** Returns the cause of a `changed` signal that is not a `Change`. */
export function parseWakeCause(value: unknown): string {
  return isRecord(value) && typeof value.wake === 'string' ? truncate(NOTICED + value.wake, MAX_TEXT) : 'signalled';
}

/** The workflow ID decides which resource is meant. Returns undefined if neither the ID nor the input names one. */
export function parseInput(controller: string, id: string, value: unknown): Input | undefined {
  const input = isRecord(value) ? value : {};
  const given = readRef(input);
  const ref = given && workflowId(controller, given) === id ? given : parseWorkflowId(controller, id);
  if (!ref && given && input.plan === true) return { ...given, plan: true, manifests: readManifests(input.manifests) };
  const [carried, notice] = [readCarried(input.carried), readNotice(input.notice)];
  return ref && { ...ref, carried, notice, replacement: input.replacement === true };
}

/** Returns undefined if no run has saved a state. */
export function parseState(memo: Record<string, unknown> | undefined): State | undefined {
  const state = memo?.[MEMO_KEY];
  if (!isRecord(state) || typeof state.passes !== 'number' || typeof state.failures !== 'number') return undefined;
  return state as unknown as State;
}

/** A notice is only ever compared with the current one, so any object will do. */
function readNotice(value: unknown): Notice | undefined {
  return isRecord(value) ? (value as unknown as Notice) : undefined;
}

/** One malformed object drops them all, and the plan's result then says that it saw no manifests. */
function readManifests(value: unknown): AppliedObject[] | undefined {
  const isApplied = (one: unknown): one is AppliedObject => {
    const { kind, parsed, matches } = isRecord(one) ? one : {};
    const object = isRecord(parsed) && isRecord(parsed.object) ? parsed.object : {};
    return typeof kind === 'string' && Array.isArray(matches) && readRef(object.metadata) !== undefined;
  };
  return Array.isArray(value) && value.every(isApplied) ? value : undefined;
}

function readCarried(value: unknown): Input['carried'] {
  if (!isRecord(value) || !Array.isArray(value.recent)) return undefined;
  const isPass = (pass: unknown): pass is PassSummary =>
    isRecord(pass) && typeof pass.startedAt === 'string' && Array.isArray(pass.causes);
  return { recent: value.recent.filter(isPass), due: readRequest(value.due) };
}

function readRequest(value: unknown): ReconcileRequest | undefined {
  if (!isRecord(value) || !Array.isArray(value.causes)) return undefined;
  return {
    causes: readCauses(value.causes),
    forced: value.forced === true,
    scheduled: value.scheduled === true,
    newBuild: value.newBuild === true,
    sighting: readObservedObject(value.sighting),
  };
}

function readCauses(values: unknown[]): string[] {
  const causes = values.filter((cause) => typeof cause === 'string').map((cause) => truncate(cause, MAX_TEXT));
  return causes.length > 0 ? mergeCauses([], causes) : ['signalled'];
}

function readObservedObject(value: unknown): ObservedObject | undefined {
  if (!isRecord(value)) return undefined;
  const [uid, revision] = [readText(value.uid), readText(value.revision, MAX_REVISION)];
  if (uid === undefined || revision === undefined) return undefined;
  return {
    uid,
    revision,
    deleting: value.deleting === true,
    resourceVersion: readText(value.resourceVersion),
    intent: readText(value.intent),
    followed: Array.isArray(value.followed) ? value.followed.flatMap((lookup) => readLookup(lookup) ?? []) : [],
    since: typeof value.since === 'number' ? value.since : undefined,
  };
}

function readLookup(value: unknown): Lookup | undefined {
  if (!isRecord(value)) return undefined;
  const [kind, ref] = [readText(value.kind), readRef(value.ref)];
  return kind === undefined ? undefined : ref && { kind, ref };
}

function readRef(value: unknown): Ref | undefined {
  if (!isRecord(value)) return undefined;
  const name = readText(value.name);
  return name && !name.includes('/') ? { namespace: readText(value.namespace), name } : undefined;
}

function readText(value: unknown, maxLength = MAX_TEXT): string | undefined {
  return typeof value === 'string' && value.length <= maxLength ? value : undefined;
}
