import { pause } from '../../../lib/async.ts';
import { SECOND } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { isRateLimited } from '../../../workers/temporal/client.ts';
import type { Phase } from '../../../workflows/lifecycle/protocol.ts';
import { EXIT, isOutage, type ExitCode } from '../../client/exit.ts';
import { countWorkflows, nothingFound } from '../../client/listing.ts';
import type { Entry, ListFilter } from '../../client/listing.ts';
import { identityOf, nameOf } from '../../client/names.ts';
import { isData, note, print, printData, printTable, Table } from '../../client/output.ts';
import { isInPhases, listResources, readResource } from '../../client/resources.ts';
import { isSelection, selectionFilter } from '../../client/selection.ts';
import type { Session } from '../../client/session.ts';
import { abortedBy } from '../../client/signals.ts';
import { statusOf } from '../../client/status.ts';
import { getObject, namedTargets } from '../../client/targets.ts';
import type { CommonOptions } from '../../client/verb.ts';
import { Changes, type Change } from './changes.ts';
import { headerOf, rowOf } from './rows.ts';

interface GetOptions extends CommonOptions {
  phase?: Phase[];
  watch?: boolean;
}

/** Temporal allows ten list requests a second for each namespace, and the dispatchers need some of them. */
const WATCH_INTERVAL = 2 * SECOND;
/** In a large cluster the interval grows, so that a watch spends at most this share of its time listing. */
const MAX_LISTING_SHARE = 0.2;

export async function list(session: Session<GetOptions>, words: readonly string[]): Promise<ExitCode> {
  const { options } = session;
  if (!isSelection(options) && (words.length > 1 || words[0]?.includes('/'))) return listNamed(session, words);

  const filter = {
    ...selectionFilter(session, words[0] === '' ? words.slice(1) : words),
    phases: options.phase,
    optional: 'cluster' as const,
    checkChanges: true,
  };
  const entries = await listResources(session, filter);
  if (options.watch) return watch(entries, () => listResources(session, filter), options);
  show(entries, options);
  if (!isData(options.output)) await printHints(session, filter, entries);
  return EXIT.ok;
}

async function listNamed(session: Session<GetOptions>, words: readonly string[]): Promise<ExitCode> {
  const { options } = session;
  const targets = await namedTargets(session, words);
  const read = () => Promise.all(targets.map((target) => readResource(session, target)));
  const wanted = (entry: Entry) => isInPhases(entry, options.phase);

  const entries = await Promise.all(
    (await read()).map(async (entry) => (entry.state ? entry : explain(session, entry))),
  );
  const running = async () => (await read()).filter((entry) => entry.state && wanted(entry));
  if (options.watch) return watch(entries.filter(wanted), running, options);
  show(entries.filter(wanted), options);
  return EXIT.ok;
}

/** Adds why a named resource has no workflow, if the deployment record says. Throws if the object does not exist. */
async function explain(session: Session, entry: Entry): Promise<Entry> {
  const [object, deployment] = await Promise.all([getObject(session, entry), session.deployment()]);
  return { ...entry, unmanaged: deployment.whyExcluded(entry.controller, object) };
}

function show(entries: readonly Entry[], { output }: GetOptions): void {
  if (isData(output)) printData(output, { items: entries.map(itemOf) });
  else if (output === 'name') for (const entry of entries) print(nameOf(entry));
  else if (entries.length > 0) printTable([headerOf(output), ...entries.map((entry) => rowOf({ entry }, output))]);
}

async function printHints(session: Session, filter: ListFilter, entries: readonly Entry[]): Promise<void> {
  if (entries.length === 0) note(nothingFound(filter));
  if (entries.some(({ state }) => !state) && !(await session.deployment()).record) {
    note("No dispatcher has said what it runs, so this shell's settings decide which objects should have a workflow.");
  }
  if (session.scope.explicit || filter.namespace === undefined || filter.selector !== undefined) return;
  const elsewhere = await countWorkflows(session, { ...filter, outside: true });
  if (elsewhere > 0) note(`-A shows ${elsewhere} more in other namespaces.`);
}

/** Prints every resource, and then each change, until it is interrupted. It keeps trying during an outage. */
async function watch(first: Entry[], read: () => Promise<Entry[]>, { output }: GetOptions): Promise<ExitCode> {
  const stop = new AbortController();
  process.stdout.once('error', () => stop.abort());
  const signal = AbortSignal.any([stop.signal, abortedBy('SIGINT', 'SIGTERM')]);
  const table = new Table();
  const emit = (changes: readonly Change[], { header = false } = {}) => {
    if (isData(output))
      for (const { entry, gone } of changes) printData(output, { ...itemOf(entry), gone }, { streamed: true });
    else if (output === 'name') for (const { entry } of changes) print(nameOf(entry));
    else table.print([...(header ? [headerOf(output)] : []), ...changes.map((change) => rowOf(change, output))]);
  };

  const changes = new Changes();
  emit(changes.since(first), { header: true });
  let [failing, took] = [false, 0];
  while (!signal.aborted) {
    await pause(Math.max(WATCH_INTERVAL, took / MAX_LISTING_SHARE), signal);
    const startedAt = Date.now();
    try {
      if (!signal.aborted) emit(changes.since(await read()));
      [failing, took] = [false, Date.now() - startedAt];
    } catch (error) {
      if (!isOutage(error) && !isRateLimited(error)) throw error;
      if (!failing) note(`Still trying: ${messageOf(error)}`);
      failing = true;
    }
  }
  return EXIT.ok;
}

function itemOf(entry: Entry) {
  const { state, unseenChange, unchecked, unmanaged } = entry;
  return { ...identityOf(entry), ...statusOf(state), unseenChange, unchecked, unmanaged };
}
