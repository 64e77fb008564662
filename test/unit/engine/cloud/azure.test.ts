import { expect, test } from '@jest/globals';
import { AzureSimulator } from '../../../../infra/sandbox/simulators/azure/index.ts';
import { HOUR } from '../../../../resources/duration.ts';
import { Attempt, blocked, stayOnLoopback, until, useCloud } from './harness.ts';
import { operationRules } from './operation-rules.ts';
import { INTERNAL, providerRules } from './provider-rules.ts';

const UPDATE = 'VirtualMachineScaleSets.Update';
const [A, B, C] = [1, 2, 3].map((n) => `/communityGalleries/nodes/images/node/versions/${n}.0.0`);
const marketplace = (query: string) => `constellation-marketplace-image://Azure?${query}`;
const connections = stayOnLoopback();
const cloud = useCloud(() => new AzureSimulator());

function seed(from = A, to = B) {
  cloud.simulator.addImage(to);
  return cloud.simulator.addGroup('workers', { image: from });
}

const subject = {
  cloud,
  images: [A, B, C],
  reads: ['VirtualMachineScaleSets.Get', 'Operations.Get'],
  writes: [UPDATE],
  made: (group: string) => cloud.simulator.updateCount(group),
};
providerRules(subject, connections);
operationRules(subject, 'Operations.Get');

test.each([
  ['/CommunityGalleries/g/images/i/versions/2.0.0', 'communityGalleryImageId'],
  ['/SHAREDGALLERIES/g/images/i/versions/2.0.0', 'sharedGalleryImageId'],
  ['/subscriptions/s/resourceGroups/r/providers/Microsoft.Compute/images/i', 'id'],
])('%s is sent as %s, and nothing else is', async (image, field) => {
  const group = seed(A, image);
  await cloud.set(group, image);
  const properties = { virtualMachineProfile: { storageProfile: { imageReference: { [field]: image } } } };
  expect(cloud.simulator.callsTo(UPDATE).map(({ body }) => JSON.parse(body))).toEqual([{ properties }]);
  expect(await cloud.read(group, image)).toEqual({ image, upToDate: true });
});

test('a marketplace image is sent in four fields, and is up to date however it is spelt', async () => {
  const [from, to] = ['2.1.0', '2.2.0'].map((version) => marketplace(`offer=o&publisher=p&sku=s&version=${version}`));
  const group = seed(from, to);
  const spelt = marketplace('version=v2.2&sku=s&publisher=p&offer=o');
  await cloud.set(group, spelt);
  const { imageReference } = cloud.simulator.scaleSetOf(group).properties.virtualMachineProfile.storageProfile;
  expect(imageReference).toEqual({ publisher: 'p', offer: 'o', sku: 's', version: '2.2.0' });
  expect(await cloud.read(group, spelt)).toEqual({ image: to, upToDate: true });
});

test('an incomplete marketplace URI blocks', async () => {
  const setting = cloud.set(seed(), marketplace('offer=o'));
  await expect(setting).rejects.toMatchObject(blocked('ImageRejected', 'publisher=PUBLISHER'));
});

test("a change from a gallery to the marketplace blocks with Azure's message", async () => {
  const image = marketplace('offer=o&publisher=p&sku=s&version=1.0.0');
  await expect(cloud.set(seed(A, image), image)).rejects.toMatchObject(blocked('ImageRejected', 'may not be changed'));
});

test('a scale set without a machine profile blocks', async () => {
  const group = seed();
  delete cloud.simulator.scaleSetOf(group).properties.virtualMachineProfile;
  await expect(cloud.read(group)).rejects.toMatchObject(blocked('UnsupportedGroup', 'no virtual machine profile'));
});

test('a groupId may be in any case', async () => {
  const group = seed();
  await cloud.set(group.toUpperCase(), B);
  expect(await cloud.read(group.toLowerCase(), B)).toEqual({ image: B, upToDate: true });
});

test('a retry sends an update again that failed but left its image', async () => {
  const group = seed();
  cloud.simulator.keepsFailedUpdates = true;
  cloud.simulator.failOperation(UPDATE, INTERNAL);
  await expect(cloud.set(group, B)).rejects.toThrow(INTERNAL.message);
  await cloud.set(group, B);
  expect(cloud.simulator.scaleSetOf(group).properties.provisioningState).toBe('Succeeded');
});

test('an update that a later one preempts backs off', async () => {
  const group = seed();
  const attempt = new Attempt();
  cloud.simulator.addImage(C);
  cloud.simulator.operationDuration = HOUR;
  const first = cloud.set(group, B, attempt).catch((error) => error);
  await until(() => attempt.saved);
  cloud.simulator.operationDuration = 0;
  await cloud.set(group, C);
  expect(await first).toMatchObject({ name: 'RetryLaterError' });
});

test('an image is provisional for as long as its update may still fail', async () => {
  const group = seed();
  const attempt = new Attempt();
  cloud.simulator.operationDuration = HOUR;
  cloud.simulator.failOperation(UPDATE, INTERNAL);
  const setting = cloud.set(group, B, attempt).catch((error) => error);
  await until(() => attempt.saved);
  expect(await cloud.read(group, B)).toEqual({ image: B, upToDate: true, provisional: true });
  cloud.simulator.finishOperations();
  expect(await cloud.read(group, B)).toEqual({ image: A, upToDate: false });
  attempt.abort();
  await setting;
});

test('a checkpoint holds nothing of the scale set', async () => {
  const attempt = new Attempt();
  await cloud.set(seed(), B, attempt);
  expect(attempt.saved).toContain('/operations/');
  expect(attempt.saved).not.toContain('ConfidentialVM');
});
