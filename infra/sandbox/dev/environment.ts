import { writeFileSync } from 'node:fs';
import type { Stack } from '../stack/index.ts';

/** The variables that could lead the program, or a tool that it runs, to the user's own cluster or Temporal. */
const ELSEWHERE = /^(TEMPORAL_|KUBERNETES_|HELM_KUBE|STEWARD_CLUSTER_ID$|grpc_proxy$)/;

/** The stack chooses these, so that two programs on one machine do not take the same port. */
const ADDRESSES = ['STEWARD_HTTP_ADDRESS', 'STEWARD_CATALOG_ADDRESS'];

/** Returns the user's variables, with the stack in place of any cluster and any Temporal that they select. */
export function programEnvironment(
  { workspace, kubernetes, temporal }: Stack,
  user: NodeJS.ProcessEnv,
): Record<string, string> {
  // Without a file of its own, the program would read the credentials in the Temporal CLI's default profile.
  const temporalConfig = workspace.path('temporal.toml');
  writeFileSync(temporalConfig, '[profile.default]\n');
  // An empty value counts as unset, and keeps a `.env` file from setting the variable again.
  const inherited = Object.entries(user)
    .filter(([name]) => !ADDRESSES.includes(name))
    .map(([name, value = '']): [string, string] => [name, ELSEWHERE.test(name) ? '' : value]);
  return {
    STEWARD_DRAIN_TIMEOUT: '2s',
    NODE_COMPILE_CACHE: workspace.path('compiled'),
    ...Object.fromEntries(inherited),
    KUBECONFIG: kubernetes.stewardKubeconfig,
    TEMPORAL_ADDRESS: temporal.address,
    TEMPORAL_NAMESPACE: 'default',
    TEMPORAL_CONFIG_FILE: temporalConfig,
  };
}
