import { InvalidArgumentError, type Command } from 'commander';
import { SECOND } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import type { Phase } from '../../../workflows/lifecycle/protocol.ts';
import { allNamespacesOption, verb, withSession, type CommonOptions } from '../../client/verb.ts';

export interface GetOptions extends CommonOptions {
  phase?: Phase[];
  watch?: boolean;
}

const PHASES: Phase[] = ['Reconciling', 'Converged', 'Waiting', 'Blocked', 'Retrying', 'Suspended', 'Deleting'];

export function getCommand(program: Program): Command {
  return verb('get', { for: 'each answer', timeout: 30 * SECOND })
    .description('list resources with their phase, and their last and next pass')
    .argument('[controller]', 'a controller or its kind (default: all)')
    .argument('[name...]', 'only these; also as kind/name, or by workflow ID')
    .addOption(allNamespacesOption())
    .option('--phase <a,b>', `only those in these phases: ${PHASES.join(', ')}`, parsePhases)
    .option('-w, --watch', 'go on to print each change')
    .action(async (type: string | undefined, names: string[], options: GetOptions) => {
      const { list } = await import('./get.ts');
      await withSession(program, options, (session) => list(session, type ? [type, ...names] : [], options));
    });
}

function parsePhases(text: string, earlier: Phase[] = []): Phase[] {
  const phases = text.split(',').map((word) => {
    const phase = PHASES.find((known) => known.toLowerCase() === word.trim().toLowerCase());
    if (!phase) throw new InvalidArgumentError(`Expected some of ${PHASES.join(', ')}.`);
    return phase;
  });
  return [...earlier, ...phases];
}
