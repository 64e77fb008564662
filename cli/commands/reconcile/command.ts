import type { Command } from 'commander';
import { MINUTE } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { inSession, parseCount, selectingVerb } from '../../client/verb.ts';

export function reconcileCommand(program: Program): Command {
  return selectingVerb('reconcile', { for: "each resource's pass", timeout: 5 * MINUTE, formats: ['yaml', 'name'] })
    .description('force a pass, wait for it, and report its outcome in the exit code')
    .option('--reason <text>', "shown as the pass's cause")
    .option('--concurrency <count>', 'how many passes may run at once', parseCount, 10)
    .action(inSession(program, async () => (await import('./reconcile.ts')).reconcile));
}
