import { messageOf } from '../../../resources/errors.ts';
import { runBatch, type Result } from '../../client/batch.ts';
import { EXIT, exitCodeOf, type ExitCode } from '../../client/exit.ts';
import { force } from '../../client/force.ts';
import type { Entry } from '../../client/listing.ts';
import { note } from '../../client/output.ts';
import type { Session } from '../../client/session.ts';
import { allTargets, namedTargets } from '../../client/targets.ts';
import type { ReconcileOptions } from './command.ts';

export async function reconcile(
  session: Session,
  words: readonly string[],
  { all, reason, concurrency }: ReconcileOptions,
): Promise<ExitCode> {
  const why = reason || `${session.program.name} reconcile`;
  if (!all) {
    return runBatch(session, await namedTargets(session, words), concurrency, (target) => force(session, target, why));
  }

  const entries = await allTargets(session, words);
  if (entries.length === 0) note('No resources found.');
  return runBatch(session, entries, concurrency, (entry) => forceIfAble(session, entry, why));
}

/** Nobody named this one, so it is no failure that it takes no pass. */
async function forceIfAble(session: Session, entry: Entry, why: string): Promise<Result> {
  const skipped = (message: string): Result => ({ result: 'skipped', code: EXIT.ok, message });
  if (!entry.state) return skipped('it has no workflow');
  try {
    const result = await force(session, entry, why);
    return result.code === EXIT.suspended ? skipped(`it is suspended: ${result.message}`) : result;
  } catch (error) {
    if (exitCodeOf(error) === EXIT.notFound) return skipped(messageOf(error));
    throw error;
  }
}
