import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { promisify } from 'node:util';
import { CloudFoundrySimulator } from '../../../infra/sandbox/simulators/cloud-foundry/index.ts';
import { selfSignedCertificate } from '../../support/certificate.ts';
import {
  configFor,
  DROPLET,
  errorOf,
  exchanges,
  hold,
  isLogin,
  isPatch,
  NEW_IMAGE,
  simulate,
  updater,
} from '../../support/cloud-foundry-client.ts';

const tls = selfSignedCertificate();
const cleanups = [];
afterEach(() => cleanups.splice(0).forEach((cleanup) => cleanup()));

async function listen(server) {
  server.on('connection', (socket) => cleanups.push(() => socket.destroy()));
  cleanups.push(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `127.0.0.1:${server.address().port}`;
}

/** Sets HTTPS_PROXY to a proxy that leads to `cf`, and gives the tunnels that it is asked for. */
async function proxyTo(cf) {
  const tunnels = [];
  const proxy = http.createServer().on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, net.connect(Number(new URL(cf.url).port), '127.0.0.1'), socket, () => {});
  });
  process.env.HTTPS_PROXY = `http://${await listen(proxy)}`;
  return tunnels;
}

test('both URLs keep their base path and lose a trailing slash', async () => {
  class Mounted extends CloudFoundrySimulator {
    handle(request) {
      return super.handle({ ...request, url: new URL(request.url.pathname.replace(/^\/\w+/, ''), this.url) });
    }
  }
  const cf = await simulate({ Simulator: Mounted });
  await updater(cf, { apiUrl: `${cf.url}/api/`, uaaUrl: `${cf.url}/uaa` })();
  expect(cf.calls.map(({ url }) => url.pathname)).toEqual(['/uaa/oauth/token', '/api/v3/droplets/d-1']);
});

test.each(['apiUrl', 'uaaUrl'])('the certificate of the %s is verified by default', async (key) => {
  const [plain, secure] = [await simulate(), await simulate({ tls })];
  const { message } = await errorOf(updater(plain, { [key]: secure.url })());
  expect(message).toContain(`at ${secure.url} failed: its certificate is not trusted`);
  expect(message).toContain('NODE_EXTRA_CA_CERTS');
  expect(secure.calls).toEqual([]);
});

test('verification is skipped only for the client that asks', async () => {
  const cf = await simulate({ tls });
  await updater(cf, { skipTlsVerify: true })();
  expect(cf.droplets.get(DROPLET)).toBe(NEW_IMAGE);
  await expect(updater(cf)()).rejects.toThrow('not trusted');
});

test('a private CA comes through NODE_EXTRA_CA_CERTS', async () => {
  const cf = await simulate({ tls });
  const folder = mkdtempSync(join(tmpdir(), 'steward-ca-'));
  cleanups.push(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'ca.pem'), tls.cert);
  const script = `
    const [module, config, input] = JSON.parse(process.argv[1]);
    const { createCloudFoundryActivities } = await import(module);
    const { signal } = new AbortController();
    const call = { signal, writeSignal: signal, checkDeadline() {} };
    await createCloudFoundryActivities(config).setDropletImage(input, call);`;
  const module = new URL('../../../activities/cloud-foundry/index.ts', import.meta.url);
  const argument = JSON.stringify([module, configFor(cf), { droplet: DROPLET, image: NEW_IMAGE }]);
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: join(folder, 'ca.pem') };
  await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', script, argument], { env });
  expect(cf.droplets.get(DROPLET)).toBe(NEW_IMAGE);
});

test('calls go through HTTPS_PROXY, on connections that are reused', async () => {
  const cf = await simulate({ tls });
  const tunnels = await proxyTo(cf);
  const update = updater(cf, { skipTlsVerify: true });
  for (let i = 0; i < 10; i++) await update();
  expect(new Set(tunnels)).toEqual(new Set([new URL(cf.url).host]));
  expect(tunnels.length).toBeLessThanOrEqual(3);
});

test('a certificate is verified behind a proxy too', async () => {
  const cf = await simulate({ tls });
  const tunnels = await proxyTo(cf);
  await expect(updater(cf)()).rejects.toThrow('not trusted');
  expect(tunnels).toHaveLength(1);
});

test('a host in NO_PROXY is called directly', async () => {
  const cf = await simulate({ tls });
  const tunnels = await proxyTo(cf);
  process.env.NO_PROXY = '127.0.0.1';
  await updater(cf, { skipTlsVerify: true })();
  expect([tunnels, exchanges(cf)]).toEqual([[], ['POST 200', 'PATCH 200']]);
});

test('a malformed proxy setting is named', async () => {
  const cf = await simulate();
  process.env.HTTPS_PROXY = '127.0.0.1:3128';
  expect(() => updater(cf)).toThrow('HTTPS_PROXY and HTTP_PROXY must be URLs');
});

test.each([
  ['UAA', isLogin],
  ['the CF API', isPatch],
])('a request that %s never answers times out', async (name, match) => {
  const cf = await simulate();
  hold(cf, match);
  expect(await errorOf(updater(cf, { timeout: 1000 })())).toMatchObject({
    name: 'Error',
    message: expect.stringContaining(`${name} at ${cf.url} failed: timed out after 1s`),
  });
});

test.each([
  ['handshake', 'https', () => net.createServer()],
  ['body', 'http', () => http.createServer((_, response) => response.write('{'))],
])('a stalled %s times out', async (_, scheme, createServer) => {
  const uaaUrl = `${scheme}://${await listen(createServer())}`;
  await expect(updater(await simulate(), { uaaUrl, timeout: 100 })()).rejects.toThrow('timed out after 100ms');
});

test('an oversized reply is not read', async () => {
  const cf = await simulate();
  cf.inject({ match: isPatch, reply: { status: 500, body: 'x'.repeat(2 ** 20 + 1) } });
  await expect(updater(cf)()).rejects.toThrow('the reply is over 1 MiB');
});

test('a refused connection names the setting', async () => {
  const [cf, gone] = [await simulate(), await simulate()];
  await gone.close();
  await expect(updater(cf, { apiUrl: gone.url })()).rejects.toThrow(/failed: ECONNREFUSED; check CF_API_HOST$/);
});

test("a wrong scheme names the setting, without OpenSSL's thread ID", async () => {
  const cf = await simulate();
  const update = updater(cf, { uaaUrl: cf.url.replace('http:', 'https:') });
  await expect(update()).rejects.toThrow(/failed: ERR_SSL_[A-Z_]+; check UAA_ENDPOINT$/);
});
