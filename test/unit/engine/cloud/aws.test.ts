import { describe, expect, test } from '@jest/globals';
import { AwsSimulator } from '../../../../infra/sandbox/simulators/aws/index.ts';
import { HOUR } from '../../../../resources/duration.ts';
import { Attempt, blocked, stayOnLoopback, until, useCloud } from './harness.ts';
import { INTERNAL, providerRules } from './provider-rules.ts';

const [A, B, C] = ['ami-0000000a', 'ami-0000000b', 'ami-0000000c'];
const connections = stayOnLoopback();
const cloud = useCloud(() => new AwsSimulator());

function seed(name: string, options = {}) {
  cloud.simulator.addImage(B);
  return cloud.simulator.addGroup(name, { image: A, ...options });
}

providerRules(
  {
    cloud,
    images: [A, B, C],
    reads: ['DescribeAutoScalingGroups', 'DescribeLaunchTemplateVersions', 'DescribeImages'],
    writes: ['CreateLaunchTemplateVersion', 'ModifyLaunchTemplate'],
    made: (group) => cloud.simulator.versionCount(group) - 1,
  },
  connections,
);

describe('versions', () => {
  const overrides = [{ InstanceType: 'm6a.large', WeightedCapacity: '2' }, { InstanceType: 'c6a.large' }];

  describe.each([
    ['on $Latest', { version: '$Latest' }, 'ModifyLaunchTemplate', 2],
    ['that is pinned', { version: '1' }, 'UpdateAutoScalingGroup', 1],
    ['with mixed instances', { version: '$Default', overrides }, 'ModifyLaunchTemplate', 2],
    ['that is pinned, with mixed instances', { version: '1', overrides }, 'UpdateAutoScalingGroup', 1],
  ] as const)('a group %s', (_, options, secondWrite, defaultVersion) => {
    test.each([
      ['before', 'CreateLaunchTemplateVersion'],
      ['after', 'CreateLaunchTemplateVersion'],
      ['before', secondWrite],
      ['after', secondWrite],
    ] as const)('is moved, with one new version, despite a failure %s %s', async (when, action) => {
      const group = seed('workers', options);
      cloud.simulator.fail(action, INTERNAL, { when });
      await expect(cloud.set(group, B)).rejects.toThrow(INTERNAL.message);
      await cloud.set(group, B);
      expect([cloud.simulator.imageOf(group), cloud.simulator.versionCount(group)]).toEqual([B, 2]);
      expect(cloud.simulator.templateOf(group).defaultVersion).toBe(defaultVersion);
    });
  });

  test('a pinned group keeps the rest of its mixed instances policy', async () => {
    const group = seed('workers', { version: '1', overrides });
    const before = JSON.stringify(cloud.simulator.state.groups);
    await cloud.set(group, B);
    expect(cloud.simulator.state.groups).toEqual(JSON.parse(before.replace('"Version":"1"', '"Version":"2"')));
  });

  test('a pinned group is not updated after the deadline', async () => {
    const attempt = new Attempt();
    const create = cloud.simulator.match('CreateLaunchTemplateVersion');
    cloud.simulator.inject({ match: (request) => (attempt.expired ||= create(request)) });
    await expect(cloud.set(seed('workers', { version: '1' }), B, attempt)).rejects.toMatchObject({
      name: 'StaleError',
    });
    expect(cloud.simulator.callsTo('UpdateAutoScalingGroup')).toEqual([]);
  });

  test("someone's draft is neither reported nor promoted, even with the wanted image", async () => {
    const group = seed('workers', { data: { FutureOptions: { Mode: 'on' } } });
    const inUse = cloud.simulator.launchDataOf(group);
    cloud.simulator.addDraft(group, { ImageId: B, InstanceType: 't3.nano' });
    expect(await cloud.read(group, B)).toEqual({ image: A, upToDate: false });
    await cloud.set(group, B);
    expect(cloud.simulator.launchDataOf(group)).toEqual({ ...inUse, ImageId: B });
  });

  test("an earlier attempt's version is found on any page, without its token, among copies of it", async () => {
    const group = seed('workers');
    cloud.simulator.fail('ModifyLaunchTemplate', INTERNAL);
    await expect(cloud.set(group, B)).rejects.toThrow(INTERNAL.message);
    const { VersionDescription } = cloud.simulator.templateOf(group).versions[1];
    for (const KeyName of ['a', 'b', 'c']) cloud.simulator.addDraft(group, { ImageId: B, KeyName }, VersionDescription);
    cloud.simulator.state.tokens = {};
    cloud.simulator.pageSize = 1;

    await cloud.set(group, B);
    expect([cloud.simulator.templateOf(group).defaultVersion, cloud.simulator.versionCount(group)]).toEqual([2, 5]);
  });

  test('a default that is put back in the console is moved again, to the same version', async () => {
    const group = seed('workers');
    await cloud.set(group, B);
    cloud.simulator.templateOf(group).defaultVersion = 1;
    await cloud.set(group, B);
    expect([cloud.simulator.imageOf(group), cloud.simulator.versionCount(group)]).toEqual([B, 2]);
  });

  test('a version that was deleted is made again, though AWS still knows its token', async () => {
    const group = seed('workers');
    await cloud.set(group, B);
    const template = cloud.simulator.templateOf(group);
    template.defaultVersion = 1;
    template.versions.pop();
    for (const { result } of Object.values(cloud.simulator.state.tokens)) {
      Object.assign(result.LaunchTemplateVersion ?? {}, { CreateTime: new Date(Date.now() - HOUR).toISOString() });
    }
    await cloud.set(group, B);
    expect([cloud.simulator.imageOf(group), cloud.simulator.versionCount(group)]).toEqual([B, 2]);
  });

  test("a data volume keeps its snapshot, and the root volume takes the new image's", async () => {
    const data = { DeviceName: '/dev/sdf', Ebs: { SnapshotId: 'snap-data', VolumeType: 'gp3' } };
    const root = { DeviceName: '/dev/xvda', Ebs: { VolumeSize: '30' } };
    const oldRoot = { ...root, Ebs: { ...root.Ebs, SnapshotId: 'snap-old-image' } };
    const group = seed('workers', { data: { BlockDeviceMappings: [oldRoot, data] } });
    await cloud.set(group, B);
    expect(cloud.simulator.launchDataOf(group).BlockDeviceMappings).toEqual([root, data]);
  });

  test('a group is pinned to a new version only once EC2 shows that version', async () => {
    const group = seed('workers', { version: '1' });
    cloud.simulator.state.versionLag = 2;
    await cloud.set(group, B);
    expect([cloud.simulator.imageOf(group), cloud.simulator.versionCount(group)]).toEqual([B, 2]);
  });

  test('a pinned group in an instance refresh is busy, and is moved once the refresh has ended', async () => {
    const group = seed('workers', { version: '1' });
    cloud.simulator.state.refreshing = [group];
    const busy = { name: 'RetryLaterError', message: expect.stringContaining('instance refresh') };
    await expect(cloud.set(group, B)).rejects.toMatchObject(busy);
    cloud.simulator.state.refreshing = [];
    await cloud.set(group, B);
    expect([cloud.simulator.imageOf(group), cloud.simulator.versionCount(group)]).toEqual([B, 2]);
  });

  test('a set returns only once reads show it', async () => {
    const group = seed('workers');
    const slowToShow = { status: 200, body: '<ModifyLaunchTemplateResponse/>' };
    cloud.simulator.inject({ match: cloud.simulator.match('ModifyLaunchTemplate'), reply: slowToShow });
    const seen = cloud.set(group, B).then(() => cloud.simulator.imageOf(group));
    await until(() => cloud.simulator.callsTo('DescribeAutoScalingGroups').length >= 3);
    cloud.simulator.templateOf(group).defaultVersion = 2;
    expect(await seen).toBe(B);
  });
});

describe('a shared template', () => {
  const share = (name: string, version?: string) => seed(name, { template: 'shared', version });
  const wants = (groupId: string, image: string) => ({ kind: 'ScalingGroup', name: `sg-${groupId}`, groupId, image });

  test('groups that move to one image at once make one version', async () => {
    const groups = [share('a'), share('b', '$Default'), share('c', '$Latest'), share('d', '1')];
    const { promise: hold, resolve: release } = Promise.withResolvers<void>();
    cloud.simulator.inject({ match: cloud.simulator.match('CreateLaunchTemplateVersion'), hold, times: 4 });
    const rivals = groups.map((group) => wants(group, B));
    const setting = Promise.all(groups.map((group) => cloud.set(group, B, new Attempt(), rivals)));
    await until(() => cloud.simulator.callsTo('CreateLaunchTemplateVersion').length === 4);
    release();
    await setting;
    expect(groups.map((group) => cloud.simulator.imageOf(group))).toEqual([B, B, B, B]);
    expect(cloud.simulator.versionCount('a')).toBe(2);
  });

  test.each([
    ['$Default', '$Default'],
    ['$Default', '$Latest'],
    ['$Latest', '$Default'],
    ['$Latest', '$Latest'],
    ['1', '$Latest'],
  ])('a group on %s blocks, naming one on %s that wants another image', async (own, theirs) => {
    const setting = cloud.set(share('a', own), B, new Attempt(), [wants(share('b', theirs), A)]);
    await expect(setting).rejects.toMatchObject(blocked('ImageConflict', 'ScalingGroup sg-b'));
    expect(cloud.simulator.versionCount('a')).toBe(1);
  });

  test.each([
    ['$Default', '1'],
    ['$Latest', '1'],
    ['1', '1'],
    ['1', '$Default'],
  ])('a group on %s moves, and leaves one on %s alone', async (own, theirs) => {
    await cloud.set(share('a', own), B, new Attempt(), [wants(share('b', theirs), A)]);
    expect([cloud.simulator.imageOf('a'), cloud.simulator.imageOf('b')]).toEqual([B, A]);
  });

  test("a plan's check blocks where the write would, and changes nothing", async () => {
    const a = share('a');
    await expect(cloud.check(a, B, [wants(share('b'), A)])).rejects.toMatchObject(blocked('ImageConflict', 'sg-b'));
    expect(await cloud.check(a, B, [wants(share('c', '1'), A)])).toEqual([]);
    expect(cloud.simulator.versionCount('a')).toBe(1);
  });

  test('when two groups want two new images, neither wins', async () => {
    const [a, b] = [share('a'), share('b')];
    cloud.simulator.addImage(C);
    await expect(cloud.set(a, B, new Attempt(), [wants(b, C)])).rejects.toMatchObject(blocked('ImageConflict', 'sg-b'));
    await expect(cloud.set(b, C, new Attempt(), [wants(a, B)])).rejects.toMatchObject(blocked('ImageConflict', 'sg-a'));
    expect(cloud.simulator.imageOf(a)).toBe(A);
  });

  test.each([
    ['agrees', () => [wants('b', B)]],
    ['is no longer a ScalingGroup', () => []],
    ['is gone from AWS', () => (cloud.simulator.state.groups.pop(), [wants('b', A)])],
  ])('a blocked group moves once the other %s', async (_, restore) => {
    const [a, b] = [share('a'), share('b')];
    await expect(cloud.set(a, B, new Attempt(), [wants(b, A)])).rejects.toMatchObject({ reason: 'ImageConflict' });
    await cloud.set(a, B, new Attempt(), restore());
    expect(cloud.simulator.imageOf(a)).toBe(B);
  });

  test('a change in the console is undone by either group', async () => {
    const [a, b] = [share('a'), share('b')];
    await cloud.set(a, B);
    cloud.simulator.changeImage(a, C);
    await cloud.set(b, B, new Attempt(), [wants(a, B)]);
    expect(cloud.simulator.imageOf(a)).toBe(B);
  });

  test('the one rival that shares it is found among many, on any page', async () => {
    const others = Array.from({ length: 120 }, (_, index) => wants(seed(`other-${index}`), A));
    const strangers = [wants('arn:aws:malformed', A), wants('projects/p/zones/z/instanceGroupManagers/a', A)];
    cloud.simulator.pageSize = 7;
    await cloud.set(share('a'), B, new Attempt(), [...others, ...strangers]);
    const setting = cloud.set('a', A, new Attempt(), [
      ...others.map((o) => ({ ...o, image: B })),
      wants(share('z'), B),
    ]);
    await expect(setting).rejects.toMatchObject(blocked('ImageConflict', 'sg-z'));
  });
});

describe('a Systems Manager parameter', () => {
  const parameter = 'resolve:ssm:/Images/Workers';

  test.each(['$Default', '$Latest', '1'])('in a template is reported, but not replaced, on %s', async (version) => {
    const group = seed('workers', { image: parameter, version });
    expect(await cloud.read(group, B)).toEqual({ image: parameter, upToDate: false });
    await expect(cloud.set(group, B)).rejects.toMatchObject(blocked('UnsupportedGroup', parameter));
    expect([cloud.simulator.imageOf(group), cloud.simulator.versionCount(group)]).toEqual([parameter, 1]);
  });

  test('as the desired image blocks, and says what to use', async () => {
    const setting = cloud.set(seed('workers'), parameter);
    await expect(setting).rejects.toMatchObject(
      blocked('ImageRejected', `${parameter} is a Systems Manager parameter`),
    );
    expect(cloud.simulator.versionCount('workers')).toBe(1);
  });

  test('is up to date only if the template has exactly the same one', async () => {
    const group = seed('workers', { image: parameter });
    expect(await cloud.read(group, parameter)).toEqual({ image: parameter, upToDate: true });
    expect(await cloud.read(group, parameter.toLowerCase())).toEqual({ image: parameter, upToDate: false });
  });
});

test.each([
  ['ScalingActivityInProgress', 'RetryLaterError'],
  ['EC2ThrottledException', 'RetryLaterError'],
  ['PriorRequestNotComplete', 'RetryLaterError'],
  ['RequestInTheFuture', 'RetryLaterError'],
  ['RequestTimeout', 'Error'],
  ['ValidationError', 'BlockedError'],
  ['LimitExceeded', 'BlockedError'],
])('the code %s with status 400 ends a set with %s', async (code, name) => {
  cloud.simulator.fail('UpdateAutoScalingGroup', { status: 400, code, message: 'No.' });
  await expect(cloud.set(seed('workers', { version: '1' }), B)).rejects.toMatchObject({ name });
});

describe('blocking', () => {
  test.each([
    ['a launch configuration', { launchConfiguration: 'legacy' }],
    ['an override', { overrides: [{ LaunchTemplateSpecification: { LaunchTemplateId: 'lt-1' } }] }],
    ['an override', { overrides: [{ InstanceType: 'm6g.large', ImageId: C }] }],
  ])('a group with %s is never reported as up to date', async (text, options) => {
    const group = seed('workers', options);
    await expect(cloud.read(group, A)).rejects.toMatchObject(blocked('UnsupportedGroup', text));
    await expect(cloud.set(group, B)).rejects.toMatchObject(blocked('UnsupportedGroup', text));
  });

  test("a malformed image ID blocks with EC2's message", async () => {
    const setting = cloud.set(seed('workers'), 'ubuntu<24>');
    await expect(setting).rejects.toMatchObject(blocked('ImageRejected', 'Invalid id: "ubuntu<24>"'));
  });

  test.each([
    ['failed', blocked('ImageRejected', 'is failed')],
    ['disabled', blocked('ImageRejected', 'is disabled')],
    ['transient', { name: 'RetryLaterError' }],
    ['pending', { name: 'RetryLaterError' }],
  ])('an image that is %s is not launched', async (state, error) => {
    cloud.simulator.addImage(C, state);
    await expect(cloud.set(seed('workers'), C)).rejects.toMatchObject(error);
    expect(cloud.simulator.versionCount('workers')).toBe(1);
  });

  test("a group whose template is gone blocks with EC2's message", async () => {
    const group = seed('workers');
    cloud.simulator.state.templates = [];
    await expect(cloud.read(group)).rejects.toMatchObject(blocked('RequestRejected', 'does not exist'));
  });

  test("a group's name is only text", async () => {
    const group = seed('a&b=<c> $Latest/é', { version: '1' });
    await cloud.set(group, B);
    expect(cloud.simulator.imageOf(group)).toBe(B);
  });
});
