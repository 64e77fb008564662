import { Argument, Command } from 'commander';
import { dumpForKubernetes } from '../../../lib/documents/dump.ts';
import { describeDefaultControllers, type Program } from '../../../workers/program/program.ts';
import { listOption } from '../../client/verb.ts';
import { argoCdPatch } from './argocd.ts';
import { checksOf } from './checks.ts';
import { fluxPatch } from './flux.ts';

const PATCHES = { argocd: argoCdPatch, flux: fluxPatch };

export function healthChecksCommand(program: Program): Command {
  return new Command('health-checks')
    .description("print health checks, as a patch for Argo CD's ConfigMap argocd-cm or for a Flux Kustomization")
    .addArgument(new Argument('<tool>', 'the GitOps tool').choices(Object.keys(PATCHES)))
    .addOption(
      listOption(
        '--controllers',
        `only the checks of these controllers (default: ${describeDefaultControllers(program)})`,
      ),
    )
    .action((tool: keyof typeof PATCHES, { controllers }: { controllers?: string[] }) => {
      process.stdout.write(dumpForKubernetes(PATCHES[tool](checksOf(program, controllers))));
    });
}
