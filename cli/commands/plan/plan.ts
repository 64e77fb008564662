import pMap from 'p-map';
import { NOT_MANAGED } from '../../../workflows/lifecycle/protocol.ts';
import { combineExitCodes, CommandError, EXIT, type ExitCode } from '../../client/exit.ts';
import type { Target } from '../../client/names.ts';
import { isData, note, printData } from '../../client/output.ts';
import { chooseTargets, isSelection } from '../../client/selection.ts';
import type { Session } from '../../client/session.ts';
import type { PlanOptions } from './command.ts';
import { planManifests } from './manifests.ts';
import { dataOf, exitCodeOf, hasChanges, printResults, type Result } from './report.ts';
import { PARALLEL_PLANS, requestPlan } from './request.ts';

export async function showPlans(session: Session<PlanOptions>, words: readonly string[]): Promise<ExitCode> {
  const { filename, recursive } = session.options;
  if (filename && words.length > 0) {
    throw new CommandError(EXIT.usage, `-f takes no resource names; if ${words[0]} is a file, repeat -f for it`);
  }
  if (recursive && !filename) throw new CommandError(EXIT.usage, '-R needs -f');
  return filename ? planManifests(session) : planLive(session, words);
}

async function planLive(session: Session, words: readonly string[]): Promise<ExitCode> {
  const { output } = session.options;
  const selected = isSelection(session.options);
  const targets = await chooseTargets(session, words, { optional: 'cluster', allMayBeEmpty: true });
  const plan = async (target: Target): Promise<Result> => ({ target, plan: await requestPlan(session, target) });
  const planned = await pMap(targets, plan, { concurrency: PARALLEL_PLANS });
  // A selection can find objects that the workers do not manage, and only the workers know that for certain.
  const results = planned.filter(({ plan }) => !selected || plan.reason !== NOT_MANAGED);

  if (isData(output)) {
    printData(output, results.map(dataOf));
  } else {
    const isNotable = ({ plan }: Result) => plan.steps.length > 0 || plan.outcome !== 'converged';
    printResults(selected && output !== 'wide' ? results.filter(isNotable) : results, output);
    const changed = results.filter(({ plan }) => hasChanges(plan));
    if (selected) note(`${changed.length} of ${results.length} resources would change.`);
  }
  return combineExitCodes(results.map(({ plan }) => exitCodeOf(plan)));
}
