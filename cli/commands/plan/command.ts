import { Option, type Command } from 'commander';
import { MINUTE } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { inSession, selectingVerb, type CommonOptions } from '../../client/verb.ts';

export interface PlanOptions extends CommonOptions {
  filename?: string[];
  recursive?: boolean;
}

export function planCommand(program: Program): Command {
  const filename = new Option('-f, --filename <file>', 'plan the manifests in a file, a folder or - (standard input)')
    .argParser((file, earlier: string[] | undefined) => [...(earlier ?? []), file])
    .conflicts(['all', 'allNamespaces']);
  return selectingVerb('plan', { for: 'each plan', timeout: MINUTE, formats: ['yaml', 'name', 'wide'] })
    .description('show what a pass would do now, or after kubectl apply, and change nothing')
    .addOption(filename)
    .option('-R, --recursive', 'with -f, read the folders inside a folder too')
    .action(inSession(program, async () => (await import('./plan.ts')).showPlans));
}
