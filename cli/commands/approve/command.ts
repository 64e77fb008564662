import type { Command } from 'commander';
import { SECOND } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { inSession, RESOURCE_HELP, verb } from '../../client/verb.ts';

export function approveCommand(program: Program): Command {
  return verb('approve', { for: 'a pass over the current spec', timeout: 30 * SECOND, formats: ['yaml'] })
    .description('show the change for which a resource awaits approval, and ask whether to approve it')
    .argument('<resource...>', RESOURCE_HELP)
    .option('-y, --yes', 'approve without asking')
    .option('--id <id>', 'approve only if this is the ID of the pending approval')
    .action(inSession(program, async () => (await import('./approve.ts')).approve));
}
