import type { Command } from 'commander';
import { SECOND } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { CommandError, EXIT } from '../../client/exit.ts';
import { listOption } from '../../client/options.ts';
import { verb, withSession, type CommonOptions } from '../../client/verb.ts';

export interface UninstallOptions extends CommonOptions {
  controllers?: string[];
  dryRun?: boolean;
}

export function uninstallCommand(program: Program): Command {
  const command = verb('uninstall', { for: 'each answer', timeout: 30 * SECOND })
    .description('once it is stopped, take its finalizers off and end its workflows, in every namespace')
    .addOption(listOption('--controllers', 'only these (default: all)'))
    .option('--dry-run', 'only list what would be done')
    .action(async (options: UninstallOptions) => {
      // Whoever types it as they did for `helm uninstall` must learn that it limits nothing.
      if (options.namespace !== undefined) {
        throw new CommandError(EXIT.usage, 'uninstall acts on every namespace, so it takes no --namespace');
      }
      const { uninstall } = await import('./uninstall.ts');
      await withSession(program, options, (session) => uninstall(session, options));
    });
  command.options.find(({ long }) => long === '--namespace')?.hideHelp();
  return command;
}
