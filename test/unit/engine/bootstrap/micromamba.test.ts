import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterEach, expect, test } from '@jest/globals';
import { ensureTools } from '../../../../cli/bootstrap/tools.js';
import { createMachine, installerScript } from './machine.ts';

const program = installerScript();
const checksum = createHash('sha256').update(program).digest('hex');
const release = (asset) => ({ [asset]: program, [`${asset}.sha256`]: checksum });

let server;
afterEach(() => server.close().closeAllConnections());

/** Redirects to each asset, as GitHub does. */
async function machineWithRelease(assets) {
  const requests = [];
  server = createServer((request, response) => {
    const [, folder, name] = request.url.split('/');
    requests.push(name);
    if (folder === 'latest') response.writeHead(302, { location: `/assets/${name}` }).end();
    else response.writeHead(name in assets ? 200 : 404).end(assets[name]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const machine = createMachine();
  machine.options.micromambaRelease = `http://127.0.0.1:${server.address().port}/latest`;
  return { ...machine, requests };
}

test.each([
  ['linux-x64', 'micromamba-linux-64'],
  ['linux-arm64', 'micromamba-linux-aarch64'],
  ['darwin-arm64', 'micromamba-osx-arm64'],
])('without an installer, %s fetches %s once', async (platform, asset) => {
  const { options, calls, requests } = await machineWithRelease(release(asset));
  await ensureTools(['etcd'], { ...options, platform });
  requests.length = 0;
  await ensureTools(['temporal'], { ...options, platform });
  expect(calls().map((call) => call.split(' ')[0])).toEqual(['micromamba', 'micromamba']);
  expect(requests).toEqual([]);
});

test.each([
  ['an altered program', { 'micromamba-linux-64': `${program}# altered` }, `not ${checksum}`],
  ['a web page for a checksum', { 'micromamba-linux-64.sha256': '<html>' }, 'does not hold a SHA-256 checksum'],
])('a release with %s is neither run nor kept', async (_, damage, message) => {
  const { options, calls } = await machineWithRelease({ ...release('micromamba-linux-64'), ...damage });
  await expect(ensureTools(['etcd'], options)).rejects.toThrow(message);
  await expect(ensureTools(['etcd'], options)).rejects.toThrow(message);
  expect(calls()).toEqual([]);
});

test('a failed download says what to do instead', async () => {
  const { options } = await machineWithRelease({});
  await expect(ensureTools(['etcd'], options)).rejects.toThrow(/HTTP 404.*put micromamba, mamba or conda on PATH/);
});

test('a platform without a release uses the programs on PATH', async () => {
  const { options, write, requests } = await machineWithRelease({});
  const etcd = write('bin/etcd', '');
  expect(await ensureTools(['etcd'], { ...options, platform: 'freebsd-x64' })).toEqual({ etcd });
  expect(requests).toEqual([]);
});
