import { Command, CommanderError } from 'commander';
import { skipGeneratedApi } from '../activities/kubernetes/generated-api.ts';
import manifest from '../package.json' with { type: 'json' };
import { messageOf, SettingError } from '../resources/errors.ts';
import type { Program } from '../workers/program/program.ts';
import { CommandError, EXIT, exitCodeOf, type ExitCode } from './client/exit.ts';
import { note } from './client/output.ts';
import { approveCommand } from './commands/approve/command.ts';
import { completeCommand, completionCommand } from './commands/completion/command.ts';
import { crdsCommand } from './commands/crds.ts';
import { describeCommand } from './commands/describe/command.ts';
import { doctorCommand } from './commands/doctor/command.ts';
import { getCommand } from './commands/get/command.ts';
import { healthChecksCommand } from './commands/health-checks/command.ts';
import { historyCommand } from './commands/history/command.ts';
import { manifestsCommand } from './commands/manifests/command.ts';
import { planCommand } from './commands/plan/command.ts';
import { prebuildCommand } from './commands/prebuild.ts';
import { reconcileCommand } from './commands/reconcile/command.ts';
import { resolveCommand } from './commands/resolve/command.ts';
import { rolloutCommand } from './commands/rollout/command.ts';
import { runCommand } from './commands/run.ts';
import { resumeCommand, suspendCommand } from './commands/suspend/command.ts';
import { uninstallCommand } from './commands/uninstall/command.ts';
import { waitCommand } from './commands/wait/command.ts';

/** The commands that every program has. Each imports its implementation only when it runs, to keep start-up fast. */
export function createCli(program: Program): Command {
  return new Command(program.name)
    .description('Kubernetes controllers that give every resource a durable Temporal workflow')
    .version(manifest.version)
    .addCommand(runCommand(program))
    .addCommand(planCommand(program))
    .addCommand(crdsCommand(program))
    .addCommand(manifestsCommand(program))
    .addCommand(healthChecksCommand(program))
    .addCommand(prebuildCommand(program))
    .addCommand(doctorCommand(program))
    .addCommand(getCommand(program))
    .addCommand(describeCommand(program))
    .addCommand(historyCommand(program))
    .addCommand(waitCommand(program))
    .addCommand(reconcileCommand(program))
    .addCommand(suspendCommand(program))
    .addCommand(resumeCommand(program))
    .addCommand(approveCommand(program))
    .addCommand(resolveCommand(program))
    .addCommand(rolloutCommand(program))
    .addCommand(uninstallCommand(program))
    .addCommand(completionCommand(program))
    .addCommand(completeCommand(program), { hidden: true });
}

/** Runs one command line and returns its exit code. The reason for a failure goes to standard error. */
export async function invoke(cli: Command, words: readonly string[]): Promise<ExitCode> {
  overrideExit(cli);
  try {
    await cli.parseAsync(words, { from: 'user' });
    return EXIT.ok;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    if (!(error instanceof CommandError) || error.message) note(`${cli.name()}: ${messageOf(error)}`);
    return error instanceof SettingError ? EXIT.usage : exitCodeOf(error);
  }
}

function overrideExit(command: Command): void {
  command.exitOverride().commands.forEach(overrideExit);
}

/** Runs the command line of this process. */
export async function execute(cli: Command): Promise<void> {
  skipGeneratedApi();
  // The reader may close the pipe early, as in `steward crds | head`.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
  const code = await invoke(cli, process.argv.slice(2));
  if (code !== EXIT.ok) exitOnceFlushed(code);
}

/** Rethrows the error of a program that cannot run. If nothing catches it, the process ends with its message alone. */
export function refuse(error: unknown): never {
  process.on('uncaughtExceptionMonitor', (uncaught) => {
    if (uncaught !== error) return;
    note(messageOf(error));
    process.exit(EXIT.failed);
  });
  throw error;
}

/** A failure may have left a socket or a timer open, so the process must exit explicitly. */
function exitOnceFlushed(code: ExitCode): void {
  process.stdout.write('', () => process.stderr.write('', () => process.exit(code)));
}
