import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { EC2 } from '@aws-sdk/client-ec2';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { createCloudActivities } from '../../../activities/cloud/index.ts';
import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { AwsSimulator } from '../../../infra/sandbox/simulators/aws/index.ts';
import { MINUTE } from '../../../resources/duration.ts';
import { Attempt, blocked, stayOnLoopback } from '../../unit/engine/cloud/harness.ts';

// moto ignores SourceVersion and ClientToken, so what a new version inherits is checked only against the simulator.

const cloud = createCloudActivities({ provider: 'aws' });
const read = (groupId: string, image: string) => cloud.readGroupImage({ groupId, image }, new Attempt());
const set = (groupId: string, image: string, rivals = [], call = new Attempt()) =>
  cloud.setGroupImage({ groupId, image, rivals }, call);

let moto, ec2: EC2, autoScaling: AutoScaling, A: string, B: string;

stayOnLoopback();

beforeAll(async () => {
  const { environment } = new AwsSimulator();
  const tools = await ensureTools(['moto_server']);
  moto = spawn(tools.moto_server, ['--host', '127.0.0.1', '--port', '0'], {
    env: { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: 'true' },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  await once(moto, 'spawn');
  Object.assign(process.env, environment, { AWS_ENDPOINT_URL: await addressIn(moto.stderr) });
  [ec2, autoScaling] = [new EC2(), new AutoScaling()];
  const { Images } = await ec2.describeImages({ Owners: ['amazon'] });
  [A, B] = Images.map(({ ImageId }) => ImageId);
}, 15 * MINUTE);

afterAll(async () => {
  if (moto?.pid && moto.kill()) await once(moto, 'exit');
});

function addressIn(log): Promise<string> {
  return new Promise((resolve, reject) => {
    const lines = [];
    createInterface(log)
      .on('line', (line) => {
        lines.push(line);
        const address = /Running on (http:\/\/[\d.:]+)/.exec(line)?.[1];
        if (address) resolve(address);
      })
      .on('close', () => reject(new Error(`moto ended before it listened:\n${lines.join('\n')}`)));
  });
}

async function addTemplate(name: string) {
  const LaunchTemplateData = { ImageId: A, InstanceType: 'm5.large' } as const;
  const { LaunchTemplate } = await ec2.createLaunchTemplate({ LaunchTemplateName: name, LaunchTemplateData });
  return LaunchTemplate.LaunchTemplateId;
}

async function addGroup(name: string, launch: object) {
  const placement = { MinSize: 0, MaxSize: 1, AvailabilityZones: [`${process.env.AWS_REGION}a`] };
  await autoScaling.createAutoScalingGroup({ AutoScalingGroupName: name, ...placement, ...launch });
  return name;
}

async function describeGroup(name: string) {
  const { AutoScalingGroups } = await autoScaling.describeAutoScalingGroups({ AutoScalingGroupNames: [name] });
  return AutoScalingGroups[0];
}

/** Each version's image, and the default's number. */
async function describeTemplate(id: string) {
  const { LaunchTemplateVersions } = await ec2.describeLaunchTemplateVersions({ LaunchTemplateId: id });
  const { LaunchTemplates } = await ec2.describeLaunchTemplates({ LaunchTemplateIds: [id] });
  const images = LaunchTemplateVersions.map(({ LaunchTemplateData }) => LaunchTemplateData.ImageId);
  return { images, default: LaunchTemplates[0].DefaultVersionNumber };
}

test.each([
  ['$Default', '$Default', 2],
  ['$Latest', '$Latest', 2],
  ['1', '2', 1],
])('a group on version %s is moved with one new version', async (Version, versionAfter, defaultAfter) => {
  const name = `on-${Version.replace('$', '')}`;
  const LaunchTemplateId = await addTemplate(name);
  await addGroup(name, { LaunchTemplate: { LaunchTemplateId, Version } });
  expect(await read(name, B)).toEqual({ image: A, upToDate: false });

  await set(name, B);
  await set(name, B);
  expect(await read(name, B)).toEqual({ image: B, upToDate: true });
  expect(await describeTemplate(LaunchTemplateId)).toEqual({ images: [A, B], default: defaultAfter });
  expect((await describeGroup(name)).LaunchTemplate.Version).toBe(versionAfter);
});

test('a pinned group with mixed instances is moved, and keeps its overrides', async () => {
  const LaunchTemplateSpecification = { LaunchTemplateId: await addTemplate('mixed'), Version: '1' };
  const Overrides = [{ InstanceType: 'm5.large' }, { InstanceType: 'c5.large' }];
  await addGroup('mixed', { MixedInstancesPolicy: { LaunchTemplate: { LaunchTemplateSpecification, Overrides } } });
  await set('mixed', B);
  const moved = { LaunchTemplateSpecification: { Version: '2' }, Overrides };
  expect((await describeGroup('mixed')).MixedInstancesPolicy.LaunchTemplate).toMatchObject(moved);
  expect(await read('mixed', B)).toEqual({ image: B, upToDate: true });
});

test('a set that stopped after its new version is finished without another', async () => {
  const LaunchTemplateId = await addTemplate('halted');
  await addGroup('halted', { LaunchTemplate: { LaunchTemplateId, Version: '$Default' } });
  const attempt = new Attempt();
  const check = attempt.checkDeadline.bind(attempt);
  attempt.checkDeadline = () => (check(), (attempt.expired = true));
  await expect(set('halted', B, [], attempt)).rejects.toMatchObject({ name: 'StaleError' });
  expect(await describeTemplate(LaunchTemplateId)).toEqual({ images: [A, B], default: 1 });
  expect(await read('halted', B)).toEqual({ image: A, upToDate: false });

  await set('halted', B);
  expect(await describeTemplate(LaunchTemplateId)).toEqual({ images: [A, B], default: 2 });
});

test('groups that share a default version move only when they agree', async () => {
  const LaunchTemplate = { LaunchTemplateId: await addTemplate('shared'), Version: '$Default' };
  for (const name of ['one', 'other']) await addGroup(name, { LaunchTemplate });
  const other = (image: string) => [{ name: 'ScalingGroup other', groupId: 'other', image }];
  await expect(set('one', B, other(A))).rejects.toMatchObject(blocked('ImageConflict', 'ScalingGroup other'));
  await set('one', B, other(B));
  expect(await read('other', B)).toEqual({ image: B, upToDate: true });
});

test('an unknown group, an unknown image and a launch configuration block', async () => {
  await expect(read('absent', A)).rejects.toMatchObject(blocked('GroupNotFound', 'absent'));

  await addGroup('picky', { LaunchTemplate: { LaunchTemplateId: await addTemplate('picky'), Version: '$Default' } });
  await expect(set('picky', 'ami-0000dead')).rejects.toMatchObject(blocked('ImageRejected', 'ami-0000dead'));

  const legacy = { LaunchConfigurationName: 'legacy' };
  await autoScaling.createLaunchConfiguration({ ...legacy, ImageId: A, InstanceType: 'm5.large' });
  await addGroup('legacy', legacy);
  await expect(read('legacy', A)).rejects.toMatchObject(blocked('UnsupportedGroup', 'launch configuration'));
});
