import { InvalidArgumentError, type Command } from 'commander';
import { SECOND } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import type { Phase } from '../../../workflows/lifecycle/protocol.ts';
import { allNamespacesOption, inSession, verb } from '../../client/verb.ts';

const PHASES: Phase[] = ['Reconciling', 'Converged', 'Waiting', 'Blocked', 'Retrying', 'Suspended', 'Deleting'];

export function getCommand(program: Program): Command {
  return verb('get', { for: 'each request', timeout: 30 * SECOND })
    .description('list resources with their phase, and their last and next pass')
    .argument('[controller]', 'a controller or its kind (default: all)')
    .argument('[name...]', 'only these resources; kind/name and workflow IDs also work')
    .addOption(allNamespacesOption())
    .option('--phase <a,b>', `only resources in these phases: ${PHASES.join(', ')}`, parsePhases)
    .option('-w, --watch', 'keep running, and print each change')
    .action(inSession(program, async () => (await import('./get.ts')).list));
}

function parsePhases(text: string, earlier: Phase[] = []): Phase[] {
  const phases = text.split(',').map((word) => {
    const phase = PHASES.find((known) => known.toLowerCase() === word.trim().toLowerCase());
    if (!phase) throw new InvalidArgumentError(`Expected one or more of ${PHASES.join(', ')}.`);
    return phase;
  });
  return [...earlier, ...phases];
}
