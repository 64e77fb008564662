import { readFile, writeFile } from 'node:fs/promises';
import { Command } from 'commander';
import type { Program } from '../../workers/program/program.ts';
import { note } from '../client/output.ts';

export function prebuildCommand(program: Program): Command {
  return new Command('prebuild')
    .description('bundle the workflows into a file for STEWARD_WORKFLOW_BUNDLE, which saves seconds at each start')
    .argument('<file>')
    .action(async (file: string) => {
      for (const warning of program.warnings ?? []) note(`Warning: ${warning}`);
      // The image has no bundler.
      if (program.prebuiltPath) return writeFile(file, await readFile(program.prebuiltPath));
      const { bundleWorkflows } = await import('../../workers/program/workflow-bundle.ts');
      await writeFile(file, await bundleWorkflows(program));
    });
}
