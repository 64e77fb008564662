import { messageOf } from '../../../resources/errors.ts';
import { runBatch, type Result } from '../../client/batch.ts';
import { EXIT, exitCodeOf, type ExitCode } from '../../client/exit.ts';
import { force } from '../../client/force.ts';
import type { Entry } from '../../client/listing.ts';
import { chooseTargets, isSelection } from '../../client/selection.ts';
import type { Session } from '../../client/session.ts';
import type { CommonOptions } from '../../client/verb.ts';

interface ReconcileOptions extends CommonOptions {
  reason?: string;
  concurrency: number;
}

export async function reconcile(session: Session<ReconcileOptions>, words: readonly string[]): Promise<ExitCode> {
  const { reason, concurrency } = session.options;
  const why = reason || `${session.program.name} reconcile`;
  const targets = await chooseTargets(session, words, { optional: 'cluster', allMayBeEmpty: true });
  const forceOne = isSelection(session.options) ? forceOrSkip : force;
  return runBatch(session, targets, (target) => forceOne(session, target, why), { concurrency, forcesPasses: true });
}

/**
 * The user did not name this resource, so it is no error if it is suspended. `--all` also skips a resource that has no
 * workflow. A selector does not, because it often names objects that were applied a moment ago.
 */
async function forceOrSkip(session: Session, entry: Entry, why: string): Promise<Result> {
  const skipped = (message: string): Result => ({ result: 'skipped', code: EXIT.ok, message });
  const needsWorkflow = session.options.selector !== undefined;
  if (!entry.state && !needsWorkflow) return skipped('it has no workflow');
  try {
    const result = await force(session, entry, why);
    return result.code === EXIT.suspended ? skipped(`it is suspended: ${result.message}`) : result;
  } catch (error) {
    if (needsWorkflow || exitCodeOf(error) !== EXIT.notFound) throw error;
    return skipped(messageOf(error));
  }
}
