import { Command, InvalidArgumentError, Option } from 'commander';
import { formatDuration, HOUR, MINUTE, parseDuration, SECOND } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { inSession, verb, type CommonOptions } from '../../client/verb.ts';

/** `grace` is in milliseconds. */
export type StatusOptions = CommonOptions & { watch?: boolean; grace: number };
export type ApproveOptions = CommonOptions & { yes?: boolean; id?: string; grace: number };
export type PauseOptions = CommonOptions & { wait: boolean };

const DEFAULT_GRACE = 10 * SECOND;

export function rolloutCommand(program: Program): Command {
  return new Command('rollout')
    .description('follow, approve, pause or resume the rollout of a ChangePolicy')
    .addCommand(statusCommand(program))
    .addCommand(approveCommand(program))
    .addCommand(
      pausingVerb('pause')
        .description('let no more changes start; those that are under way go on')
        .action(inSession(program, async () => (await import('./pause.ts')).pause)),
    )
    .addCommand(
      pausingVerb('resume')
        .description('let a paused policy go on')
        .action(inSession(program, async () => (await import('./pause.ts')).resume)),
    );
}

function statusCommand(program: Program): Command {
  return policyVerb('status', 'each request or, only if you pass it, for the end of --watch', 30 * SECOND)
    .description('show the progress of each wave, and the changes that are held')
    .option('-w, --watch', 'keep running; exit with 0 once the policy is Idle, and with 6 once it is Halted')
    .addOption(graceOption())
    .hook('preAction', (command) => {
      // A rollout may take days.
      if (command.opts().watch && command.getOptionValueSource('timeout') === 'default')
        command.setOptionValue('timeout', Infinity);
    })
    .action(inSession(program, async () => (await import('./status.ts')).status));
}

function approveCommand(program: Program): Command {
  return policyVerb('approve', 'the approval to be due, and then for the policy to take it in', 5 * MINUTE)
    .description('show the changes of the wave that awaits approval, and ask whether to approve them')
    .option('-y, --yes', 'approve without asking')
    .option('--id <id>', 'approve only if this is the ID of the pending approval')
    .addOption(graceOption())
    .action(inSession(program, async () => (await import('./approve.ts')).approve));
}

function pausingVerb(name: string): Command {
  return policyVerb(name, 'the policy to take it in', 5 * MINUTE).option('--no-wait', 'only set spec.paused');
}

function policyVerb(name: string, waitsFor: string, timeout: number): Command {
  return verb(name, { for: waitsFor, timeout, formats: ['yaml'] }).argument('<policy>', 'the name of a ChangePolicy');
}

function graceOption(): Option {
  return new Option('--grace <duration>', 'how long an Idle or Halted policy gets to notice an edit that you just made')
    .argParser(parseGrace)
    .default(DEFAULT_GRACE, formatDuration(DEFAULT_GRACE));
}

function parseGrace(text: string): number {
  const duration = parseDuration(text);
  if (duration === undefined || duration < 0 || duration > HOUR)
    throw new InvalidArgumentError('Expected 0 to 1h, such as 30s.');
  return duration;
}
