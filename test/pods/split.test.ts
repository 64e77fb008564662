/** The default layout, from its installation on. Each test goes on from the one before. */
import { eventually } from '../support/eventually.ts';
import { Extensions } from '../support/extensions.ts';
import { get } from '../support/http-get.ts';
import { useNode } from './node/index.ts';
import { hideFromPods, shareWithPods } from './node/network.ts';
import { ALL, CATALOG_URL, IMAGES, useInstallation, useMutualTls } from './support/installation.ts';
import { isReady, Pods } from './support/pods.ts';
import { duringRequests, duringTraffic, NOTHING_FAILED } from './support/traffic.ts';

const ROLES = ['dispatcher', 'controller', 'cloud', 'cloud-foundry', 'helm', 'registry'];

const world = useNode(IMAGES);
const installation = useInstallation(world);
const temporal = useMutualTls(world, installation);
const { pods, examples } = installation;
const areReady = () => pods.areReady(2 * ROLES.length);
let notes;

describe('at the restricted level, with Temporal behind mTLS', () => {
  test('the pods of all roles become ready', async () => {
    const { values } = installation;
    const resources = { limits: { memory: '640Mi' } };
    const roles = Object.fromEntries(ROLES.map((role) => [role, { ...values.roles[role], resources }]));
    // A periodic resync would make up for a lost change.
    notes = await installation.install({
      ...values,
      temporal,
      roles,
      env: { ...values.env, STEWARD_COMPARE_INTERVAL: '1h' },
    });
    await areReady();
    expect(await pods.restarted()).toEqual([]);
  });

  test('the example of every controller converges', async () => {
    expect(new Set(examples.workflows.map((id) => id.split('/')[0]))).toEqual(new Set(ALL));
    await examples.apply();
    await installation.converges();
    expect(await installation.refusals()).toEqual([]);
    await pods.printMemory();
  });

  test("another pod gets a catalog through the Service, at the URL in the catalog's status", async () => {
    const { status } = await examples.managed('cluster-catalog-v1/demo').get();
    expect(status.urls.base).toBe(`${CATALOG_URL}/catalogs/demo`);
    const download = ['node', '-e', 'console.log(await (await fetch(process.argv[1])).text())'];
    const [client] = await pods.list('cloud');
    expect(await pods.exec(client, ...download, `${status.urls.base}/api/v1/all`)).toContain('greeter.v1.0.0');
  });

  test("the check in the chart's notes passes", async () => {
    expect(await installation.runCheckIn(notes)).toContain('Temporal');
  });
});

describe('a ClusterExtension', () => {
  const operator = new Pods(world, 'reminder-system');
  const extension = () => new Extensions(world).extension('reminder');

  test('is available while its pod runs', async () => {
    await extension().has('Available', 'True', 'Available');
    expect((await operator.list()).map(isReady)).toEqual([true]);
  });

  test('is not available while its pod crashes, and says which Deployment that is', async () => {
    const [pod] = await operator.list();
    await operator.exec(pod, 'touch', '/dev/shm/broken').catch(() => {});
    await eventually(async () => {
      const { conditions } = (await extension().get()).status;
      expect(conditions.find(({ type }) => type === 'Available')).toMatchObject({
        status: 'False',
        message: expect.stringMatching(/Deployment.*reminder/),
      });
    });
    expect((await operator.get(pod)).status.containerStatuses[0].ready).toBe(false);
  });

  test('is available again once a new pod runs', async () => {
    await operator.kubectl(['delete', 'pods', '--all']);
    await extension().has('Available', 'True', 'Available');
    await extension().settles('Converged');
  });
});

describe('under a steady stream of edits and catalog requests, nothing is lost and no request fails', () => {
  test('in a rolling update of every role', async () => {
    const before = (await pods.list()).map(({ metadata }) => metadata.uid);
    const report = await duringTraffic(installation, async () => {
      await pods.kubectl(['rollout', 'restart', 'deployments']);
      await areReady();
    });
    expect(report).toEqual(NOTHING_FAILED);
    expect((await pods.list()).filter(({ metadata }) => before.includes(metadata.uid))).toEqual([]);
  });

  test('when a pod of every role is deleted', async () => {
    const report = await duringTraffic(installation, async () => {
      const victims = await Promise.all(ROLES.map(async (role) => (await pods.list(role))[0].metadata.name));
      await pods.kubectl(['delete', 'pods', ...victims]);
      await areReady();
    });
    expect(report).toEqual(NOTHING_FAILED);
    expect(await pods.restarted()).toEqual([]);
  });

  test('when a pod of every role but registry runs out of memory', async () => {
    const report = await duringTraffic(installation, async () => {
      for (const role of ROLES.filter((name) => name !== 'registry'))
        await pods.exhaustMemory((await pods.list(role))[0]);
      await areReady();
    });
    expect(report).toEqual(NOTHING_FAILED);
  });
});

test('when a registry pod runs out of memory, nothing is lost, and only connections to the dead process fail', async () => {
  const { lostEdits, failedRequests } = await duringTraffic(installation, async () => {
    await pods.exhaustMemory((await pods.list('registry'))[0]);
    await areReady();
  });
  expect(lostEdits).toEqual([]);
  expect(failedRequests.filter((failure) => !['ECONNREFUSED', 'ECONNRESET'].includes(failure))).toEqual([]);
});

describe('while the images of catalogs cannot be pulled, a new registry pod', () => {
  const port = () => examples.registry.host.split(':')[1];
  const waitsAtMost = (time) =>
    pods.kubectl(['set', 'env', 'deployment/steward-registry', `STEWARD_CATALOG_FILL_TIMEOUT=${time}`]);
  beforeEach(() => hideFromPods(port()));

  test('is not ready until it has them, so no request fails', async () => {
    const failedRequests = await duringRequests(async () => {
      await waitsAtMost('10m');
      await eventually(async () => {
        const { status } = (await pods.list('registry')).find((pod) => !isReady(pod));
        const { text } = await get(`http://${status.podIP}:8081/readyz`);
        expect(text.trim()).toMatch(/^catalog server: fetching .*cluster-catalog-v1\/demo.*$/);
      });
      shareWithPods(port());
      await areReady();
    });
    expect(failedRequests).toEqual([]);
  });

  test('stops waiting at the time limit, so the update ends', async () => {
    await waitsAtMost('5s');
    await areReady();
    expect(await pods.logs()).toContainEqual(expect.stringContaining('stopped waiting for catalogs after 5s'));
    shareWithPods(port());
  });
});

test('after all that, every example has converged', async () => {
  await installation.converges();
  expect(await installation.refusals()).toEqual([]);
});
