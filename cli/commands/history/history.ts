import { formatDuration } from '../../../resources/duration.ts';
import { displayName } from '../../../resources/object.ts';
import { CommandError, EXIT, type ExitCode } from '../../client/exit.ts';
import { identityOf } from '../../client/names.ts';
import { badge, isData, note, printData, printTable, type Text } from '../../client/output.ts';
import type { Pass, Step } from '../../client/passes.ts';
import { findRun, readPassHistory, type PassHistory } from '../../client/runs.ts';
import type { Session } from '../../client/session.ts';
import { getObject, oneTarget } from '../../client/targets.ts';
import type { CommonOptions } from '../../client/verb.ts';

type HistoryOptions = CommonOptions & { limit: number };

export async function showHistory(session: Session<HistoryOptions>, words: readonly string[]): Promise<ExitCode> {
  const target = await oneTarget(session, words);
  const run = await findRun(session, target.workflowId);
  if (!run) {
    await getObject(session, target);
    throw new CommandError(EXIT.notFound, `${displayName(target.controller.kind, target.ref)} has no workflow`);
  }
  const passHistory = await readPassHistory(session, run, session.options.limit);

  const { output } = session.options;
  if (isData(output)) printData(output, { ...identityOf(target), ...passHistory });
  else printHistory(passHistory);
  return EXIT.ok;
}

function printHistory({ passes, inFlight, earlier }: PassHistory): void {
  if (earlier === 'more') note('There are earlier passes; --limit shows more.');
  if (earlier === 'expired') note('Temporal no longer has the earlier passes.');
  if (passes.length === 0 && !inFlight) return note('No pass has run yet.');
  printTable([
    ['STARTED', 'OUTCOME', 'TOOK', 'CAUSES AND STEPS'],
    ...passes.flatMap(rowsOf),
    ...(inFlight ? [['-', badge('running'), '-', 'the pass in flight'], ...inFlight.map(stepRowOf)] : []),
  ]);
}

function rowsOf({ startedAt, outcome, duration, causes, steps, reason, message }: Pass): Text[][] {
  return [
    [startedAt.replace(/\.\d+Z$/, 'Z'), badge(outcome), formatDuration(duration), causes.join('; ')],
    ...steps.map(stepRowOf),
    ...(reason ? [['', '', '', `  = ${reason}: ${message ?? ''}`]] : []),
  ];
}

function stepRowOf({ label, result, attempts, duration, error }: Step): Text[] {
  const remarks = [...(result === 'done' ? [] : [result]), ...(attempts > 1 ? [`${attempts} attempts`] : [])];
  const text = `  - ${label}${remarks.length > 0 ? ` (${remarks.join(', ')})` : ''}${error ? `: ${error}` : ''}`;
  const took: Text = duration === undefined ? '' : { text: formatDuration(duration), colour: 'dim' };
  return ['', '', took, { text, colour: result === 'failed' ? 'red' : 'dim' }];
}
