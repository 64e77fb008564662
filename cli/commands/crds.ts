import { Command } from 'commander';
import { chooseControllers, describeDefaultControllers, type Program } from '../../workers/program/program.ts';
import { listOption } from '../client/verb.ts';

export function crdsCommand(program: Program): Command {
  return new Command('crds')
    .description("print the CRDs, for a cluster that does not have the upstream projects' CRDs")
    .addOption(
      listOption(
        '--controllers',
        `only the CRDs of these controllers (default: ${describeDefaultControllers(program)})`,
      ),
    )
    .action(async ({ controllers }: { controllers?: string[] }) => {
      const { crdsAsYaml } = await import('../../workers/program/crds.ts');
      process.stdout.write(crdsAsYaml(chooseControllers(program, controllers), program.controllers));
    });
}
