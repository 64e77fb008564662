import { Command } from 'commander';
import { dump } from 'js-yaml';
import { crdsOf } from '../../workers/program/crds.ts';
import { chooseControllers, type Program } from '../../workers/program/program.ts';
import { listOption } from '../client/options.ts';

export function crdsCommand(program: Program): Command {
  return new Command('crds')
    .description("print the CRDs, for a cluster that does not have upstream's")
    .addOption(listOption('--controllers', 'only those of these controllers (default: all)'))
    .action(({ controllers }: { controllers?: string[] }) => {
      for (const crd of crdsOf(chooseControllers(program, controllers))) {
        process.stdout.write(`---\n${dump(crd, { noRefs: true, skipInvalid: true, lineWidth: -1 })}`);
      }
    });
}
