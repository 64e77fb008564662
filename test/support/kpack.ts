import { randomUUID } from 'node:crypto';
import { APP_GUID, DROPLET_GUID, Image, PROCESS_TYPE, StatefulSet } from '../../controllers/kpack/kinds.ts';
import { CloudFoundrySimulator } from '../../infra/sandbox/simulators/cloud-foundry/index.ts';

export const OLD = 'registry.example/app@sha256:old';
export const NEW = 'registry.example/app@sha256:new';
export const REBASED = {
  conditions: [{ type: 'Ready', status: 'True' }],
  latestBuildReason: 'STACK',
  latestImage: NEW,
};
export const CLIENT_SECRET = 'n0t:for+histories%';

export function useCloudFoundry(options) {
  const cf = new CloudFoundrySimulator({ clientName: 'steward', clientSecret: CLIENT_SECRET });
  beforeAll(() => cf.listen(options));
  afterAll(() => cf.close());
  return cf;
}

/** A Cloud Foundry app on the old stack: its droplet, its Image, and a StatefulSet for each process. */
export async function createApp(
  world,
  cf,
  { processes = ['web'], labels, namespace = 'default', kind = Image, spec = { tag: 'app' } } = {},
) {
  const [guid, droplet] = [randomUUID(), randomUUID()];
  cf.droplets.set(droplet, OLD);
  let count = 0;

  const app = {
    guid,
    droplet,
    isPatch: (call) => call.method === 'PATCH' && call.url.pathname.endsWith(droplet),
    patches: () => cf.calls.filter(app.isPatch),
    dropletImage: () => cf.droplets.get(droplet),

    async addProcess(type, pod = { containers: [{ name: 'opi', image: OLD }] }) {
      const name = `${guid}-${++count}`;
      const set = await world.add(StatefulSet, {
        metadata: { namespace: 'cf-workloads', name, labels: { [APP_GUID]: guid, [PROCESS_TYPE]: type } },
        spec: { selector: { matchLabels: { name } }, template: { metadata: { labels: { name } }, spec: pod } },
      });
      const image = async () => (await set.get()).spec.template.spec.containers.find((one) => one.name === 'opi').image;
      return Object.assign(set, { image });
    },
  };
  app.sets = [];
  for (const type of processes) app.sets.push(await app.addProcess(type));
  app.image = await world.create('kpack-image', kind, {
    metadata: { namespace, name: guid, labels: { [APP_GUID]: guid, [DROPLET_GUID]: droplet, ...labels } },
    spec,
  });
  app.rebase = (status) => app.image.patchStatus({ ...REBASED, ...status });
  app.rollsOut = (image = NEW) =>
    app.image.reaches({ metadata: { annotations: { 'kube-steward.io/rolled-out': `${droplet}=${image}` } } });
  return app;
}
