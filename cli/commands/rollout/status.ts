import { formatDuration, SECOND } from '../../../resources/duration.ts';
import { deepEqual } from '../../../resources/json.ts';
import { EXIT, type ExitCode } from '../../client/exit.ts';
import { isData, printData } from '../../client/output.ts';
import type { Session } from '../../client/session.ts';
import type { StatusOptions } from './command.ts';
import { followPolicy, policyNameOf, readPolicy, startGrace, type LivePolicy } from './policy.ts';
import { readProgress, type Progress } from './progress.ts';
import { dataOf, printNews, printProgress } from './report.ts';

/** It is normal for a status to be outdated for as long as a pass takes. */
const PASS_TIME = 5 * SECOND;

export async function status(session: Session<StatusOptions>, words: readonly string[]): Promise<ExitCode> {
  const { output, watch: watches } = session.options;
  const policy = await readPolicy(session, policyNameOf(words));
  const progress = await readProgress(session, policy);
  if (isData(output)) printData(output, dataOf(policy, progress), { streamed: watches });
  else printProgress(session.program.name, policy, progress);
  return watches ? watch(session, policy, progress) : EXIT.ok;
}

/**
 * A policy learns of an edit only once a member has had a pass, and nothing in the cluster shows that one is due. So
 * `Idle` counts only after the grace, and so does a halt that was there from the start, which the edit may have ended.
 */
function watch(session: Session<StatusOptions>, first: LivePolicy, firstProgress: Progress): Promise<ExitCode> {
  const { output, grace } = session.options;
  const isGraceOver = startGrace(session.options);
  let shown = { policy: first, progress: firstProgress };
  let [isOldHalt, currentAt] = [true, Date.now()];

  // The members are listed only when the status has news, because there may be thousands of them.
  async function show(policy: LivePolicy): Promise<void> {
    if (policy.outdated || deepEqual(dataOf(policy, {}), dataOf(shown.policy, {}))) return;
    const progress = await readProgress(session, policy);
    if (isData(output)) printData(output, dataOf(policy, progress), { streamed: true });
    else printNews(session.program.name, policy, progress, shown.progress);
    shown = { policy, progress };
  }

  return followPolicy(session, first, 'the rollout has not ended', async (policy) => {
    await show(policy);
    const { phase } = policy.status;
    isOldHalt &&= phase === 'Halted';
    if (!policy.outdated) currentAt = Date.now();
    else if (Date.now() - currentAt > PASS_TIME) session.noteOnce(`Still waiting: ${policy.outdated}`);
    if (policy.outdated || (phase !== 'Idle' && phase !== 'Halted')) return undefined;
    if (phase === 'Halted' && !isOldHalt) return EXIT.blocked;
    if (isGraceOver()) return phase === 'Idle' ? EXIT.ok : EXIT.blocked;
    session.noteOnce(`Waiting up to ${formatDuration(grace)}, in case the policy has not noticed a recent edit yet.`);
    return undefined;
  });
}
