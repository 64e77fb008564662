import { ScalingGroup } from '../../../../controllers/constellation/kinds.ts';
import { HOUR } from '../../../../resources/duration.ts';
import { SUSPEND } from '../../../../resources/object.ts';
import { createGroup, createVersion, useClouds } from '../../../support/constellation.ts';
import { eventually } from '../../../support/eventually.ts';
import { expectOnlyLoopback, GUARD } from '../../../support/loopback.ts';
import { useWorld } from '../../../support/world.ts';

const world = useWorld();
const { aws, gcp, azure, ...clouds } = useClouds();
const stewards = [];
const INTERNAL = { status: 500, code: 'InternalError', message: 'Something broke.' };
const AZURE_READ = 'VirtualMachineScaleSets.Get';
const AZURE_UPDATE = 'VirtualMachineScaleSets.Update';

async function start(env, args = []) {
  const options = {
    args: ['--controllers', 'scaling-group', ...args],
    env: { ...clouds.environment(), NODE_OPTIONS: GUARD, ...env },
  };
  stewards.push(await world.startSteward(options));
}

const several = (length, create) => Promise.all(Array.from({ length }, create));

async function convergedGroup(cloud, options) {
  const group = await createGroup(world, cloud, options);
  await group.settles('Converged');
  return group;
}

/** How many versions, templates or updates were made for a group. */
function madeFor(cloud, { groupId, name }) {
  if (cloud === aws) return aws.versionCount(groupId) - 1;
  if (cloud === gcp) return Object.keys(gcp.state.templates).filter((path) => path.includes(name)).length - 1;
  return azure.updateCount(groupId);
}

async function expectMovedOnce(cloud, group) {
  await group.reports(cloud.NEW);
  expect([group.launches(), madeFor(cloud, group)]).toEqual([cloud.NEW, 1]);
}

async function expectWarning(group, phase, reason, text) {
  const message = expect.stringContaining(text);
  await group.settles(phase, { reason, message });
  await eventually(async () =>
    expect(await group.events()).toContainEqual(expect.objectContaining({ type: 'Warning', reason, message })),
  );
}

afterEach(() => {
  for (const cloud of [gcp, azure]) Object.assign(cloud, { operationDuration: 0 }).finishOperations();
});

// The tests run in order. The last of these hands over to the Steward that the others use.
describe('with a short poll, and two replicas of the cloud role', () => {
  const RATE = 5;

  beforeAll(() => {
    const env = { STEWARD_SCALING_GROUP_POLL: '500ms', STEWARD_CLOUD_RATE_LIMIT: String(RATE) };
    return Promise.all([start(env), start({ ...env, KUBECONFIG: '/nowhere' }, ['--roles', 'cloud'])]);
  });

  test('a poll is one timer and one call, writes nothing, and undoes a change made in the console', async () => {
    const group = await convergedGroup(azure);
    const polls = await eventually(async () => {
      const types = (await group.history()).map((event) =>
        Object.keys(event).find((key) => key.endsWith('Attributes')),
      );
      const steps = types.flatMap(
        (type) => /^(timerStarted|activityTaskScheduled|upsertWorkflowSearch)/.exec(type)?.[0] ?? [],
      );
      const sinceFirstTimer = steps.slice(steps.indexOf('timerStarted'));
      expect(sinceFirstTimer.length).toBeGreaterThanOrEqual(3);
      return sinceFirstTimer;
    });
    expect(polls.slice(0, 3)).toEqual(['timerStarted', 'activityTaskScheduled', 'timerStarted']);
    // The first pass wrote the image, and then the generation that it had observed.
    expect([group.writes().length, madeFor(azure, group)]).toEqual([2, 0]);

    azure.changeImage(group.groupId, azure.NEW);
    await eventually(() => expect(group.launches()).toBe(azure.OLD));
    await group.delete();
    await group.completes();
    expect([group.launches(), madeFor(azure, group)]).toEqual([azure.OLD, 1]);
  });

  test('the rate limit holds for both replicas together', async () => {
    const nodeVersion = await createVersion(world, azure.OLD);
    const groups = await several(4 * RATE, () => createGroup(world, azure, { nodeVersion }));
    for (const group of groups) await group.reports(azure.OLD);

    const events = (await Promise.all(groups.map((group) => group.history()))).flat();
    const starts = events.filter((event) => event.activityTaskStartedEventAttributes);
    const times = starts.map(({ eventTime }) => Number(eventTime.seconds) + eventTime.nanos / 1e9);
    const seconds = Math.max(...times) - Math.min(...times);
    expect(new Set(starts.map((event) => event.activityTaskStartedEventAttributes.identity)).size).toBe(2);
    // An idle queue saves up one second's worth, and a busy server may record the first starts late.
    expect(starts.length).toBeLessThanOrEqual(RATE * (seconds + 2));
    await Promise.all(groups.map((group) => group.delete()));
  });

  test('a kill between two writes, or during an operation, ends in one change on each cloud', async () => {
    const groups = await Promise.all(clouds.all.map((cloud) => convergedGroup(cloud)));
    const held = [groups[0].hold('ModifyLaunchTemplate'), groups[1].hold('instanceGroupManagers.setInstanceTemplate')];
    azure.operationDuration = HOUR;
    await Promise.all(clouds.all.map((cloud, index) => groups[index].version.want(cloud.NEW)));
    await Promise.all(held.map(({ arrived }) => arrived));
    await eventually(async () => {
      const { pendingActivities } = (await groups[2].describe()).raw;
      expect(pendingActivities[0].heartbeatDetails.payloads[0].data.length).toBeGreaterThan(0);
    });
    await world.killStewards();
    for (const [index, cloud] of clouds.all.entries()) await groups[index].reports(cloud.OLD, true);

    const before = azure.calls.length;
    await start({ STEWARD_CLOUD_RATE_LIMIT: '1000' });
    await eventually(() => expect(azure.calls.slice(before).some(azure.match('Operations.Get'))).toBe(true));
    azure.finishOperations();
    for (const [index, cloud] of clouds.all.entries()) await expectMovedOnce(cloud, groups[index]);
  });
});

test.each([
  ['CreateLaunchTemplateVersion', aws, {}],
  ['ModifyLaunchTemplate', aws, {}],
  ['UpdateAutoScalingGroup', aws, { version: '1' }],
  ['instanceTemplates.insert', gcp, {}],
  ['instanceGroupManagers.setInstanceTemplate', gcp, { location: 'regions/europe-west3' }],
  [AZURE_UPDATE, azure, {}],
])('the status waits for %s, and a failure before or after it ends in one change', async (action, cloud, options) => {
  const failures = ['before', 'after'].map(async (when) => {
    const group = await convergedGroup(cloud, options);
    const write = group.hold(action, { when, reply: 'reset' });
    await group.version.want(cloud.NEW);
    await write.arrived;
    await group.reports(cloud.OLD, true);
    write.release();
    await expectMovedOnce(cloud, group);
  });
  await Promise.all(failures);
});

test('an image that Azure shows while its update can still fail is not reported', async () => {
  const group = await convergedGroup(azure);
  await group.annotate({ [SUSPEND]: 'someone else updates it' });
  await group.settles('Suspended');
  await group.version.want(azure.NEW);
  azure.changeImage(group.groupId, azure.NEW);
  const { properties } = azure.scaleSetOf(group.groupId);
  properties.provisioningState = 'Updating';
  await group.annotate({ [SUSPEND]: null });
  await group.settles('Waiting', { reason: 'UpdateInProgress' });
  await group.reports(azure.OLD, true);

  for (properties.provisioningState of ['Succeeded', 'Updating']) {
    expect(await group.force()).toMatchObject({ phase: 'Converged' });
    await group.reports(azure.NEW);
  }
});

test("an operation that ends in an error leaves the status on the old image, with the cloud's words", async () => {
  const group = await convergedGroup(azure);
  azure.failOperation(AZURE_UPDATE, { status: 400, code: 'Policy', message: 'A policy forbids it.' });
  await group.version.want(azure.NEW);
  await expectWarning(group, 'Blocked', 'RequestRejected', 'A policy forbids it.');
  await group.reports(azure.OLD, true);
});

test('a set that does not hold blocks, and is not sent again', async () => {
  const group = await convergedGroup(azure);
  const update = group.hold(AZURE_UPDATE, { when: 'after' });
  await group.version.want(azure.NEW);
  await update.arrived;
  azure.changeImage(group.groupId, azure.OLD);
  update.release();
  await expectWarning(group, 'Blocked', 'ImageNotApplied', `launches ${azure.OLD}`);
  expect(madeFor(azure, group)).toBe(1);
});

test.each([
  ['its image is withdrawn', 'Converged', (group) => group.version.want(azure.OLD)],
  ['it is suspended', 'Suspended', (group) => group.annotate({ [SUSPEND]: 'wait' })],
])('a group is not set if %s while the cloud is being read', async (_, phase, change) => {
  const group = await convergedGroup(azure);
  const reading = group.hold(AZURE_READ);
  await group.version.want(azure.NEW);
  await reading.arrived;
  await change(group);
  reading.release();
  await group.settles(phase);
  expect(madeFor(azure, group)).toBe(0);
});

test('a set is queued ahead of reads', async () => {
  const group = await createGroup(world, aws, { nodeVersion: await createVersion(world, aws.NEW) });
  await group.reports(aws.NEW);
  const steps = (await group.history()).flatMap((event) => event.activityTaskScheduledEventAttributes ?? []);
  // Temporal's default is 3, and lower keys go first.
  expect(steps.map(({ priority }) => priority?.priorityKey || 3)).toEqual([3, 2, 3]);
});

test('a full URL as the image makes one template, however many passes run', async () => {
  const group = await convergedGroup(gcp);
  await group.version.want(`https://www.googleapis.com/compute/v1/${gcp.NEW}`);
  await group.reports(gcp.NEW);
  await group.force();
  await expectMovedOnce(gcp, group);
});

test("others' conditions are kept, and a NodeVersion's status wakes no group", async () => {
  const group = await convergedGroup(azure);
  const theirs = {
    type: 'Scaled',
    status: 'True',
    reason: 'Done',
    message: '',
    lastTransitionTime: '2020-01-01T00:00:00Z',
  };
  await group.patchStatus({ conditions: [theirs, ...(await group.get()).status.conditions] });
  await group.version.patchStatus({ budget: 1, activeclusterversionupgrade: false, conditions: [] });
  await group.version.patch({ spec: { imageVersion: 'v2' } });
  await group.version.want(azure.NEW);
  expect((await group.reports(azure.NEW)).status.conditions).toEqual([theirs, expect.anything()]);
  await group.settles('Converged', { passes: 2 });

  const polled = Date.parse((await group.status()).nextPassAt) - Date.now();
  expect(polled / 60_000).toBeGreaterThan(9);
  expect(polled / 60_000).toBeLessThan(11);
});

describe('one group blocks with an Event, and recovers when it is fixed', () => {
  async function expectOnlyStalled(group, reason) {
    const conditions = [expect.objectContaining({ type: 'Stalled', reason })];
    expect((await group.get()).status).toEqual({ conditions, observedGeneration: 1 });
    expect(group.writes()).toHaveLength(1);
  }

  test('a NodeVersion that is missing, and then one that is deleted', async () => {
    const group = await createGroup(world, aws, { nodeVersion: { name: 'absent' } });
    await expectWarning(group, 'Blocked', 'NodeVersionMissing', 'NodeVersion absent does not exist');
    await expectOnlyStalled(group, 'NodeVersionMissing');
    const version = await createVersion(world, aws.NEW, 'absent');
    await expectMovedOnce(aws, group);
    await version.delete();
    await group.settles('Blocked', { reason: 'NodeVersionMissing' });
    await group.reports(aws.NEW);
  });

  test.each([
    ['IncompleteSpec', { nodeImage: '' }, 'spec.nodeImage is empty'],
    ['IncompleteSpec', { groupId: undefined }, 'spec.groupId is empty'],
    ['NodeVersionMissing', { nodeImage: 'projects/p/global/images/i' }, 'projects/p/global/images/i does not exist'],
    ['MalformedGroupId', { groupId: 'projects/sandbox/groups/pool' }, 'must be projects/PROJECT/zones/ZONE'],
    ['GroupNotFound', { groupId: 'projects/sandbox/zones/z/instanceGroupManagers/absent' }, "absent' was not found"],
  ])('%s, for %j', async (reason, spec, text) => {
    const nodeVersion = await createVersion(world, gcp.OLD);
    const [group, neighbour] = await several(2, (_, index) =>
      createGroup(world, gcp, { nodeVersion, spec: [spec][index] }),
    );
    await expectWarning(group, 'Blocked', reason, text);
    await neighbour.settles('Converged');
    await expectOnlyStalled(group, reason);
    await group.patch({ spec: { nodeImage: nodeVersion.name, groupId: group.groupId } });
    await group.reports(gcp.OLD);
  });

  test.each(Object.entries({ aws, gcp, azure }))('an image that %s rejects', async (_, cloud) => {
    const group = await createGroup(world, cloud, { nodeVersion: await createVersion(world, cloud.image(3)) });
    await expectWarning(group, 'Blocked', 'ImageRejected', cloud.image(3));
    await group.reports(cloud.OLD, true);
    await group.version.want(cloud.NEW);
    await expectMovedOnce(cloud, group);
  });

  test('a default version that another group shares, for another image', async () => {
    const [group, other] = await several(2, () => convergedGroup(aws, { template: 'shared' }));
    await group.version.want(aws.NEW);
    await expectWarning(group, 'Blocked', 'ImageConflict', `ScalingGroup ${other.name}`);
    expect(other.launches()).toBe(aws.OLD);
    await other.version.want(aws.NEW);
    await other.reports(aws.NEW);
    await group.force();
    await expectMovedOnce(aws, group);
  });
});

test('a cloud that keeps failing is shown in an Event, and tried until it answers', async () => {
  const group = await convergedGroup(aws);
  aws.fail('ModifyLaunchTemplate', INTERNAL, { match: group.calls('ModifyLaunchTemplate'), times: Infinity });
  await group.version.want(aws.NEW);
  await expectWarning(group, 'Retrying', 'PassFailed', INTERNAL.message);
  await group.reports(aws.OLD, true);
  aws.clearFaults();
  await expectMovedOnce(aws, group);
});

test('one NodeVersion moves 200 groups side by side, and a call that hangs holds up only its own', async () => {
  const nodeVersion = await createVersion(world, '');
  const [slow, ...others] = await several(200, () => createGroup(world, azure, { nodeVersion }));
  const moved = async () =>
    (await world.api.list(ScalingGroup)).filter(
      ({ spec, status }) => spec.nodeImage === nodeVersion.name && status?.imageReference === azure.NEW,
    );
  // On a slow machine its call times out, and the next one must hang too.
  const stuck = slow.hold(AZURE_UPDATE, { times: Infinity });
  const updates = others.map((group) => group.hold(AZURE_UPDATE));
  azure.latency = 200;

  await nodeVersion.want(azure.NEW);
  await Promise.all([stuck, ...updates].map(({ arrived }) => arrived));
  for (const update of updates) update.release();
  await eventually(async () => expect(await moved()).toHaveLength(others.length));
  expect(others.filter((group) => group.launches() !== azure.NEW)).toEqual([]);
  await slow.reports(azure.OLD, true);

  stuck.release();
  await expectMovedOnce(azure, slow);
}, 180_000);

test('no Steward of this file connected to anything beyond loopback', () => {
  const urls = clouds.all.map(({ url }) => url);
  expectOnlyLoopback(stewards.map(({ daemon }) => daemon.log()).join('\n'), urls);
});
