import type { Command } from 'commander';
import { MINUTE } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { allNamespacesOption, verb, withSession, type CommonOptions } from '../../client/verb.ts';

export function planCommand(program: Program): Command {
  return verb('plan', { for: 'each plan', timeout: MINUTE })
    .description('show what a pass would do now, and change nothing')
    .argument('[resource...]', 'as in kubectl, or workflow IDs; with --all, a controller')
    .option('--all', 'every resource')
    .addOption(allNamespacesOption())
    .action((words: string[], options: CommonOptions & { all?: boolean }) =>
      withSession(program, options, async (session) => {
        const { showPlans } = await import('./plan.ts');
        return showPlans(session, words, options.all ?? false);
      }),
    );
}
