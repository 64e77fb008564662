import { Command, Option } from 'commander';
import { describeDefaultControllers, type Program } from '../../../workers/program/program.ts';
import { listOption } from '../../client/verb.ts';
import type { ManifestOptions } from './manifests.ts';

export function manifestsCommand(program: Program): Command {
  return new Command('manifests')
    .description('print the CRDs, ServiceAccounts, RBAC and Deployments that run this program; contacts no cluster')
    .requiredOption('--image <ref>', 'an image whose entry point is this program')
    .option('-n, --namespace <name>', "default: the context's namespace, or default")
    .option('--kubeconfig <file>', 'default: $KUBECONFIG, or ~/.kube/config')
    .option('--context <name>', "default: the kubeconfig's current context")
    .addOption(listOption('--controllers', `the controllers to run (default: ${describeDefaultControllers(program)})`))
    .option('--observe-only', 'run the roles with this flag, and grant them only the permissions to read')
    .option('--temporal-address <host:port>', 'where the pods find Temporal', 'temporal-frontend.temporal:7233')
    .addOption(repeatable('--env <[role:]NAME=value>', 'a setting for every role, or for one'))
    .addOption(repeatable('--secret-env <[role:]NAME=secret/key>', "a setting whose value is a Secret's key"))
    .option('--cluster-id <uid>', 'the UID of the namespace kube-system, for the roles that never call the cluster')
    .option('--kube-version <version>', "the cluster's version, such as 1.24; fields that it lacks are left out")
    .action(async (options: ManifestOptions) => {
      const { printManifests } = await import('./manifests.ts');
      printManifests(program, options);
    });
}

function repeatable(flags: string, description: string): Option {
  return new Option(flags, `${description}; may be repeated`).argParser((text, earlier: string[] | undefined) => [
    ...(earlier ?? []),
    text,
  ]);
}
