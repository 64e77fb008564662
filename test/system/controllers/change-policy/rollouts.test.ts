/** Change policies over the built-in controllers. What has changed is read from the simulators and from Helm. */
import { steward } from '../../../../controllers/index.ts';
import { RECORD, VERDICTS } from '../../../../resources/change-policy/annotations.ts';
import { HOUR } from '../../../../resources/duration.ts';
import { APPROVE, SUSPEND } from '../../../../resources/object.ts';
import { crdsOf } from '../../../../workers/program/crds.ts';
import { crdFor, Csv, STORAGE, useBundles } from '../../../support/bundles.ts';
import { createGroup, createVersion, useClouds } from '../../../support/constellation.ts';
import { eventually } from '../../../support/eventually.ts';
import * as kpack from '../../../support/kpack.ts';
import { Operator } from '../../../support/operator.ts';
import { createFleet, createPolicy, isHeld, wave } from '../../../support/rollouts.ts';
import { useWorld } from '../../../support/world.ts';

const world = useWorld({ crds: [...crdsOf(steward.controllers), crdFor(Csv)] });
const bundles = useBundles(world);
const cf = kpack.useCloudFoundry();
const { aws, ...clouds } = useClouds();
const { OLD, NEW } = aws;
const [MISSING, NEWER] = [aws.image(3), aws.image(4)];
const [READ, WRITE] = ['DescribeAutoScalingGroups', 'CreateLaunchTemplateVersion'];

beforeAll(async () => {
  aws.addImage(NEWER);
  await Promise.all([world.namespace(STORAGE), world.namespace('cf-workloads')]);
  const settings = {
    STEWARD_CLOUD_RATE_LIMIT: '1000',
    STEWARD_HELM_PROGRAM: bundles.program,
  };
  await world.startSteward({
    args: ['--controllers', 'scaling-group,kpack-image,bundle-instance,change-policy'],
    env: { ...clouds.environment(), ...cf.environment, ...settings },
  });
});

const fleetOf = (...args) => createFleet(world, aws, ...args);
const reasonsOf = async (policy) => (await policy.events()).map(({ reason }) => reason).sort();
/** A daily window of one hour that opens in about 12 hours. */
const closedWindow = () => ({ cron: `0 ${(new Date().getUTCHours() + 12) % 24} * * *`, duration: '1h' });

test.concurrent('a rollout goes through the soak and the approval, and leaves an Event for each', async () => {
  const waves = [wave('canary', { soak: '3s' }), { name: 'main', approval: true, maxConcurrent: 1 }];
  const { policy, version, groups, images, launches } = await fleetOf(['canary', 'main', 'main'], { waves });
  await policy.is('Idle', { waves: [{ total: 1 }, { total: 2 }] });

  const write = groups[0].hold(WRITE);
  await version.want(NEW);
  await write.arrived;
  await isHeld(groups[1], `ChangePolicy ${policy.name} holds the change ${OLD} → ${NEW}`);
  await groups[1].reports(OLD, true);
  const releasedAt = Date.now();
  write.release();
  const { pendingApproval, waves: counts } = await policy.is('AwaitingApproval');
  expect(Date.now() - releasedAt).toBeGreaterThan(3000);
  expect(pendingApproval).toEqual({ id: expect.any(String), wave: 'main', changes: [{ from: OLD, to: NEW }] });
  expect(counts).toEqual([
    { name: 'canary', total: 1, pending: 0, inProgress: 0, done: 1, failed: 0 },
    { name: 'main', total: 2, pending: 2, inProgress: 0, done: 0, failed: 0 },
  ]);
  await isHeld(groups[2], 'waits for an approval of the wave main');
  expect(images()).toEqual([NEW, OLD, OLD]);

  await policy.approveWave();
  await launches(NEW, NEW, NEW);
  await policy.is('Idle', { conditions: [{ type: 'Ready', status: 'True' }] });
  expect(await reasonsOf(policy)).toEqual(
    ['Approved', 'RolloutFinished', 'WaveFinished', 'WaveFinished', 'WaveStarted', 'WaveStarted'].sort(),
  );

  // The annotation is still there, but its approval is used up, also for the very same change.
  await version.want(OLD);
  await policy.approveWave();
  await launches(OLD, OLD, OLD);
  await policy.is('Idle');
  await policy.annotate({ [APPROVE]: pendingApproval.id });
  await version.want(NEW);
  expect((await policy.is('AwaitingApproval')).pendingApproval.id).not.toBe(pendingApproval.id);
  expect(images()).toEqual([NEW, OLD, OLD]);
});

test.concurrent('a later wave waits for a canary that has not noticed the change yet', async () => {
  const { policy, version, groups, images, launches } = await fleetOf(['canary', 'main'], { waves: [wave('canary')] });
  const read = groups[0].hold(READ);
  await version.want(NEW);
  await policy.is('Progressing', { message: `checking whether ${groups[0].name} must change before the wave rest` });
  const write = groups[0].hold(WRITE);
  read.release();
  await write.arrived;
  await policy.decides();
  await groups[1].force();
  expect(images()).toEqual([OLD, OLD]);
  write.release();
  await launches(NEW, NEW);
});

test.concurrent('a suspended or blocked canary holds the later waves, and is named', async () => {
  const { policy, version, groups, images, launches } = await fleetOf(['canary', 'main'], { waves: [wave('canary')] });
  const [canary] = groups;
  await canary.annotate({ [SUSPEND]: 'maintenance' });
  await version.want(NEW);
  await policy.is('Progressing', { message: `wave canary: waiting for ${canary.name}, which is suspended` });
  await canary.patch({ metadata: { annotations: { [SUSPEND]: null } }, spec: { nodeImage: 'absent' } });
  await policy.is('Progressing', { message: expect.stringContaining('which is blocked with NodeVersionMissing') });
  expect(images()).toEqual([OLD, OLD]);
  await canary.patch({ spec: { nodeImage: version.name } });
  await launches(NEW, NEW);
});

test.concurrent('no more changes are under way than the limit allows', async () => {
  const { policy, version, groups, launches } = await fleetOf(Array(4).fill('any'), {
    waves: [{ name: 'all', maxConcurrent: '30%' }],
  });
  let arrivals = 0;
  const writes = groups.map((group) => group.hold(WRITE));
  for (const { arrived } of writes) void arrived.then(() => arrivals++);
  await version.want(NEW);
  await policy.is('Progressing', { waves: [{ pending: 2, inProgress: 2 }] });
  await eventually(() => expect(arrivals).toBe(2));
  await policy.decides();
  expect(arrivals).toBe(2);
  for (const { release } of writes) release();
  await launches(NEW, NEW, NEW, NEW);
});

test.concurrent('a bad image halts at the canary, and taking it back needs no soak', async () => {
  const waves = [wave('canary', { soak: '1h' })];
  const { policy, version, groups, images } = await fleetOf(['canary', 'main'], { waves });
  await version.want(MISSING);
  const message = `${groups[0].name} is blocked with ImageRejected`;
  await policy.is('Halted', {
    message,
    conditions: [{ status: 'False' }, { type: 'Stalled', reason: 'ChangesFailed' }],
  });
  await isHeld(groups[1], 'has halted');
  expect(await groups[0].force()).toMatchObject({ phase: 'Blocked', reason: 'ImageRejected' });
  expect(await policy.decides()).toMatchObject({ phase: 'Halted', waves: [{ failed: 1 }, { pending: 1 }] });
  expect(await reasonsOf(policy)).toContain('Halted');

  await version.want(OLD);
  await policy.is('Idle');
  expect(images()).toEqual([OLD, OLD]);
});

test.concurrent('a change that takes too long halts the policy until it has converged', async () => {
  const spec = { waves: [wave('canary')], timeout: '2s' };
  const { policy, version, groups, launches } = await fleetOf(['canary', 'main'], spec);
  const write = groups[0].hold(WRITE);
  await version.want(NEW);
  expect((await policy.is('Halted')).message).toBe(`${groups[0].name} has not converged within 2s`);
  write.release();
  await launches(NEW, NEW);
});

test.concurrent('a halt ends when the failed member leaves, and a tolerated failure frees its slot', async () => {
  const { policy, version, groups, images } = await fleetOf(['a', 'a'], { waves: [{ name: 'all', maxConcurrent: 1 }] });
  await version.want(MISSING);
  await policy.is('Halted', { waves: [{ failed: 1, pending: 1 }] });
  await policy.patch({ spec: { maxFailures: 1 } });
  await policy.is('Halted', { waves: [{ failed: 2 }] });
  await groups[0].patch({ metadata: { labels: { fleet: null } } });
  await policy.is('Progressing', { waves: [{ total: 1, failed: 1 }] });
  expect(images()).toEqual([OLD, OLD]);
});

test.concurrent('the way back needs no soak, approval or window, but obeys a pause', async () => {
  const waves = [wave('canary', { soak: '1h', approval: true })];
  const { policy, version, groups, launches, images } = await fleetOf(['canary', 'main'], { waves });
  await version.want(NEW);
  await policy.approveWave();
  await policy.is('Soaking');
  await policy.patch({ spec: { paused: true, windows: [closedWindow()] } });
  await version.want(OLD);
  await isHeld(groups[0], 'to be resumed');
  expect(images()).toEqual([NEW, OLD]);
  await policy.patch({ spec: { paused: false } });
  await launches(OLD, OLD);
  await policy.is('Idle');
});

test.concurrent('another target voids an approval, and starts again at the first wave', async () => {
  const waves = [wave('canary'), { name: 'main', approval: true }];
  const { policy, version, images, launches } = await fleetOf(['canary', 'main'], { waves });
  await version.want(NEW);
  const { pendingApproval } = await policy.is('AwaitingApproval');
  await version.want(NEWER);
  await policy.is('AwaitingApproval', { pendingApproval: { changes: [{ from: OLD, to: NEWER }] } });
  await launches(NEWER, OLD);
  await policy.annotate({ [APPROVE]: pendingApproval.id });
  expect(await policy.decides()).not.toMatchObject({ phase: 'Idle' });
  expect(images()).toEqual([NEWER, OLD]);
});

test.concurrent('a member that has missed another target asks anew, and a suspended policy says so', async () => {
  const { policy, version, groups } = await fleetOf(['any'], {});
  const [group] = groups;
  const requestId = async () => JSON.parse((await group.get()).metadata.annotations[RECORD]).request.id;
  await policy.annotate({ [SUSPEND]: 'for a moment' });
  await policy.settles('Suspended');
  await version.want(NEW);
  await isHeld(group, 'for the policy, which is suspended');
  const first = await requestId();
  await group.force();
  expect(await requestId()).toBe(first);

  await group.annotate({ [SUSPEND]: 'to miss a target' });
  await group.settles('Suspended');
  await version.want(NEWER);
  await version.want(NEW);
  await group.annotate({ [SUSPEND]: null });
  await isHeld(group);
  expect(await requestId()).toBeGreaterThan(first);
});

test.concurrent('a closed window costs one timer, and repairs of drift do not wait for it', async () => {
  const { policy, version, groups, launches } = await fleetOf(['any'], { windows: [closedWindow()] });
  const [group] = groups;
  aws.changeImage(group.groupId, NEWER);
  await group.force();
  await launches(OLD);

  await version.want(NEW);
  await policy.is('AwaitingWindow');
  for (const resource of [policy, group]) {
    const { nextPassAt } = await resource.settles('Waiting', { message: expect.stringContaining('window that opens') });
    expect(Date.parse(nextPassAt) - Date.now()).toBeGreaterThan(10 * HOUR);
  }
  await policy.patch({ spec: { windows: [{ cron: '* * * * *', duration: '1h', timeZone: 'Asia/Kathmandu' }] } });
  await launches(NEW);
});

test.concurrent('two policies with a limit each take turns, and each must consent', async () => {
  const limited = { waves: [{ name: 'all', maxConcurrent: 1 }] };
  const { policy, version, groups, addPolicy, launches, images } = await fleetOf(['b', 'a', 'b'], limited);
  const second = await addPolicy('-second', { waves: [wave('a'), wave('b', { maxConcurrent: 1, approval: true })] });
  await version.want(NEW);
  await isHeld(groups[0], `ChangePolicy ${second.name} holds`);
  await second.is('AwaitingApproval');
  expect(images()).toEqual([OLD, NEW, OLD]);
  await second.approveWave();
  await launches(NEW, NEW, NEW);
  await Promise.all([policy.is('Idle'), second.is('Idle')]);
});

test.concurrent('policies that contradict each other say so, until one is deleted', async () => {
  const { policy, version, addPolicy, launches } = await fleetOf(['a', 'b'], { waves: [wave('a')] });
  const second = await addPolicy('-second', { waves: [wave('b')] });
  await version.want(NEW);
  await policy.settles('Blocked', { reason: 'PolicyConflict', message: expect.stringContaining(second.name) });
  await second.delete();
  await launches(NEW, NEW);
});

test.concurrent('leaving a policy or deleting it releases a change, and leaves no annotation behind', async () => {
  const { policy, version, groups, launches } = await fleetOf(['a', 'a'], { waves: [{ name: 'a', approval: true }] });
  await version.want(NEW);
  for (const group of groups) await isHeld(group, 'approval');
  await groups[0].patch({ metadata: { labels: { fleet: null } } });
  await launches(NEW, OLD);
  await policy.delete();
  await launches(NEW, NEW);
  for (const group of groups) {
    await eventually(async () => {
      const { annotations = {} } = (await group.get()).metadata;
      expect([annotations[RECORD], annotations[VERDICTS]]).toEqual([undefined, undefined]);
    });
  }
});

test.concurrent('a new group joins the rollout, and a group that no policy selects is not held', async () => {
  const { name, policy } = await fleetOf([], { paused: true });
  const nodeVersion = await createVersion(world, NEW);
  const [inside, outside] = [
    await createGroup(world, aws, { nodeVersion, labels: { fleet: name } }),
    await createGroup(world, aws, { nodeVersion }),
  ];
  await isHeld(inside, 'to be resumed');
  await outside.reports(NEW);
  expect((await outside.get()).metadata.annotations).toBeUndefined();
  await policy.is('Paused', { waves: [{ total: 1, pending: 1 }] });
});

test.concurrent('kpack-image asks before it patches a StatefulSet or the droplet', async () => {
  const namespace = await world.namespace();
  const spec = { controller: 'kpack-image', namespaces: [namespace], waves: [{ name: 'apps', approval: true }] };
  const policy = await createPolicy(world, 'apps', spec);
  const app = await kpack.createApp(world, cf, { namespace, processes: ['web', 'worker'] });
  const elsewhere = await kpack.createApp(world, cf);
  await Promise.all([app.rebase(), elsewhere.rebase()]);
  await elsewhere.rollsOut();
  await isHeld(app.image, 'approval');
  expect([...app.sets.flatMap((set) => set.writes()), ...app.patches()]).toEqual([]);

  expect((await policy.approveWave()).changes).toEqual([{ from: kpack.OLD, to: kpack.NEW }]);
  await app.rollsOut();
  expect(await Promise.all(app.sets.map((set) => set.image()))).toEqual([kpack.NEW, kpack.NEW]);
  await policy.is('Idle');
});

test.concurrent('bundle-instance asks before an upgrade, but not to install, repair or go back', async () => {
  const waves = [{ name: 'operators', approval: true, soak: '1h' }];
  const policy = await createPolicy(world, 'operators', { controller: 'bundle-instance', waves });
  const operator = new Operator(bundles, 'held');
  const instance = await operator.install();
  await instance.switchTo(await operator.fill(2));
  await isHeld(instance, 'approval');
  expect(await instance.revisions()).toEqual(['deployed']);

  const [from, to] = [1, 2].map((version) => expect.stringMatching(`^held-${version}@[0-9a-f]{16}$`));
  expect((await policy.approveWave()).changes).toEqual([{ from, to }]);
  await policy.is('Soaking');
  await operator.settings.patch({ data: { version: 'drifted' } });
  await instance.force();
  await operator.settings.reaches({ data: { version: '2' } });

  await instance.switchTo('held-1');
  await operator.settings.reaches({ data: { version: '1' } });
  await policy.is('Idle');
});

describe('bad input', () => {
  const window = (fields) => ({ windows: [{ cron: '* * * * *', duration: '1h', ...fields }] });

  test.concurrent.each([
    ['spec.windows[0].cron', window({ cron: '61 * * * *' })],
    ['spec.windows[0].timeZone', window({ timeZone: 'Mars/Olympus' })],
  ])('%s blocks the policy, which releases nothing until it is corrected', async (field, spec) => {
    const { policy, version, groups, images, launches } = await fleetOf(['any'], spec);
    await policy.settles('Blocked', { reason: 'InvalidPolicy', message: expect.stringContaining(field) });
    await version.want(NEW);
    await isHeld(groups[0], field);
    expect(images()).toEqual([OLD]);
    await policy.patch({ spec: { windows: null } });
    await launches(NEW);
  });

  test.concurrent.each([
    ['scaling-groups', 'no program runs a controller named scaling-groups'],
    ['change-policy', 'the controller change-policy never asks for a permit'],
  ])('the controller %s blocks the policy', async (controller, why) => {
    const { policy } = await fleetOf([], { controller });
    expect((await policy.is('Halted')).message).toBe(`spec.controller: ${why}`);
  });

  test.concurrent.each([
    ['spec.namespaces', { namespaces: ['default'] }],
    ['spec.waves[0].selector.namespaces', { waves: [{ name: 'a', selector: { namespaces: ['default'] } }] }],
  ])('%s blocks a policy over a cluster-scoped kind', async (field, spec) => {
    const { policy } = await fleetOf([], spec);
    const message = `${field}: it selects nothing, because a ScalingGroup has no namespace`;
    await policy.settles('Blocked', { reason: 'InvalidPolicy', message });
  });

  test.concurrent('a mistyped controller can be corrected, but a right one cannot be mistyped', async () => {
    const { policy } = await fleetOf([], { controller: 'scaling-groups' });
    await policy.patch({ spec: { controller: 'scaling-group' } });
    await policy.is('Idle');
    await expect(policy.patch({ spec: { controller: 'scaling-groups' } })).rejects.toThrow('spec.controller');
  });

  test.concurrent.each([
    ['spec.timeout', { timeout: '30 minutes' }],
    ['spec.waves[0].soak', { waves: [{ name: 'a', soak: '-1m' }] }],
    ['spec.waves: Invalid value', { waves: [wave('a'), wave('a')] }],
    ['spec.waves[0].maxConcurrent', { waves: [{ name: 'a', maxConcurrent: 0 }] }],
    ['spec.waves[0].maxConcurrent', { waves: [{ name: 'a', maxConcurrent: '0%' }] }],
    ['spec.maxFailures', { maxFailures: -1 }],
  ])('the API server refuses a bad %s', async (field, spec) => {
    await expect(fleetOf([], spec)).rejects.toThrow(field);
  });
});

test('only a policy with few members keeps a run that takes long to replay', async () => {
  const { policy, version, name } = await fleetOf(Array(20).fill('main'), {});
  const eventsInRun = async () => (await policy.history()).length;
  while ((await policy.wholeHistory()).length < 150) await policy.force();
  expect(await eventsInRun()).toBeGreaterThanOrEqual(150);

  await createGroup(world, aws, { nodeVersion: version, labels: { fleet: name } });
  await policy.is('Idle', { waves: [{ total: 21 }] });
  await policy.force();
  await eventually(async () => expect(await eventsInRun()).toBeLessThan(100));
});
