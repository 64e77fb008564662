import type { Command } from 'commander';
import { SECOND } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { inSession, parseCount, RESOURCE_HELP, verb } from '../../client/verb.ts';

export function historyCommand(program: Program): Command {
  return verb('history', { for: 'each request', timeout: 10 * SECOND, formats: ['yaml'] })
    .description("show a resource's past passes: when and why each ran, its steps and its outcome")
    .argument('<resource...>', RESOURCE_HELP)
    .option('--limit <count>', 'how many of the latest passes to show', parseCount, 10)
    .action(inSession(program, async () => (await import('./history.ts')).showHistory));
}
