/** Chooses the cluster and the Temporal server for a command. Either both belong to a sandbox, or neither does. */
import { loadKubeconfig } from '../../activities/kubernetes/kubeconfig.ts';
import { displayPath } from '../../lib/paths.ts';
import type { Environment } from '../../resources/environment.ts';
import { messageOf, SettingError } from '../../resources/errors.ts';
import { readSettings, type TemporalSettings } from '../../workers/config/settings.ts';
import { CommandError, EXIT } from './exit.ts';
import { findSandbox } from './local-sandbox.ts';
import { note } from './output.ts';
import type { CommonOptions } from './verb.ts';

export interface Endpoints {
  loadConfig: () => ReturnType<typeof loadKubeconfig>;
  temporal: TemporalSettings;
  uiUrl: string | undefined;
}

const TEMPORAL_VARIABLES = ['ADDRESS', 'NAMESPACE', 'PROFILE', 'CONFIG_FILE'].map((name) => `TEMPORAL_${name}`);

export async function chooseEndpoints(
  { kubeconfig, context }: Pick<CommonOptions, 'kubeconfig' | 'context'>,
  env: Environment,
): Promise<Endpoints> {
  const paths = kubeconfig ?? env.text('KUBECONFIG');
  const given: Endpoints = {
    loadConfig() {
      try {
        return loadKubeconfig(paths, context);
      } catch (error) {
        throw new SettingError(kubeconfig === undefined ? 'KUBECONFIG' : '--kubeconfig', messageOf(error));
      }
    },
    temporal: readSettings(env).temporal,
    uiUrl: env.url('STEWARD_UI_URL'),
  };
  const sandbox = await findSandbox(process.cwd(), env.text('STEWARD_SANDBOX'));
  if (!sandbox) return given;

  const clusterChosen = paths !== undefined || context !== undefined;
  const temporalChosen = TEMPORAL_VARIABLES.some((name) => env.text(name));
  const server = () => given.loadConfig().getCurrentCluster()?.server ?? '';
  const isSandboxCluster = () => sameAddress(URL.parse(server())?.host ?? '', sandbox.apiAddress);
  const isSandboxTemporal = sameAddress(given.temporal.connection.address, sandbox.temporalAddress);

  if ((!clusterChosen || isSandboxCluster()) && (!temporalChosen || isSandboxTemporal)) {
    if (!clusterChosen || !temporalChosen) note(`Using the sandbox in ${displayPath(sandbox.dir)}`);
    const address = sandbox.temporalAddress;
    return {
      loadConfig: clusterChosen ? given.loadConfig : () => loadKubeconfig(sandbox.kubeconfig),
      temporal: temporalChosen ? given.temporal : { namespace: 'default', connection: { address } },
      uiUrl: sandbox.uiUrl,
    };
  }
  if (!isSandboxCluster() && !isSandboxTemporal) return given;
  throw new CommandError(
    EXIT.usage,
    `of the cluster at ${server()} and Temporal at ${given.temporal.connection.address}, only ` +
      `${isSandboxTemporal ? 'Temporal' : 'the cluster'} belongs to the sandbox in ${sandbox.dir}; ` +
      'set both KUBECONFIG and TEMPORAL_ADDRESS to the sandbox, or neither',
  );
}

function sameAddress(address: string, loopback: string): boolean {
  return address.replace(/^localhost:/i, '127.0.0.1:') === loopback;
}
