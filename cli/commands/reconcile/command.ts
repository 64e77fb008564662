import type { Command } from 'commander';
import { MINUTE } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { allNamespacesOption, parseCount, verb, withSession, type CommonOptions } from '../../client/verb.ts';

export interface ReconcileOptions extends CommonOptions {
  all?: boolean;
  reason?: string;
  concurrency: number;
}

export function reconcileCommand(program: Program): Command {
  return verb('reconcile', { for: "each resource's pass", timeout: 5 * MINUTE })
    .description('force a pass, wait for it, and exit by its outcome')
    .argument('[resource...]', 'kind/name, kind name, or a workflow ID; with --all, a controller')
    .option('--all', 'every resource, or every one of a controller')
    .addOption(allNamespacesOption())
    .option('--reason <text>', "shown as the pass's cause")
    .option('--concurrency <count>', 'how many passes may be under way at once', parseCount, 10)
    .action(async (words: string[], options: ReconcileOptions) => {
      const { reconcile } = await import('./reconcile.ts');
      await withSession(program, options, (session) => reconcile(session, words, options));
    });
}
