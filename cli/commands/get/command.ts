import { InvalidArgumentError, type Command } from 'commander';
import { SECOND } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import type { Phase } from '../../../workflows/lifecycle/protocol.ts';
import { inSession, selectingVerb } from '../../client/verb.ts';

export const PHASES: Phase[] = ['Reconciling', 'Converged', 'Waiting', 'Blocked', 'Retrying', 'Suspended', 'Deleting'];

export function getCommand(program: Program): Command {
  return selectingVerb('get', { for: 'each request', timeout: 30 * SECOND, formats: ['yaml', 'name', 'wide'] })
    .description('list resources with their phase, and their last and next pass; by default, all of them')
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
