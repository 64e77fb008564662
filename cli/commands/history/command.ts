import type { Command } from 'commander';
import { SECOND } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { parseCount, verb, withSession, type CommonOptions } from '../../client/verb.ts';

export function historyCommand(program: Program): Command {
  return verb('history', { for: 'each answer', timeout: 10 * SECOND })
    .description("show a resource's past passes: when, why, their steps and their outcome")
    .argument('<resource...>', 'kind/name, kind name, or a workflow ID')
    .option('--limit <count>', 'how many of the last passes', parseCount, 10)
    .action(async (words: string[], options: CommonOptions & { limit: number }) => {
      const { showHistory } = await import('./history.ts');
      await withSession(program, options, (session) => showHistory(session, words, options.limit));
    });
}
