/** Prints everything that runs a program in a cluster. The output depends on the flags, and not on the shell's settings. */
import { dumpForKubernetes } from '../../../lib/documents/dump.ts';
import { SettingError } from '../../../resources/errors.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { checkAddress } from '../../../workers/config/temporal.ts';
import { crdsAsYaml } from '../../../workers/program/crds.ts';
import { chooseControllers, rolesOf, type Program } from '../../../workers/program/program.ts';
import { note } from '../../client/output.ts';
import { chooseNamespace, type NamespaceOptions } from './namespace.ts';
import { grantsOf, kindsWithoutRules } from './permissions.ts';
import { rbacObjects } from './rbac-objects.ts';
import { PodSettings, type SettingOptions } from './settings.ts';
import { workloadObjects } from './workload.ts';

export interface ManifestOptions extends NamespaceOptions, SettingOptions {
  image: string;
  controllers?: string[];
  temporalAddress: string;
  clusterId?: string;
  observeOnly?: boolean;
  kubeVersion?: string;
}

export function printManifests(program: Program, options: ManifestOptions): void {
  const { image, clusterId, observeOnly } = options;
  if (!/^\S+$/.test(image)) throw new SettingError('--image', `expected an image, got ${JSON.stringify(image)}`);
  // An empty value usually comes from a kubectl command that failed.
  if (clusterId?.trim() === '') throw new SettingError('--cluster-id', 'expected the UID of the namespace kube-system');
  const kubeMinor = minorOf(options.kubeVersion);
  const namespace = chooseNamespace(options);
  const controllers = chooseControllers(program, options.controllers);
  const roles = rolesOf(controllers);
  const settings = new PodSettings(roles, options, {
    STEWARD_NAMESPACE: namespace,
    STEWARD_HTTP_ADDRESS: ':8081',
    TEMPORAL_ADDRESS: options.temporalAddress,
    // The root filesystem is read-only, and this is the only volume.
    TMPDIR: '/tmp',
    XDG_CACHE_HOME: '/tmp/cache',
  });
  const warnings = [...(program.warnings ?? []), ...kindsWithoutRules(program, controllers, settings.shared)];

  const objects = roles.flatMap((name) => {
    const permissions = grantsOf(program, controllers, name, settings.shared, { observeOnly });
    const usesCluster = permissions.length > 0;
    const variables = settings.of(name, !usesCluster && clusterId ? { STEWARD_CLUSTER_ID: clusterId } : {});
    if (!usesCluster && !variables.has('STEWARD_CLUSTER_ID')) {
      const flag = `--cluster-id "$(kubectl get namespace kube-system -o jsonpath='{.metadata.uid}')"`;
      warnings.push(`the role ${name} never calls the cluster, so it cannot tell which one it serves: pass ${flag}`);
    }
    const literals = [...variables].filter((entry): entry is [string, string] => typeof entry[1] === 'string');
    const env = readEnvironment(Object.fromEntries(literals));
    if (typeof variables.get('TEMPORAL_ADDRESS') === 'string') checkAddress(env.text('TEMPORAL_ADDRESS') ?? '');

    const role = { program: program.name, namespace, name };
    const chosen = options.controllers ? [`--controllers=${controllers.map((one) => one.name).join(',')}`] : [];
    const args = ['run', `--roles=${name}`, ...chosen, ...(observeOnly ? ['--observe-only'] : [])];
    const pod = { image, args, variables, env, usesCluster };
    return [...rbacObjects(role, permissions), ...workloadObjects(role, pod, kubeMinor)];
  });

  process.stdout.write(
    crdsAsYaml(controllers, program.controllers) +
      objects.map((object) => `---\n${dumpForKubernetes(object)}`).join(''),
  );
  for (const warning of warnings) note(`Warning: ${warning}`);
}

function minorOf(kubeVersion: string | undefined): number {
  if (kubeVersion === undefined) return Infinity;
  const minor = /^v?1\.(\d+)\b/.exec(kubeVersion)?.[1];
  if (minor) return Number(minor);
  throw new SettingError('--kube-version', `expected a version such as 1.24, got ${JSON.stringify(kubeVersion)}`);
}
