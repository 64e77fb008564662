import type { Command } from 'commander';
import { MINUTE } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { allNamespacesOption, inSession, RESOURCE_HELP, verb } from '../../client/verb.ts';

export function planCommand(program: Program): Command {
  return verb('plan', { for: 'each plan', timeout: MINUTE })
    .description('show what a pass would do now, and change nothing')
    .argument('[resource...]', `${RESOURCE_HELP}; with --all, a controller`)
    .option('--all', 'all resources, or all resources of one controller')
    .addOption(allNamespacesOption())
    .action(inSession(program, async () => (await import('./plan.ts')).showPlans));
}
