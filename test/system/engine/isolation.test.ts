/** One resource cannot stall another. These check counts and order; the benchmark `isolation` has the times. */
import { jest } from '@jest/globals';
import { v1 } from '../../../controllers/catalogd/v1.ts';
import { createCatalog, useRepositories } from '../../support/catalogs.ts';
import { createGroup, createVersion, useClouds } from '../../support/constellation.ts';
import { eventually } from '../../support/eventually.ts';
import { createWorkload } from '../../support/keptn.ts';
import { hangWebhook, HUGE_METADATA, refuseVersions, untilCounted } from '../../support/troubles.ts';
import { useWorld } from '../../support/world.ts';

jest.setTimeout(240_000);

const world = useWorld({ temporal: 'unfair' });
const { aws, environment } = useClouds();
const createRepository = useRepositories(world);
afterEach(() => world.killStewards());

const start = (controller, { env, args = [] } = {}) =>
  world.startSteward({ args: ['--controllers', controller, ...args], env: { ...environment(), ...env } });
const times = (count, create) => Promise.all(Array.from({ length: count }, (_, index) => create(index)));

describe('workloads', () => {
  let troubled, elsewhere;
  beforeEach(async () => ([troubled, elsewhere] = [await world.namespace(), await world.namespace()]));

  const startKeptn = (env) => start('keptn-workload', { env, args: ['--namespaces', `${troubled},${elsewhere}`] });
  const createTroubled = (count) => times(count, (index) => createWorkload(world, troubled, `web${index}`));

  async function createAndEdit() {
    const workload = await createWorkload(world, elsewhere, 'healthy');
    await workload.reaches({ status: { currentVersion: '1' } });
    await workload.deploy('2');
  }

  test('others are handled while a webhook holds 30, whose Events then name that webhook', async () => {
    await startKeptn();
    const webhook = await hangWebhook(world, troubled, 30);
    const workloads = await createTroubled(30);
    await eventually(() => expect(webhook.waiting.size).toBe(30));

    await createAndEdit();
    expect(webhook.waiting.size).toBe(30);
    expect(await workloads[0].events()).toEqual([]);

    const message = expect.stringContaining('failed calling webhook "hanging.example.com"');
    await eventually(async () => expect(await workloads[0].events()).toMatchObject([{ message }]));
    await webhook.restore();
    for (const workload of workloads) await workload.reaches({ status: { currentVersion: '1' } });
  });

  test('a webhook that hangs for more workloads than the cache holds gets only a part of it', async () => {
    await startKeptn({ STEWARD_CACHED_WORKFLOWS: '40' });
    const webhook = await hangWebhook(world, troubled, 30);
    await createTroubled(60);
    await untilCounted(world, `StewardNamespace = "${troubled}" AND StewardPhase = "Retrying"`, 25);
    const held = [...webhook.waiting];

    await createAndEdit();
    expect([...webhook.waiting]).toEqual(expect.arrayContaining(held));
    expect(webhook.waiting.size).toBeLessThanOrEqual(35);
    await webhook.restore();
  });

  test('a fresh change goes ahead of the retries of 150 that a policy refuses, which recover once it is lifted', async () => {
    await startKeptn();
    const policy = await refuseVersions(world, troubled);
    await createTroubled(150);
    await untilCounted(world, `StewardNamespace = "${troubled}" AND StewardPhase = "Retrying"`, 150);

    const refusals = () => world.writes().filter(({ responseStatus }) => responseStatus.code === 403).length;
    const before = refusals();
    await createAndEdit();
    expect(refusals() - before).toBeLessThan(25);

    await policy.restore();
    await untilCounted(world, `StewardNamespace = "${troubled}" AND StewardPhase = "Converged"`, 150);
  });

  test('one with 1.1 MB in its spec converges, and again after each edit', async () => {
    await startKeptn();
    const workload = await createWorkload(world, troubled, 'huge', { metadata: HUGE_METADATA });
    await workload.reaches({ status: { currentVersion: '1' } });
    await workload.patch({ spec: { app: 'other' } });
    await workload.version('1').reaches({ spec: { app: 'other' } });
    await workload.deploy('2');
    await workload.settles('Converged');
    expect(await workload.events()).toEqual([]);
  });
});

describe('scaling groups', () => {
  const remove = (groups) => Promise.all(groups.map((group) => group.delete()));
  const isQueued = (group, type) =>
    eventually(async () =>
      expect((await group.describe()).raw.pendingActivities).toMatchObject([
        { state: 1, activityType: { name: type } },
      ]),
    );

  test('an edit calls off a read that hangs', async () => {
    await start('scaling-group');
    const group = await createGroup(world, aws);
    await group.reports(aws.OLD);
    const read = group.hold('DescribeAutoScalingGroups');
    await group.workflow((handle) => handle.signal('reconcile'));
    await read.arrived;

    await group.patch({ spec: { nodeImage: (await createVersion(world, aws.NEW)).name } });
    await group.reports(aws.NEW);
    const { recent } = await group.settles('Converged');
    expect(recent).toContainEqual(expect.objectContaining({ message: expect.stringContaining('was cancelled') }));
    await remove([group]);
  });

  test.each([
    ['its NodeVersion goes back', (group) => group.version.want(aws.OLD)],
    ['it is suspended', (group) => group.annotate({ 'kube-steward.io/suspend': 'stop' })],
  ])('a write that is still queued is called off when %s', async (_, edit) => {
    await start('scaling-group', { args: ['--roles', 'dispatcher,controller'] });
    const cloudRole = await start('scaling-group', { args: ['--roles', 'cloud'] });
    const group = await createGroup(world, aws);
    await group.reports(aws.OLD);

    // The worker finishes the read while it drains, and leaves the write that follows in the queue.
    const read = group.hold('DescribeAutoScalingGroups');
    await group.version.want(aws.NEW);
    await read.arrived;
    const stopped = cloudRole.stop();
    await eventually(async () => expect((await cloudRole.fetch('/readyz')).text).toBe('draining\n'));
    read.release();
    await stopped;
    await isQueued(group, 'cloud.setGroupImage');

    await edit(group);
    await eventually(async () => expect((await group.status()).recent.at(-1).message).toContain('was cancelled'));
    await cloudRole.start();
    await eventually(async () => expect((await group.status()).phase).toMatch(/Converged|Suspended/));
    expect(aws.calls.filter(group.calls('CreateLaunchTemplateVersion'))).toEqual([]);
    await remove([group]);
  });

  test("a healthy group's calls go ahead of the retries of 60 for which the cloud answers 500", async () => {
    await start('scaling-group', { env: { STEWARD_CLOUD_RATE_LIMIT: '5' } });
    const healthy = await createGroup(world, aws);
    await healthy.reports(aws.OLD);
    const isFailing = (call) =>
      aws.match('DescribeAutoScalingGroups')(call) && !healthy.calls('DescribeAutoScalingGroups')(call);
    aws.inject({ match: isFailing, reply: { status: 500 }, times: Infinity });
    const nodeVersion = await createVersion(world, aws.NEW);
    await times(60, () => createGroup(world, aws, { nodeVersion }));
    await untilCounted(world, 'WorkflowType = "scaling-group" AND StewardPhase = "Retrying"', 60);

    const before = aws.calls.filter(isFailing).length;
    await healthy.version.want(aws.NEW);
    await healthy.reports(aws.NEW);
    expect(aws.calls.filter(isFailing).length - before).toBeLessThan(25);
  });
});

test("an edit of a catalog's spec calls off a pull that does not end", async () => {
  await start('cluster-catalog-v1', { env: { STEWARD_REGISTRY_STALL_TIMEOUT: '1h' } });
  const [slow, healthy] = [await createRepository('slow'), await createRepository('healthy')];
  await slow.push('v1');
  const pushed = await healthy.push('v1');
  const stalled = slow.proxy.inject({ match: /GET .*blobs/, after: 1, effect: 'stall' });
  const catalog = await createCatalog(world, v1, 'moving', { ref: slow.ref });
  await stalled;

  await catalog.setImage({ ref: healthy.ref });
  await catalog.shows(pushed);
  expect(await catalog.events()).toEqual([]);
});
