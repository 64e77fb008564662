/**
 * A resync compares one controller's objects with its workflows, and signals each workflow that is missing, is behind
 * its object, or has no object. This recovers from changes made while no dispatcher ran, from terminated workflows, and
 * from the loss of Temporal's database or of the cluster's latest writes.
 *
 * Guarantees: an object's workflow is looked up directly before it is signalled, because Temporal's list lags.
 * Assumes: the revision store is up to date.
 */
import pMap from 'p-map';
import { isOlderVersion, refOf, type Ref } from '../../resources/object.ts';
import { parseWorkflowId, workflowId } from '../../workflows/lifecycle/protocol.ts';
import type { ListedWorkflow } from '../temporal/executions.ts';
import type { Pacer } from '../temporal/pacer.ts';
import type { WorkflowClient } from '../temporal/workflows.ts';
import type { RevisionStore } from './revision-store.ts';
import type { SignalQueue } from './signal-queue.ts';
import type { Watchdog } from './watchdog.ts';

/** How many workflows that look correct in the list are also looked up directly in each round. */
const SAMPLE_SIZE = 20;
const PARALLEL_LOOKUPS = 8;
/** Listing this many workflows takes a second or more. */
const SLOW_TO_LIST = 500;

type Findings = Record<'objects' | 'missing' | 'behind' | 'orphaned' | 'restored', number>;

/** The workflow of each object, by the object's key, as a resync found it. It is undefined if it is not running. */
export interface Snapshot {
  takenAt: number;
  workflows: Map<string, ListedWorkflow | undefined>;
}

interface ResyncResult {
  found: Findings;
  snapshot: Snapshot;
}

export interface ResyncContext {
  controller: string;
  objects: Pick<RevisionStore, 'keys' | 'observe' | 'versionOf'>;
  /** Asks the API server for an object's resourceVersion. */
  liveVersionOf(this: void, key: string): Promise<string | undefined>;
  /** Asks the API server whether the object exists and is managed by this controller. */
  isManaged(this: void, ref: Ref): Promise<boolean>;
  workflows: Pick<WorkflowClient, 'list' | 'find' | 'force'>;
  signals: Pick<SignalQueue, 'has' | 'add'>;
  watchdog: Pick<Watchdog, 'watch'>;
  /** Is aborted when the dispatcher stops. */
  signal: AbortSignal;
}

/**
 * @param round Counts up from 0, and selects the sample.
 * @param pacer Slows the list down, for a resync that is not expected to find anything.
 */
export async function resync(context: ResyncContext, round: number, pacer?: Pacer): Promise<ResyncResult> {
  const { controller, objects, workflows, signal } = context;
  const result = emptyResult();
  const checkedEarly = round === 0 ? recentlyChanged(objects) : [];
  await confirm(checkedEarly, context, result);

  const listed = await workflows.list({ pacer, signal });
  const keys = [...objects.keys()];
  const slices = Math.ceil(keys.length / SAMPLE_SIZE);
  const toConfirm = keys.filter((key, index) => {
    const id = workflowId(controller, refOf(key));
    const { revision, resourceVersion, suspect } = listed.get(id) ?? {};
    const agrees =
      revision === objects.observe(key)?.revision && !isOlderVersion(objects.versionOf(key), resourceVersion);
    if (!checkedEarly.includes(key)) result.snapshot.workflows.set(key, listed.get(id));
    listed.delete(id);
    return (!agrees || suspect || index % slices === round % slices) && !checkedEarly.includes(key);
  });

  await confirm(toConfirm, context, result);
  await confirmOrphans(listed, context, result.found);
  result.found.objects = keys.length;
  return result;
}

/** For when Temporal's visibility store is down. It looks up every object's workflow, so it cannot find orphans. */
export async function resyncWithoutList(context: ResyncContext): Promise<Findings> {
  const [keys, result] = [[...context.objects.keys()], emptyResult()];
  await confirm(keys, context, result);
  return { ...result.found, objects: keys.length };
}

function emptyResult(): ResyncResult {
  return {
    found: { objects: 0, missing: 0, behind: 0, orphaned: 0, restored: 0 },
    snapshot: { takenAt: Date.now(), workflows: new Map() },
  };
}

/** Objects that changed while no dispatcher ran are among the newest, so these are checked before a slow list. */
function recentlyChanged(objects: ResyncContext['objects']): string[] {
  const keys = [...objects.keys()];
  if (keys.length < SLOW_TO_LIST) return [];
  const version = (key: string) => Number(objects.versionOf(key)) || 0;
  return keys.sort((a, b) => version(b) - version(a)).slice(0, SAMPLE_SIZE);
}

/** Looks up these workflows, which is far cheaper than signalling them, and signals those that need it. */
function confirm(keys: readonly string[], context: ResyncContext, { found, snapshot }: ResyncResult): Promise<void> {
  const { controller, objects, liveVersionOf, workflows, signals, watchdog } = context;
  return forEachInParallel(keys, async (key) => {
    const id = workflowId(controller, refOf(key));
    const running = await workflows.find(id);
    snapshot.workflows.set(key, running);
    if (running?.busy || running?.misplaced) watchdog.watch(id, key);
    // The workflow's first pass has not started, and will read the latest state of the object.
    if (running?.busy && !running.state && running.taskAttempt === undefined) return;

    const handled = running?.resourceVersion;
    const wentBack = isOlderVersion(objects.versionOf(key), handled);
    // If only this replica's watch lags, a signal would carry an old state of the object.
    if (wentBack && !isOlderVersion(await liveVersionOf(key), handled)) return;

    const object = objects.observe(key);
    if (!object || signals.has(id)) return;
    if (running?.revision !== object.revision) {
      found[running ? 'behind' : 'missing']++;
      signals.add(signalFor(id, key, running));
    } else if (wentBack) {
      // Force the pass, because the workflow ignores a signal for a revision that it has already handled.
      found.restored++;
      await workflows.force(id, 'the cluster has lost what the last pass wrote');
    }
  });
}

export function signalFor(id: string, key: string, running: ListedWorkflow | undefined) {
  const cause = running ? 'found behind its object' : 'found without a workflow';
  return { workflowId: id, key, causes: [cause], background: true };
}

/** Asks the API server first, because this signal interrupts a pass and the watch may have missed the object. */
function confirmOrphans(orphans: Map<string, ListedWorkflow>, context: ResyncContext, found: Findings): Promise<void> {
  return forEachInParallel([...orphans], async ([id, running]) => {
    const ref = parseWorkflowId(context.controller, id) ?? running.ref;
    if (ref && (await context.isManaged(ref))) return;
    found.orphaned++;
    context.signals.add({ workflowId: id, causes: ['no object to manage'], background: true });
  });
}

/** Continues after a failure, but stops after several, which indicate an outage. Throws the first failure. */
export async function forEachInParallel<T>(items: readonly T[], action: (item: T) => Promise<void>): Promise<void> {
  const failures: unknown[] = [];
  const record = (error: unknown) => {
    if (failures.push(error) >= PARALLEL_LOOKUPS) throw failures[0];
  };
  await pMap(items, (item) => action(item).catch(record), { concurrency: PARALLEL_LOOKUPS });
  if (failures.length > 0) throw failures[0];
}
