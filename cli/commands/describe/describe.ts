import { formatDuration } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { displayName } from '../../../resources/object.ts';
import { noticeOf } from '../../../workflows/lifecycle/notice.ts';
import { combineExitCodes, exitCodeOf, type ExitCode } from '../../client/exit.ts';
import { identityOf, type Target } from '../../client/names.ts';
import { badge, isData, note, print, printData, printTable, relativeTime, type Text } from '../../client/output.ts';
import { checkState } from '../../client/resources.ts';
import type { Session } from '../../client/session.ts';
import { nextPassOf, statusOf } from '../../client/status.ts';
import { findObject, MissingObjectError, oneTarget } from '../../client/targets.ts';
import { waitsFor } from './diagnosis.ts';
import { readObject, readWorkflow, type Facts, type StepInFlight } from './facts.ts';

interface Guidance {
  awaited: string | undefined;
  whatToDo: string | undefined;
  thenRun: string | undefined;
  /** Links to lists of resources in the Temporal UI. */
  lists: { blocked: string; retrying: string } | undefined;
}

/** If one of the two servers fails, this shows what the other returned, and still exits with the failure's code. */
export async function describe(session: Session, words: readonly string[]): Promise<ExitCode> {
  const target = await oneTarget(session, words);
  const failures: unknown[] = [];
  const ask = <T>(request: Promise<T | undefined>) =>
    request.then(
      (found) => found ?? null,
      (error: unknown) => void failures.push(error),
    );
  const [raw, found] = await Promise.all([
    ask(findObject(session, target)),
    ask(readWorkflow(session, target.workflowId)),
  ]);
  const running = found?.status === 'RUNNING' ? found : undefined;
  if (raw === null && !running) throw new MissingObjectError(target);

  const [object, checked] = await Promise.all([
    raw && readObject(session, raw),
    running && raw !== undefined ? ask(checkState(session, target, running.state, raw ?? undefined)) : undefined,
  ]);
  const { state: current = running?.state, unseenChange } = checked ?? {};
  const workflow = found && { ...found, state: current ?? found.state };
  const deployment = raw && !running && found !== undefined ? await ask(session.deployment()) : undefined;
  const unmanaged = raw ? deployment?.whyExcluded(target.controller, raw) : undefined;
  const facts = { object, workflow, unseenChange, unmanaged };
  const awaited = waitsFor(target.controller, session.program.name, facts);
  // A change that no pass has seen may be the repair, unless passes fail before they can see it.
  const mayBeRepaired = unseenChange && current?.lastPass?.outcome !== 'failed';
  const notice =
    current && !mayBeRepaired ? noticeOf({ program: session.program.name, ...target }, current) : undefined;
  const { links } = session;
  const help = {
    whatToDo: notice?.whatToDo,
    thenRun: notice?.thenRun,
    lists: links && { blocked: links.list('Blocked'), retrying: links.list('Retrying') },
  };
  const { output } = session.options;
  if (isData(output)) {
    const { state, ...rest } = workflow ?? {};
    const problems = failures.map(messageOf);
    const details = { unseenChange, waitsFor: awaited, ...help, object, workflow: workflow && rest, problems };
    printData(output, { ...identityOf(target), ...statusOf(current), ...details });
  } else if (object || workflow) {
    printFacts(target, facts, { awaited, ...help });
  }
  for (const failure of failures) note(`${session.program.name}: ${messageOf(failure)}`);
  return combineExitCodes(failures.map(exitCodeOf));
}

function printFacts(
  { controller, ref, workflowId }: Target,
  { object, workflow, unseenChange }: Facts,
  { awaited, whatToDo, thenRun, lists }: Guidance,
): void {
  const running = workflow?.status === 'RUNNING' ? workflow : undefined;
  const { state, step, failedStep, stalledSince } = running ?? {};
  const last = state?.lastPass;
  const lastOutcome = last && `${last.outcome} in ${formatDuration(last.duration)} (${last.causes.join('; ')})`;
  const noPhase = workflow === undefined ? 'unknown without Temporal' : 'none, because no workflow is running';

  const fields: Record<string, Text | false | null | undefined> = {
    Resource: displayName(controller.kind, ref) + (object === null ? ', which no longer exists' : ''),
    Phase: state ? badge(state.phase) : noPhase,
    Reason: state?.reason,
    Message: state?.message,
    Changed: unseenChange !== state?.message && unseenChange,
    'Waits for': awaited,
    Since: state?.since && `not converged since ${state.since.replace(/\.\d+Z$/, 'Z')} (${relativeTime(state.since)})`,
    'What to do': whatToDo,
    'Then run': thenRun,
    Stalled: stalledSince && `no worker has picked up its workflow task, queued ${relativeTime(stalledSince)}`,
    'In flight': step && stepText(step),
    'Last error': step?.lastError ?? (failedStep && `${failedStep.label}: ${failedStep.error}`),
    'Last pass': last && `${relativeTime(last.startedAt)}, ${lastOutcome}`,
    'Next pass': !step && nextPassOf(state),
    Passes: state && `${state.passes}${state.failures > 0 ? `; the last ${state.failures} failed` : ''}`,
    Suspended: object?.suspended === '' ? 'no reason given' : object?.suspended,
    Deleted: object?.deletionTimestamp && relativeTime(object.deletionTimestamp),
    Finalizers: object?.finalizers.join(', '),
    Workflow: workflowId + (workflow && !running ? ` (${workflow.status.toLowerCase()})` : ''),
    UI: workflow && (workflow.url ?? 'set STEWARD_UI_URL for a link'),
    'All blocked': lists?.blocked,
    'All retrying': lists?.retrying,
  };
  printTable(Object.entries(fields).flatMap(([name, value]) => (value ? [[`${name}:`, value]] : [])));
  if (object) printLists(object);
}

function stepText({ label, type, startedAt, attempt }: StepInFlight): string {
  const started = startedAt ? `, started ${relativeTime(startedAt)}` : '';
  return type === 'sleep' ? `${label} (a sleep${started})` : `${label} (attempt ${attempt}${started})`;
}

function printLists({ conditions, events }: NonNullable<Facts['object']>): void {
  const conditionRows = conditions.map(({ type, status, reason, message }) => [`  ${type}`, status, reason, message]);
  const eventRows = events.map(({ type, reason, message, count, lastSeen }): Text[] => [
    `  ${lastSeen ? relativeTime(lastSeen) : '-'}`,
    { text: type, colour: type === 'Warning' ? 'yellow' : undefined },
    count > 1 ? `${reason} (x${count})` : reason,
    message,
  ]);
  for (const [title, rows] of Object.entries({ Conditions: conditionRows, Events: eventRows })) {
    if (rows.length === 0) continue;
    print();
    print(`${title}:`);
    printTable(rows);
  }
}
