import { Command } from 'commander';
import type { RunOptions } from '../../workers/config/configure.ts';
import type { Program } from '../../workers/program/program.ts';
import { abortedBy } from '../client/signals.ts';
import { listOption } from '../client/verb.ts';

export function runCommand(program: Program): Command {
  const controllers = program.controllers.flatMap(({ name, optIn }) => (optIn ? [] : name)).join(', ');
  const others = program.controllers.flatMap(({ name, optIn }) => (optIn ? `; ${name} runs only if it is named` : []));
  return new Command('run')
    .description('run the controllers until SIGTERM, then drain')
    .addOption(listOption('--roles', 'the roles of this process (default: all that the controllers need)'))
    .addOption(
      listOption(
        '--controllers',
        `the controllers to run; use the same list in every role (default: ${controllers}${others.join('')})`,
      ),
    )
    .addOption(listOption('--namespaces', 'manage only objects in these namespaces, and no cluster-scoped ones'))
    .option('-l, --selector <labels>', 'manage only objects with these labels, as in kubectl')
    .option('--observe-only', 'change nothing: each pass only reports what it would do')
    .action(async (options: RunOptions) => {
      const signal = abortedBy('SIGTERM', 'SIGINT');
      const { run } = await import('../../workers/run.ts');
      await run(program, options, signal);
      // A worker that did not drain in time would keep the process alive.
      process.exit();
    });
}
