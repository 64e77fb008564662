import type { DemoFactory } from '../../../infra/sandbox/demo.ts';
import { commandLine } from '../../../infra/sandbox/shell.ts';
import { AwsSimulator } from '../../../infra/sandbox/simulators/aws/index.ts';
import { AzureSimulator } from '../../../infra/sandbox/simulators/azure/index.ts';
import type { CloudSimulator } from '../../../infra/sandbox/simulators/cloud.ts';
import { GcpSimulator } from '../../../infra/sandbox/simulators/gcp/index.ts';
import type { Workspace } from '../../../infra/sandbox/stack/workspace.ts';
import { readJson } from '../../../lib/json-file.ts';

const RELEASES = [1, 2, 3, 4, 5];

export const demo: DemoFactory = async (workspace) => {
  const gallery = '/communityGalleries/sandbox/images/node';
  const clouds = [
    await startCloud(workspace, 'AWS', AwsSimulator, (n) => `ami-0000000${n}`),
    await startCloud(workspace, 'GCP', GcpSimulator, (n) => `projects/sandbox/global/images/node-${n}`),
    await startCloud(workspace, 'Azure', AzureSimulator, (n) => `${gallery}/versions/${n}.0.0`),
  ];

  return {
    manifest: 'scaling-group.yaml',
    workflows: clouds.map(({ id }) => `scaling-group/${id}-workers`),
    env: Object.fromEntries(clouds.flatMap(({ simulator }) => Object.entries(simulator.environment))),
    simulated: clouds,

    async result({ kubernetes: { kubectl } }) {
      const get = (plural: string, suffix: string, field: string) => {
        const names = clouds.map(({ id }) => id + suffix).sort();
        return kubectl(['get', plural, ...names, '--ignore-not-found', '-o', `jsonpath={.items[*].${field}}`]);
      };
      const launched = await get('scalinggroups', '-workers', 'status.imageReference');
      return launched && launched === (await get('nodeversions', '', 'spec.image')) ? `Images: ${launched}` : undefined;
    },

    tryThis: {
      'Explain the state of a resource, run a pass now, and see its steps': ['describe', 'reconcile', 'history'].map(
        (verb) => `steward ${verb} scalinggroup/aws-workers`,
      ),
      'Move a group on each cloud to a new image': [
        ...clouds.map(({ id, image }) => {
          const patch = JSON.stringify({ spec: { image: image(3) } });
          return commandLine('kubectl', 'patch', 'nodeversion', id, '--type', 'merge', '-p', patch);
        }),
        'kubectl get scalinggroups',
      ],
    },
  };
};

async function startCloud<State>(
  workspace: Workspace,
  name: string,
  Cloud: new (state?: State) => CloudSimulator & { state: State },
  image: (release: number) => string,
) {
  const id = name.toLowerCase();
  const file = workspace.path(`${id}.json`);
  const saved = readJson<State>(file);
  const simulator = new Cloud(saved);
  if (!saved) {
    for (const release of RELEASES) simulator.addImage(image(release));
    simulator.addGroup('workers', { image: image(1) });
  }
  await simulator.listen({ port: await workspace.ports.take(id) });
  return { id, image, name, simulator, file, state: () => simulator.state };
}
