import { pause } from '../../../lib/async.ts';
import { SECOND } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { truncate } from '../../../resources/event.ts';
import { isRateLimited } from '../../../workers/temporal/client.ts';
import { EXIT, exitCodeOf, type ExitCode } from '../../client/exit.ts';
import { countWorkflows, filterOf, listResources, listWorkflows } from '../../client/listing.ts';
import type { Entry, ListFilter } from '../../client/listing.ts';
import { identityOf, type Target } from '../../client/names.ts';
import { badge, note, printJson, printTable, relativeTime, Table, type Text } from '../../client/output.ts';
import { findRun } from '../../client/runs.ts';
import type { Session } from '../../client/session.ts';
import { abortedBy } from '../../client/signals.ts';
import { nextPassOf, statusOf } from '../../client/status.ts';
import { getObject, namedTargets } from '../../client/targets.ts';
import { Changes, type Change } from './changes.ts';
import type { GetOptions } from './command.ts';

const HEADER = ['RESOURCE', 'PHASE', 'REASON', 'LAST PASS', 'NEXT PASS', 'MESSAGE'];
/** Temporal allows a namespace ten lists a second, and the dispatchers need some. */
const WATCH_INTERVAL = 2 * SECOND;

export async function list(session: Session, words: readonly string[], options: GetOptions): Promise<ExitCode> {
  if (words.length > 1 || words[0]?.includes('/')) return listNamed(session, words, options);

  const filter = { ...filterOf(session, words[0]), phases: options.phase };
  const entries = await listResources(session, filter);
  if (options.watch) return watch(entries, () => listWorkflows(session, filter), options);
  show(entries, options);
  if (options.output === 'table') await remark(session, filter, entries);
  return EXIT.ok;
}

async function listNamed(session: Session, words: readonly string[], options: GetOptions): Promise<ExitCode> {
  const targets = await namedTargets(session, words);
  const read = () => Promise.all(targets.map((target) => entryOf(session, target)));
  const wanted = ({ state }: Entry) => !options.phase || (state && options.phase.includes(state.phase));

  const entries = await read();
  await Promise.all(entries.filter(({ state }) => !state).map((entry) => getObject(session, entry)));
  const running = async () => (await read()).filter((entry) => entry.state && wanted(entry));
  if (options.watch) return watch(entries.filter(wanted), running, options);
  show(entries.filter(wanted), options);
  return EXIT.ok;
}

async function entryOf(session: Session, target: Target): Promise<Entry> {
  const run = await findRun(session, target.workflowId);
  return { ...target, state: run?.status === 'RUNNING' ? run.state : undefined };
}

function show(entries: readonly Entry[], { output }: GetOptions): void {
  if (output === 'json') printJson({ items: entries.map(itemOf) });
  else if (entries.length > 0) printTable([HEADER, ...entries.map(rowOf)]);
}

async function remark(session: Session, filter: ListFilter, entries: readonly Entry[]): Promise<void> {
  if (entries.length === 0) note(`No resources found${filter.namespace ? ` in namespace ${filter.namespace}` : ''}.`);
  if (session.scope.explicit || filter.namespace === undefined) return;
  const elsewhere = await countWorkflows(session, { ...filter, outside: true });
  if (elsewhere > 0) note(`-A shows ${elsewhere} more in other namespaces.`);
}

/** Prints every resource, and then each that changes, until it is interrupted. It outlasts an outage. */
async function watch(first: Entry[], read: () => Promise<Entry[]>, { output }: GetOptions): Promise<ExitCode> {
  const stop = new AbortController();
  process.stdout.once('error', () => stop.abort());
  const signal = AbortSignal.any([stop.signal, abortedBy('SIGINT', 'SIGTERM')]);
  const table = new Table();
  const emit = (changes: readonly Change[], heading: Text[][] = []) => {
    if (output === 'table') table.print([...heading, ...changes.map(changeRowOf)]);
    else for (const { entry, gone } of changes) printJson({ ...itemOf(entry), gone }, { compact: true });
  };

  const changes = new Changes();
  emit(changes.since(first), [HEADER]);
  let problem: string | undefined;
  while (!signal.aborted) {
    await pause(WATCH_INTERVAL, signal);
    try {
      if (!signal.aborted) emit(changes.since(await read()));
      problem = undefined;
    } catch (error) {
      const code = exitCodeOf(error);
      if (code !== EXIT.unreachable && code !== EXIT.timeout && !isRateLimited(error)) throw error;
      if (problem === undefined) note(`Still trying: ${(problem = messageOf(error))}`);
    }
  }
  return EXIT.ok;
}

function changeRowOf({ entry, gone }: Change): Text[] {
  return gone ? [entry.workflowId, '-', 'Gone', '-', '-', ''] : rowOf(entry);
}

function rowOf({ workflowId, state }: Entry): Text[] {
  if (!state) return [workflowId, '-', 'NoWorkflow', '-', '-', ''];
  const { phase, reason, message, lastPass } = state;
  const last = lastPass ? relativeTime(lastPass.startedAt) : '-';
  return [workflowId, badge(phase), reason ?? '-', last, nextPassOf(state) ?? '-', truncate(message ?? '', 100)];
}

function itemOf(entry: Entry) {
  return { ...identityOf(entry), ...statusOf(entry.state) };
}
