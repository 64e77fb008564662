import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { errorFor } from '../../../../activities/cloud/failure.ts';
import { nextName } from '../../../../activities/cloud/gcp/template.ts';
import { parseGroupId } from '../../../../activities/cloud/group-id.ts';
import { sameImage } from '../../../../activities/cloud/image.ts';
import { createCloudActivities } from '../../../../activities/cloud/index.ts';
import { Attempt, blocked, stayOnLoopback } from './harness.ts';

const LINK = 'https://www.googleapis.com/compute/v1/';
const GCP = 'projects/p/zones/z/instanceGroupManagers/n';
const AZURE = '/subscriptions/s/resourceGroups/r/providers/Microsoft.Compute/virtualMachineScaleSets/n';
const MARKETPLACE = 'constellation-marketplace-image://Azure?offer=o&publisher=p&sku=s&version=';
stayOnLoopback();

test.each([
  ['workers/eu 1', { provider: 'aws', name: 'workers/eu 1' }],
  [GCP, { provider: 'gcp', project: 'p', scope: 'zones', location: 'z', name: 'n' }],
  [`${LINK}projects/example.com:p/regions/r/instanceGroupManagers/n`, { project: 'example.com:p', scope: 'regions' }],
  [AZURE, { provider: 'azure', subscription: 's', resourceGroup: 'r', name: 'n' }],
  [AZURE.toLowerCase().replace('/r/', '/grüppe_(1)/'), { provider: 'azure', resourceGroup: 'grüppe_(1)' }],
])('the shape of %s decides its provider', (groupId, group) => {
  expect(parseGroupId(groupId)).toMatchObject(group);
});

test('a fixed provider wins over the shape', () => {
  expect(parseGroupId('projects/workers', 'aws')).toEqual({ provider: 'aws', name: 'projects/workers' });
});

test.each([
  ['', undefined, 'Auto Scaling group'],
  ['arn:aws:autoscaling:eu-central-1:1:autoScalingGroup:x', undefined, 'not its ARN'],
  ['x'.repeat(256), undefined, 'Auto Scaling group'],
  ['workers', 'gcp', 'instanceGroupManagers/NAME'],
  [GCP, 'azure', 'virtualMachineScaleSets/NAME'],
  [GCP.replace('Managers', 's'), undefined, 'instanceGroupManagers/NAME'],
  [GCP.replace('/p/', '/../'), undefined, 'instanceGroupManagers/NAME'],
  [`${GCP}?alt=media`, undefined, 'instanceGroupManagers/NAME'],
  [`${AZURE}/virtualMachines/0`, undefined, 'virtualMachineScaleSets/NAME'],
  [AZURE.replace('/r/', '/../'), undefined, 'virtualMachineScaleSets/NAME'],
  [AZURE.slice(1), undefined, 'virtualMachineScaleSets/NAME'],
] as const)('the groupId %j (provider %s) blocks, and says what it should be', async (groupId, provider, form) => {
  const cloud = createCloudActivities({ provider });
  const input = { groupId, image: 'x', rivals: [] };
  await expect(cloud.readGroupImage(input, new Attempt())).rejects.toMatchObject(blocked('MalformedGroupId', form));
  await expect(cloud.setGroupImage(input, new Attempt())).rejects.toMatchObject(blocked('MalformedGroupId', form));
});

test.each([
  [GCP, `${LINK}projects/p/global/images/i`, 'global/images/I', true],
  [GCP, 'projects/q/global/images/i', 'global/images/i', false],
  [AZURE, `${MARKETPLACE}v2`, `${MARKETPLACE}2.0.0`, true],
  [AZURE, `${MARKETPLACE}2.1`, `${MARKETPLACE}2.10.0`, false],
  [AZURE, `${MARKETPLACE}latest`, `${MARKETPLACE}Latest`, true],
  [AZURE, `${MARKETPLACE.replace('Azure', 'GCP')}2.0.0`, `${MARKETPLACE}2.0.0`, false],
])('for %s, whether %s is %s: %s', (groupId, a, b, same) => {
  expect(sameImage(parseGroupId(groupId), a, b)).toBe(same);
});

test.each([
  ['x', 'x-1'],
  ['x-', 'x-1'],
  ['x-7', 'x-8'],
  ['x7', 'x7-1'],
  ['x-1-9', 'x-1-10'],
  ['x-20240102030405000000000001', 'x-20240102030405000000000002'],
  ['x'.repeat(63), `${'x'.repeat(61)}-1`],
  [`${'x'.repeat(61)}-9`, `${'x'.repeat(60)}-10`],
])('the template after %s is %s', (name, next) => {
  expect(nextName(name)).toBe(next);
});

test('counting on from a valid template name gives valid names, and none twice', async () => {
  const valid = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;
  await fc.assert(
    fc.asyncProperty(fc.stringMatching(/^[a-z][-x9]{0,61}[x9]$/, { size: 'max' }), async (first) => {
      const names = [first];
      while (names.length < 12) names.push(nextName(names.at(-1)));
      return new Set(names).size === names.length && names.every((name) => valid.test(name));
    }),
  );
});

test.each([
  ['Not authorized. Encoded authorization failure message: Zx9-_a', 'Not authorized.'],
  ['User: arn:aws:sts::1:assumed-role/cloud/session-17 may not', 'User: arn:aws:sts::1:assumed-role/cloud may not'],
  ["Internal error. (Code: '5F3A.61B.C0')", 'Internal error.'],
  ['Bad secret.\r\nTrace ID: 0a-1\r\nCorrelation ID: 2b-3\r\nTimestamp: 2026-01-02 03:04:05Z', 'Bad secret.'],
  ['The request ID must be a UUID.', 'The request ID must be a UUID.'],
])('the message %j reaches an Event as %j', (message, shown) => {
  const error = errorFor('AWS', 'act', { category: 'denied', code: 'Denied', message });
  expect(error.message).toBe(`AWS could not act: ${shown}`);
});
