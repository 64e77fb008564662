import pMap from 'p-map';
import { isOlderVersion, refOf, type Ref } from '../../resources/object.ts';
import { refIn, workflowId } from '../../workflows/lifecycle/protocol.ts';
import type { ListedWorkflow } from '../temporal/executions.ts';
import type { WorkflowClient } from '../temporal/workflows.ts';
import type { RevisionStore } from './revision-store.ts';
import type { SignalQueue } from './signal-queue.ts';
import type { Watchdog } from './watchdog.ts';

/** How many workflows that look fine in the list are confirmed directly in each round. */
const SAMPLE_SIZE = 20;
const PARALLEL_LOOKUPS = 8;
/** From this many workflows on, listing them takes a second or more. */
const SLOW_TO_LIST = 500;

type Findings = Record<'objects' | 'missing' | 'behind' | 'orphaned' | 'restored', number>;

export interface ResyncContext {
  controller: string;
  objects: Pick<RevisionStore, 'keys' | 'view' | 'versionOf'>;
  /** Asks the API server for an object's resourceVersion. */
  liveVersionOf(this: void, key: string): Promise<string | undefined>;
  /** Asks the API server whether there is such an object to manage. */
  isManaged(this: void, ref: Ref): Promise<boolean>;
  workflows: Pick<WorkflowClient, 'list' | 'find' | 'force'>;
  signals: Pick<SignalQueue, 'has' | 'add'>;
  watchdog: Pick<Watchdog, 'watch'>;
}

/**
 * Signals the workflows that are missing, behind their object, or without one. This makes up for whatever was lost:
 * changes while no dispatcher ran, terminated workflows, Temporal's whole database, the cluster's latest writes.
 *
 * @param round Counts up, which moves the sample on.
 */
export async function resync(sides: ResyncContext, round: number): Promise<Findings> {
  const { controller, objects, workflows } = sides;
  const found = noFindings();
  const early = round === 0 ? newestOfMany(objects) : [];
  await confirm(early, sides, found);

  const listed = await workflows.list();
  const keys = [...objects.keys()];
  const slices = Math.ceil(keys.length / SAMPLE_SIZE);
  const doubtful = keys.filter((key, index) => {
    const id = workflowId(controller, refOf(key));
    const { revision, resourceVersion, suspect } = listed.get(id) ?? {};
    const agrees = revision === objects.view(key)?.revision && !isOlderVersion(objects.versionOf(key), resourceVersion);
    listed.delete(id);
    return (!agrees || suspect || index % slices === round % slices) && !early.includes(key);
  });

  await confirm(doubtful, sides, found);
  await confirmOrphans(listed, sides, found);
  return { ...found, objects: keys.length };
}

/** For when Temporal's visibility store fails: it looks up every object's workflow, and so finds all but the orphans. */
export async function resyncWithoutList(sides: ResyncContext): Promise<Findings> {
  const [keys, found] = [[...sides.objects.keys()], noFindings()];
  await confirm(keys, sides, found);
  return { ...found, objects: keys.length };
}

function noFindings(): Findings {
  return { objects: 0, missing: 0, behind: 0, orphaned: 0, restored: 0 };
}

/** Those that changed while no dispatcher ran are among them, and need not wait for the list. */
function newestOfMany(objects: ResyncContext['objects']): string[] {
  const keys = [...objects.keys()];
  if (keys.length < SLOW_TO_LIST) return [];
  const version = (key: string) => Number(objects.versionOf(key)) || 0;
  return keys.sort((a, b) => version(b) - version(a)).slice(0, SAMPLE_SIZE);
}

/** A look-up is far cheaper than a signal, and the list may only be lagging. */
function confirm(keys: readonly string[], sides: ResyncContext, found: Findings): Promise<void> {
  const { controller, objects, liveVersionOf, workflows, signals, watchdog } = sides;
  return forEachInParallel(keys, async (key) => {
    const id = workflowId(controller, refOf(key));
    const running = await workflows.find(id);
    if (running?.busy || running?.misplaced) watchdog.watch(id, key);
    // Its first pass has yet to start, and will read the object as it is then.
    if (running?.busy && !running.state && running.taskAttempt === undefined) return;

    const handled = running?.resourceVersion;
    const wentBack = isOlderVersion(objects.versionOf(key), handled);
    // If only our watch lags, a signal would carry an old state of the object.
    if (wentBack && !isOlderVersion(await liveVersionOf(key), handled)) return;

    const object = objects.view(key);
    if (!object || signals.has(id)) return;
    if (running?.revision !== object.revision) {
      found[running ? 'behind' : 'missing']++;
      signals.add(signalFor(id, key, running));
    } else if (wentBack) {
      // The workflow would drop a revision that it has handled.
      found.restored++;
      await workflows.force(id, 'the cluster has lost what the last pass wrote');
    }
  });
}

export function signalFor(id: string, key: string, running: ListedWorkflow | undefined) {
  const cause = running ? 'found behind its object' : 'found without a workflow';
  return { workflowId: id, key, causes: [cause], background: true };
}

/** The signal interrupts a pass as a deletion does, so a watch that has missed the object is not proof enough. */
function confirmOrphans(orphans: Map<string, ListedWorkflow>, sides: ResyncContext, found: Findings): Promise<void> {
  return forEachInParallel([...orphans], async ([id, running]) => {
    const ref = refIn(sides.controller, id) ?? running.ref;
    if (ref && (await sides.isManaged(ref))) return;
    found.orphaned++;
    sides.signals.add({ workflowId: id, causes: ['no object to manage'], background: true });
  });
}

/** One failure does not keep the other items from their turn, but several mean an outage. Throws the first failure. */
export async function forEachInParallel<T>(items: readonly T[], action: (item: T) => Promise<void>): Promise<void> {
  const failures: unknown[] = [];
  const attempt = async (item: T) =>
    failures.length < PARALLEL_LOOKUPS && action(item).catch((error) => failures.push(error));
  await pMap(items, attempt, { concurrency: PARALLEL_LOOKUPS });
  if (failures.length > 0) throw failures[0];
}
