import type { Command } from 'commander';
import { SECOND } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { inSession, RESOURCE_HELP, verb } from '../../client/verb.ts';

export function describeCommand(program: Program): Command {
  return verb('describe', { for: 'each request', timeout: 10 * SECOND, formats: ['yaml'] })
    .description("explain a resource's state: what it is waiting for, and which step is running")
    .argument('<resource...>', RESOURCE_HELP)
    .action(inSession(program, async () => (await import('./describe.ts')).describe));
}
