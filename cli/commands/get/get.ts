import { pause } from '../../../lib/async.ts';
import { SECOND } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { truncate } from '../../../resources/event.ts';
import { isRateLimited } from '../../../workers/temporal/client.ts';
import type { Phase } from '../../../workflows/lifecycle/protocol.ts';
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
import type { CommonOptions } from '../../client/verb.ts';
import { Changes, type Change } from './changes.ts';

interface GetOptions extends CommonOptions {
  phase?: Phase[];
  watch?: boolean;
}

const HEADER = ['RESOURCE', 'PHASE', 'REASON', 'LAST PASS', 'NEXT PASS', 'MESSAGE'];
/** Temporal allows ten list requests a second for each namespace, and the dispatchers need some of them. */
const WATCH_INTERVAL = 2 * SECOND;

export async function list(session: Session<GetOptions>, [type, ...names]: readonly string[]): Promise<ExitCode> {
  if (type && (names.length > 0 || type.includes('/'))) return listNamed(session, [type, ...names]);

  const { options } = session;
  const filter = { ...filterOf(session, type || undefined), phases: options.phase };
  const entries = await listResources(session, filter);
  if (options.watch) return watch(entries, () => listWorkflows(session, filter), options);
  show(entries, options);
  if (options.output === 'table') await printHints(session, filter, entries);
  return EXIT.ok;
}

async function listNamed(session: Session<GetOptions>, words: readonly string[]): Promise<ExitCode> {
  const { options } = session;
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

async function printHints(session: Session, filter: ListFilter, entries: readonly Entry[]): Promise<void> {
  if (entries.length === 0) note(`No resources found${filter.namespace ? ` in namespace ${filter.namespace}` : ''}.`);
  if (session.scope.explicit || filter.namespace === undefined) return;
  const elsewhere = await countWorkflows(session, { ...filter, outside: true });
  if (elsewhere > 0) note(`-A shows ${elsewhere} more in other namespaces.`);
}

/** Prints every resource, and then each change, until it is interrupted. It keeps trying during an outage. */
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
  let failing = false;
  while (!signal.aborted) {
    await pause(WATCH_INTERVAL, signal);
    try {
      if (!signal.aborted) emit(changes.since(await read()));
      failing = false;
    } catch (error) {
      const code = exitCodeOf(error);
      if (code !== EXIT.unreachable && code !== EXIT.timeout && !isRateLimited(error)) throw error;
      if (!failing) note(`Still trying: ${messageOf(error)}`);
      failing = true;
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
