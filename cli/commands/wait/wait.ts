import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { backoff } from '../../../resources/backoff.ts';
import { formatDuration, SECOND } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { runBatch, type Result } from '../../client/batch.ts';
import { EXIT, isOutage, type ExitCode } from '../../client/exit.ts';
import type { Target } from '../../client/names.ts';
import { chooseTargets } from '../../client/selection.ts';
import type { Session } from '../../client/session.ts';
import { checkProgress } from './progress.ts';

const POLL_INTERVAL = { first: 100, longest: 2 * SECOND };
/** These limit the load that waiting for many resources puts on the two servers. */
const CHECKS = { concurrency: 10, intervalCap: 100, interval: SECOND };

export async function wait(session: Session, words: readonly string[]): Promise<ExitCode> {
  const { timeout } = session.options;
  const deadline = Date.now() + timeout;
  const targets = await chooseTargets(session, words);
  const checks = new PQueue(CHECKS);

  async function waitFor(target: Target): Promise<Result> {
    let pending: string | undefined;
    for (let attempt = 1; ; attempt++) {
      try {
        const progress = await checks.add(() => checkProgress(session, target));
        if ('result' in progress) return progress;
        pending = progress.pending;
      } catch (error) {
        // A server that has answered before may only be restarting.
        if (pending === undefined || !isOutage(error) || Date.now() >= deadline) throw error;
        session.noteOnce(`Still trying: ${messageOf(error)}`);
      }
      const left = deadline - Date.now();
      if (left <= 0)
        return { result: 'timeout', code: EXIT.timeout, message: `after ${formatDuration(timeout)}, ${pending}` };
      await sleep(Math.min(left, backoff(attempt, POLL_INTERVAL.first, POLL_INTERVAL.longest)));
    }
  }
  return runBatch(session, targets, waitFor);
}
