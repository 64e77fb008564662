import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { AwsSimulator } from '../../../../infra/sandbox/simulators/aws/index.ts';
import { AzureSimulator } from '../../../../infra/sandbox/simulators/azure/index.ts';
import { GcpSimulator } from '../../../../infra/sandbox/simulators/gcp/index.ts';

// The simulators must pass for real clouds here, or the SDKs' own chains would not be asked.
jest.unstable_mockModule('../../../../lib/proxy.ts', () => ({ isLoopback: () => false }));
const { createCloudActivities } = await import('../../../../activities/cloud/index.ts');
const { Attempt, blocked, stayOnLoopback } = await import('./harness.ts');

const home = mkdtempSync(join(tmpdir(), 'steward-credentials-'));
const [aws, gcp, azure] = [new AwsSimulator(), new GcpSimulator(), new AzureSimulator()];
const noCredentials = (text: string) => ({ name: 'RetryLaterError', message: expect.stringContaining(text) });

stayOnLoopback();
beforeAll(async () => {
  await Promise.all([aws.listen(), gcp.listen(), azure.listen()]);
  process.env = { HOME: home, ...aws.environment, ...gcp.environment };
});
afterAll(async () => {
  await Promise.all([aws.close(), gcp.close(), azure.close()]);
  rmSync(home, { recursive: true });
});

test('AWS blocks without a region, backs off without credentials, and recovers', async () => {
  const cloud = createCloudActivities({});
  const wish = { groupId: aws.addGroup('workers', { image: 'ami-0000000a' }), image: 'ami-0000000a' };
  const read = () => cloud.readGroupImage(wish, new Attempt());

  delete process.env.AWS_REGION;
  await expect(read()).rejects.toMatchObject(blocked('SettingMissing', 'AWS_REGION'));
  Object.assign(process.env, aws.environment, { AWS_ACCESS_KEY_ID: '' });
  await expect(read()).rejects.toMatchObject(noCredentials('No usable AWS credentials'));
  Object.assign(process.env, aws.environment);
  expect(await read()).toMatchObject({ upToDate: true });
});

test('GCP backs off without credentials and when they are refused, and recovers', async () => {
  const cloud = createCloudActivities({ gcpEndpoint: gcp.url });
  const wish = { groupId: gcp.addGroup('workers', { image: 'global/images/a' }), image: 'global/images/a' };
  const read = () => cloud.readGroupImage(wish, new Attempt());
  const [file, token] = [join(home, 'gcp.json'), join(home, 'token')];
  const match = ({ url }) => url.pathname === '/token';

  Object.assign(process.env, { GOOGLE_APPLICATION_CREDENTIALS: file, GOOGLE_CLOUD_PROJECT: 'sandbox' });
  await expect(read()).rejects.toMatchObject(noCredentials('No usable GCP credentials'));

  const federation = { type: 'external_account', audience: 'test', subject_token_type: 'jwt' };
  writeFileSync(token, 'placeholder');
  writeFileSync(
    file,
    JSON.stringify({ ...federation, token_url: `${gcp.url}/token`, credential_source: { file: token } }),
  );
  gcp.inject({ match, reply: { status: 400, body: { error: 'invalid_grant' } } });
  await expect(read()).rejects.toMatchObject(noCredentials('invalid_grant'));

  gcp.inject({ match, reply: { status: 200, body: { access_token: 'issued', expires_in: 3600 } } });
  expect(await read()).toMatchObject({ upToDate: true });
  expect(gcp.calls.slice(-2).map(({ headers }) => headers.authorization)).toEqual(['Bearer issued', 'Bearer issued']);
});

test('Azure backs off without credentials', async () => {
  // Leaves the metadata service out of the chain.
  process.env.AZURE_TOKEN_CREDENTIALS = 'EnvironmentCredential';
  const cloud = createCloudActivities({ azureEndpoint: azure.url.replace('http:', 'https:') });
  const wish = { groupId: azure.addGroup('workers', { image: '/sharedGalleries/a' }), image: '/sharedGalleries/a' };
  const reading = cloud.readGroupImage(wish, new Attempt());
  await expect(reading).rejects.toMatchObject(noCredentials('No usable Azure credentials'));
});
