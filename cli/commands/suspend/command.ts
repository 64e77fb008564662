import type { Command } from 'commander';
import { MINUTE } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { verb, withSession, type CommonOptions } from '../../client/verb.ts';

export interface SuspensionOptions extends CommonOptions {
  wait: boolean;
}

export function suspendCommand(program: Program): Command {
  return verb('suspend', { for: 'a pass in flight to end', timeout: 5 * MINUTE })
    .description("stop a resource's passes; clean-up on deletion still runs")
    .argument('<resource...>', 'kind/name, kind name, or a workflow ID')
    .requiredOption('--reason <text>', 'for whoever finds it suspended')
    .option('--no-wait', 'only set the annotation, which needs no Temporal')
    .action(async (words: string[], options: SuspensionOptions & { reason: string }) => {
      const { suspend } = await import('./suspend.ts');
      await withSession(program, options, (session) => suspend(session, words, options));
    });
}

export function resumeCommand(program: Program): Command {
  return verb('resume', { for: 'the pass', timeout: 5 * MINUTE })
    .description('end a suspension, wait for a pass, and exit by its outcome')
    .argument('<resource...>', 'kind/name, kind name, or a workflow ID')
    .option('--no-wait', 'only remove the annotation, which needs no Temporal')
    .action(async (words: string[], options: SuspensionOptions) => {
      const { resume } = await import('./suspend.ts');
      await withSession(program, options, (session) => resume(session, words, options));
    });
}
