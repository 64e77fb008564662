import type { DemoFactory } from '../../../infra/sandbox/demo.ts';
import { commandLine } from '../../../infra/sandbox/shell.ts';
import { CloudFoundrySimulator } from '../../../infra/sandbox/simulators/cloud-foundry/index.ts';
import { readJson } from '../../../lib/json-file.ts';
import { displayPath } from '../../../lib/paths.ts';

const DROPLET = 'droplet-1';
const imageOn = (stack: string) => `registry.example/billing:${stack}`;

/** The kubectl arguments that write the status that kpack would write after rebasing the image. */
function rebase(stack: string): string[] {
  const conditions = [{ type: 'Ready', status: 'True' }];
  const patch = JSON.stringify({ status: { conditions, latestBuildReason: 'STACK', latestImage: imageOn(stack) } });
  return ['patch', 'image', 'billing', '-n', 'cf-workloads', '--subresource', 'status', '--type', 'merge', '-p', patch];
}

export const demo: DemoFactory = async (workspace) => {
  const file = workspace.path('droplets.json');
  const droplets = new Map(Object.entries(readJson<Record<string, string>>(file) ?? { [DROPLET]: imageOn('stack-1') }));
  const simulator = new CloudFoundrySimulator({ clientName: 'steward', clientSecret: 'sandbox', droplets });
  await simulator.listen({ port: await workspace.ports.take('cloud-foundry') });

  return {
    manifest: 'kpack-image.yaml',
    workflows: ['kpack-image/cf-workloads/billing'],
    env: simulator.environment,
    simulated: [{ name: 'the CF API and UAA', simulator, file, state: () => Object.fromEntries(droplets) }],

    prepare: ({ kubernetes }) => kubernetes.kubectl(rebase('stack-2')),

    async result({ kubernetes: { kubectl } }) {
      const path = 'jsonpath={.items[*].spec.template.spec.containers[0].image}';
      const running = await kubectl(['get', 'statefulsets', '-n', 'cf-workloads', '-o', path]);
      return running === droplets.get(DROPLET) ? `StatefulSet and droplet: ${running}` : undefined;
    },

    tryThis: {
      'Rebase an image as kpack would': [
        commandLine('kubectl', ...rebase('stack-3')),
        'kubectl get statefulsets -n cf-workloads -o wide',
        commandLine('cat', displayPath(file)),
      ],
    },
  };
};
