import { formatDuration } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { displayName } from '../../../resources/object.ts';
import { combineExitCodes, exitCodeOf, type ExitCode } from '../../client/exit.ts';
import { identityOf, type Target } from '../../client/names.ts';
import { badge, note, print, printJson, printTable, relativeTime, type Text } from '../../client/output.ts';
import type { Session } from '../../client/session.ts';
import { nextPassOf, statusOf } from '../../client/status.ts';
import { notFound, oneTarget } from '../../client/targets.ts';
import { waitsFor, type Facts } from './diagnosis.ts';
import { readObject, type ObjectFacts } from './object.ts';
import { readWorkflow, type StepInFlight } from './workflow.ts';

/** If one of the two servers cannot be asked, it shows what the other knows, and still exits with the failure. */
export async function describe(session: Session, words: readonly string[]): Promise<ExitCode> {
  const target = await oneTarget(session, words);
  const failures: unknown[] = [];
  const ask = <T>(reading: Promise<T | undefined>) =>
    reading.then(
      (found) => found ?? null,
      (error: unknown) => void failures.push(error),
    );
  const [object, workflow] = await Promise.all([
    ask(readObject(session, target)),
    ask(readWorkflow(session, target.workflowId)),
  ]);
  const running = workflow?.status === 'RUNNING' ? workflow : undefined;
  if (object === null && !running) throw notFound(target);

  const facts = { object, workflow };
  const awaited = waitsFor(target.controller, session.program.name, facts);
  if (session.options.output === 'json') {
    const { state, ...rest } = workflow ?? {};
    const problems = failures.map(messageOf);
    const found = { waitsFor: awaited, object, workflow: workflow && rest, problems };
    printJson({ ...identityOf(target), ...statusOf(running?.state), ...found });
  } else if (object || workflow) {
    printFacts(target, facts, awaited);
  }
  for (const failure of failures) note(`${session.program.name}: ${messageOf(failure)}`);
  return combineExitCodes(failures.map(exitCodeOf));
}

function printFacts({ controller, ref, workflowId }: Target, { object, workflow }: Facts, awaited?: string): void {
  const running = workflow?.status === 'RUNNING' ? workflow : undefined;
  const { state, step, failedStep, stalledSince } = running ?? {};
  const last = state?.lastPass;
  const absence = workflow === undefined ? 'unknown without Temporal' : 'none, since no workflow runs';

  const fields: Record<string, Text | false | null | undefined> = {
    Resource: displayName(controller.kind, ref) + (object === null ? ', which no longer exists' : ''),
    Phase: state ? badge(state.phase) : absence,
    Reason: state?.reason,
    Message: state?.message,
    'Waits for': awaited,
    Stalled: stalledSince && `its work has been queued since ${relativeTime(stalledSince)}`,
    'In flight': step && stepText(step),
    'Last error': step?.lastError ?? (failedStep && `${failedStep.label}: ${failedStep.error}`),
    'Last pass':
      last &&
      `${relativeTime(last.startedAt)}, ${last.outcome} in ${formatDuration(last.duration)} (${last.causes.join('; ')})`,
    'Next pass': !step && nextPassOf(state),
    Passes: state && `${state.passes}${state.failures > 0 ? `; the last ${state.failures} failed` : ''}`,
    Suspended: object?.suspended === '' ? 'no reason given' : object?.suspended,
    Deleted: object?.deletionTimestamp && relativeTime(object.deletionTimestamp),
    Finalizers: object?.finalizers.join(', '),
    Workflow: workflowId + (workflow && !running ? ` (${workflow.status.toLowerCase()})` : ''),
    UI: workflow && (workflow.url ?? 'set STEWARD_UI_URL for a link'),
  };
  printTable(Object.entries(fields).flatMap(([name, value]) => (value ? [[`${name}:`, value]] : [])));
  if (object) printLists(object);
}

function stepText({ label, type, startedAt, attempt }: StepInFlight): string {
  const began = startedAt ? `, begun ${relativeTime(startedAt)}` : '';
  return type === 'sleep' ? `${label} (a sleep${began})` : `${label} (attempt ${attempt}${began})`;
}

function printLists({ conditions, events }: ObjectFacts): void {
  const section = (title: string, rows: Text[][]) => {
    if (rows.length === 0) return;
    print();
    print(`${title}:`);
    printTable(rows);
  };
  section(
    'Conditions',
    conditions.map(({ type, status, reason, message }) => [`  ${type}`, status, reason, message]),
  );
  section(
    'Events',
    events.map(({ type, reason, message, count, lastSeen }) => [
      `  ${lastSeen ? relativeTime(lastSeen) : '-'}`,
      { text: type, colour: type === 'Warning' ? 'yellow' : undefined },
      count > 1 ? `${reason} (x${count})` : reason,
      message,
    ]),
  );
}
