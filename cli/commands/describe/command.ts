import type { Command } from 'commander';
import { SECOND } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { verb, withSession, type CommonOptions } from '../../client/verb.ts';

export function describeCommand(program: Program): Command {
  return verb('describe', { for: 'each answer', timeout: 10 * SECOND })
    .description('show why a resource is as it is: what it waits for, and the step in flight')
    .argument('<resource...>', 'kind/name, kind name, or a workflow ID')
    .action(async (words: string[], options: CommonOptions) => {
      const { describe } = await import('./describe.ts');
      await withSession(program, options, (session) => describe(session, words));
    });
}
