import type { Command } from 'commander';
import { SECOND } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { CommandError, EXIT } from '../../client/exit.ts';
import { inSession, listOption, verb } from '../../client/verb.ts';

export function uninstallCommand(program: Program): Command {
  const hasOptIn = program.controllers.some(({ optIn }) => optIn);
  const byDefault = hasOptIn ? 'those that run by default, and any other that is deployed' : 'all';
  const command: Command = verb('uninstall', { for: 'each request', timeout: 30 * SECOND })
    .description('after you stop the controllers, remove their finalizers and end their workflows, in every namespace')
    .addOption(listOption('--controllers', `only these controllers (default: ${byDefault})`))
    .option('--dry-run', 'only list what would be done')
    .hook('preAction', () => {
      // A user may pass -n as for `helm uninstall`. Reject it, so that they do not think it limits what is removed.
      if (command.opts().namespace !== undefined) {
        throw new CommandError(EXIT.usage, 'uninstall acts on every namespace, so it takes no --namespace');
      }
    })
    .action(inSession(program, async () => (await import('./uninstall.ts')).uninstall));
  command.options.find(({ long }) => long === '--namespace')?.hideHelp();
  return command;
}
