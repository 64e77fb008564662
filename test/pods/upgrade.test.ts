/** From the chart and the image of version 0.1.0 to today's, and on to uninstalling. Each test goes on from the one before. */
import { get } from '../support/http-get.ts';
import { FIRST_CONTROLLERS } from '../support/released.ts';
import { RELEASED_CHART } from './images/index.ts';
import { useNode } from './node/index.ts';
import { CATALOG_URL, IMAGE, IMAGES, useInstallation, useMutualTls } from './support/installation.ts';
import { duringRequests, duringTraffic, NOTHING_FAILED } from './support/traffic.ts';

const PODS = 12;

const world = useNode({ ...IMAGES, [`${IMAGE.repository}:0.1.0`]: 'released' });
const installation = useInstallation(world, FIRST_CONTROLLERS);
const temporal = useMutualTls(world, installation);
const { pods, examples } = installation;
const resources = () => examples.workflows.map(examples.managed);
const list = (...args) => installation.list(...args);

/** What Steward has made and done for the examples. An object that is replaced or written again changes it. */
async function achievements() {
  const made = [
    ...(await list('keptnworkloadversions', '-n', 'shop')),
    ...(await list('configmaps', '-n', 'kuberpak-system')),
    ...(await list('configmaps,secrets', '-n', 'greeter-system')),
    ...(await list('crds', '--field-selector=metadata.name=greetings.greeter.example')),
  ];
  const [{ spec }] = await list('statefulsets', '-n', 'cf-workloads');
  return {
    made: made.map(({ kind, metadata }) => `${kind} ${metadata.name} ${metadata.uid} ${metadata.resourceVersion}`),
    app: spec.template,
    outside: examples.simulated.map(({ state }) => JSON.stringify(state())),
    catalog: (await get(`${CATALOG_URL}/catalogs/demo/api/v1/all`)).text,
    crds: (await list('crds')).map(({ metadata }) => metadata.uid),
    resources: await Promise.all(resources().map(async (one) => (await one.get()).metadata.uid)),
  };
}

let before;

test('version 0.1.0 brings the examples to convergence', async () => {
  const values = { ...installation.values, temporal, image: { ...IMAGE, tag: '0.1.0' } };
  await installation.install(values, { chart: RELEASED_CHART });
  // Its chart lacks what the admission plugin for owner references demands, so an administrator has to add that.
  const rules = [{ apiGroups: ['*'], resources: ['*/finalizers'], verbs: ['update'] }];
  const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name: 'owners' }, rules };
  await world.kubectl(['create', '-f', '-'], role);
  await world.kubectl([
    'create',
    'clusterrolebinding',
    'owners',
    '--clusterrole=owners',
    '--group=system:serviceaccounts',
  ]);
  await examples.apply();
  for (const one of resources()) await pods.explaining(() => one.settles('Converged'));
  await world.kubectl(['delete', 'clusterrolebinding', 'owners']);
  before = await achievements();
  expect(before.made).toContainEqual(expect.stringContaining('Secret sh.helm.release.v1.greeter.v1 '));
});

test('the documented upgrade replaces every pod, and no catalog request fails', async () => {
  const upgrade = async () => {
    await installation.install({ image: { tag: IMAGE.tag } }, { flags: ['--reset-then-reuse-values'] });
    await pods.areReady(PODS);
  };
  // A pod of version 0.1.0 closes its idle connections at once when it stops, which can meet a client's next request.
  expect(await duringRequests(upgrade, { keepAlive: false })).toEqual([]);
  const images = (await pods.list()).map(({ spec }) => spec.containers[0].image);
  expect(new Set(images)).toEqual(new Set([`${IMAGE.repository}:${IMAGE.tag}`]));
});

test('a pass of the new version keeps everything, and does nothing again', async () => {
  for (const one of resources()) expect(await one.force()).toMatchObject({ phase: 'Converged' });
  await installation.converges();
  expect(await achievements()).toEqual(before);
  expect([await installation.refusals(), await pods.restarted()]).toEqual([[], []]);
});

test('every role follows edits of the resources that the old version managed', async () => {
  expect(await duringTraffic(installation)).toEqual(NOTHING_FAILED);
});

test('uninstalling as documented leaves no pod, no finalizer and no workflow, and keeps the resources', async () => {
  expect(await installation.finalizers()).not.toEqual([]);

  await installation.helm(['uninstall', 'steward', '--cascade', 'foreground', '--wait']);
  expect(await pods.list()).toEqual([]);
  expect(await installation.steward(['uninstall'])).toMatchObject({ code: 0 });

  expect(await installation.finalizers()).toEqual([]);
  for (const one of resources()) {
    expect([(await one.describe()).status.name, await one.get()]).toEqual(['TERMINATED', expect.anything()]);
  }
});
