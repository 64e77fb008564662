import type { Command } from 'commander';
import { MINUTE } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { inSession, selectingVerb } from '../../client/verb.ts';

export function suspendCommand(program: Program): Command {
  return selectingVerb('suspend', { for: 'a running pass to end', timeout: 5 * MINUTE, formats: ['yaml', 'name'] })
    .description("stop a resource's passes; cleanup still runs if it is deleted")
    .requiredOption('--reason <text>', 'why it is suspended; get and describe show this text')
    .option('--no-wait', 'only set the annotation, which works without Temporal')
    .action(inSession(program, async () => (await import('./suspend.ts')).suspend));
}

export function resumeCommand(program: Program): Command {
  return selectingVerb('resume', { for: 'the pass', timeout: 5 * MINUTE, formats: ['yaml', 'name'] })
    .description('end a suspension, wait for a pass, and report its outcome in the exit code')
    .option('--no-wait', 'only remove the annotation, which works without Temporal')
    .action(inSession(program, async () => (await import('./suspend.ts')).resume));
}
