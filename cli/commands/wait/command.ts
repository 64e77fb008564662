import type { Command } from 'commander';
import { MINUTE } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { inSession, selectingVerb } from '../../client/verb.ts';

export function waitCommand(program: Program): Command {
  return selectingVerb('wait', { for: 'all the resources together', timeout: 5 * MINUTE, formats: ['yaml', 'name'] })
    .description('wait until resources, as they are now, have converged or are blocked; forces no pass')
    .action(inSession(program, async () => (await import('./wait.ts')).wait));
}
