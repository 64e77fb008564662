import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { loadKubeconfig } from '../../../activities/kubernetes/kubeconfig.ts';
import { inShell } from '../../support/commands.ts';
import { scratchFolder } from '../../support/program.ts';

const file = path.join(scratchFolder('kubeconfig'), 'config');
const PROXY = 'http://proxy.test:3128/';

async function load({ cluster = { server: 'https://api.test' }, user = {}, env }) {
  const contexts = [{ name: 'c', context: { cluster: 'c', user: 'u' } }];
  const config = { clusters: [{ name: 'c', cluster }], users: [{ name: 'u', user }], contexts, 'current-context': 'c' };
  writeFileSync(file, JSON.stringify(config));
  return (await inShell({ env }, () => loadKubeconfig(file))).result;
}
const proxyOf = async (server, env, more) =>
  (await load({ cluster: { server, ...more }, env })).getCurrentCluster().proxyUrl;

test.each([
  ['https://api.test', { HTTPS_PROXY: `${PROXY}\n` }, PROXY],
  ['https://api.test', { HTTPS_PROXY: '', https_proxy: 'proxy.test:3128' }, PROXY],
  ['https://api.test', { HTTP_PROXY: PROXY }, undefined],
  ['http://api.test', { HTTP_PROXY: PROXY }, PROXY],
  ['https://localhost:6443', { HTTPS_PROXY: PROXY }, undefined],
  ['https://127.0.0.2', { HTTPS_PROXY: PROXY }, undefined],
  ['https://[::1]', { HTTPS_PROXY: PROXY }, undefined],
])('%s with %j is reached through %s', async (server, env, proxy) => {
  expect(await proxyOf(server, env)).toBe(proxy);
});

test.each([
  ['*', 'api.test', true],
  ['other.test, API.test', 'api.test', true],
  ['api.test', 'eu.api.test', true],
  ['api.test', 'myapi.test', false],
  ['.api.test', 'api.test', false],
  ['*.api.test', 'eu.api.test', true],
  ['api.test:443', 'api.test', true],
  ['api.test:443', 'api.test:6443', false],
  ['10.96.0.0/12', '10.100.0.1', true],
  ['10.96.0.0/12', '10.112.0.1', false],
  ['10.96.0.1:443', '10.96.0.1', true],
  ['0.1', '10.96.0.1', false],
  ['fd00::/8', '[fd00::1]', true],
  ['fd00:0::1', '[fd00::1]', true],
  ['[fd00::1]:443', '[fd00::1]', true],
  [',10.0.0.0/99,', '10.96.0.1', false],
])('NO_PROXY=%s exempts %s: %s', async (NO_PROXY, host, exempt) => {
  expect(await proxyOf(`https://${host}`, { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(exempt ? undefined : PROXY);
});

test('proxy-url wins over the variables', async () => {
  const env = { HTTPS_PROXY: 'http://other.test', NO_PROXY: '*' };
  expect(await proxyOf('https://api.test', env, { 'proxy-url': PROXY })).toBe(PROXY);
});

test('a malformed proxy is refused by name, without its password', async () => {
  await expect(load({ env: { HTTPS_PROXY: 'ftp://me:hunter2@proxy.test' } })).rejects.toThrow(
    /^HTTPS_PROXY is not an http, https or socks5 URL$/,
  );
});

test('groups to impersonate are refused without a user', async () => {
  await expect(load({ user: { 'as-groups': ['readers'] } })).rejects.toThrow('but no "as"');
});
