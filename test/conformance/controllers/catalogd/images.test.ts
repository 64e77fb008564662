import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { RegistryClient } from '../../../../activities/registry/client.ts';
import { unpackLayers } from '../../../../activities/registry/layers.ts';
import { limitsWithDefaults } from '../../../../activities/registry/limits.ts';
import { parseReference } from '../../../../activities/registry/reference.ts';
import { ensureTools } from '../../../../cli/bootstrap/tools.js';
import { catalogImage } from '../../../../controllers/catalogd/node/demo.ts';
import { CatalogStore } from '../../../../controllers/catalogd/node/store/store.ts';
import { archive, Crane, filesIn } from '../../../../infra/sandbox/images.ts';
import { decodeFile } from '../../../../lib/documents/decode.ts';
import { selfSignedCertificate } from '../../../support/certificate.ts';
import { Cleanup, never, secretWith, textsIn } from '../../../support/image-fixtures.ts';
import { CRANE } from '../../../support/registry.ts';
import { workspaceIn } from '../../../support/workspace.ts';
import { upstreamPath } from '../../upstream.ts';

/** The user `me` with the password `secret`. */
const HTPASSWD = 'me:$2y$04$CTik6nvk/0VA8B6AB07EqeASBPDFgw4UpFMMOCYL4LuJqOWg/NVma';

const { kubectl } = await ensureTools(['kubectl']);
const cleanup = new Cleanup();
const limits = limitsWithDefaults();
let registry, crane, client, store, credentials;

beforeAll(async () => {
  const folder = cleanup.folder();
  const file = (name, content) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const { key, cert } = selfSignedCertificate();
  const tls = { certificate: file('cert.pem', cert), key: file('key.pem', key) };
  const workspace = workspaceIn(folder);
  registry = { host: `127.0.0.1:${await workspace.ports.take('registry')}` };
  const config = {
    version: '0.1',
    log: { accesslog: { disabled: true } },
    storage: { filesystem: { rootdirectory: join(folder, 'images') } },
    http: { addr: registry.host, tls },
    auth: { htpasswd: { realm: 'conformance', path: file('htpasswd', HTPASSWD) } },
  };
  const command = ['docker-registry', 'serve', file('registry.json', JSON.stringify(config))];
  const server = workspace.daemon({ name: 'registry', command, ready: () => server.log().includes('listening on') });
  cleanup.add({ close: () => workspace.stop() });
  await server.start();

  const auths = { [registry.host]: { auth: Buffer.from('me:secret').toString('base64') } };
  file('config.json', JSON.stringify({ auths }));
  crane = new Crane(CRANE, { DOCKER_CONFIG: folder, SSL_CERT_FILE: tls.certificate });
  credentials = secretWith(auths);
  client = cleanup.add(new RegistryClient({ ca: cert }));
  store = cleanup.add(new CatalogStore({ dataDir: folder, registry: client }));
});
afterAll(() => cleanup.closeAll());

const source = (name) => ({ reference: parseReference(`${registry.host}/${name}`), credentials });

async function expectSameAsExport(name) {
  const { layers } = await client.image(source(name), await client.resolve(source(name), never), never);
  const ours = await textsIn(
    cleanup.add(await unpackLayers(layers, { scratch: cleanup.folder(), limits, signal: never })),
  );

  const [tar, root] = [join(cleanup.folder(), 'image.tar'), cleanup.folder()];
  await crane.run('export', '--platform=linux/amd64', `${registry.host}/${name}`, tar);
  execFileSync('tar', ['-xf', tar, '-C', root]);
  const entries = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => !entry.isDirectory());
  const paths = entries.map((entry) => join(entry.parentPath, entry.name));
  expect(paths).not.toEqual([]);
  expect(ours).toEqual(Object.fromEntries(paths.map((path) => [path.slice(root.length), readFileSync(path, 'utf8')])));
}

test.each([
  ['test-catalog', 435, hash('sha256', readFileSync(upstreamPath('catalogd/test-catalog/expected_all.json')))],
  ['fbc/opm-list-index', 7114, '07a276136ad522be9adafdc2f4f7216e06cfddfacd4545e6857b70fe93f2b62c'],
  ['fbc/community-v4.16', 1_173_499, 'b7b3c531837695c1afb408414a5a25605f826d0d48873f64848bafdcfb83baf1'],
  ['fbc/community-v4.20', 2_072_779, '714931483d22a320a41c9b0f1153a107e1c4f15c842bce204ef3e66df7b19e23'],
])('%s gives the known bytes, and the files that crane exports', async (name, size, sha256) => {
  const image = catalogImage(await filesIn(upstreamPath('catalogd', name)));
  const digest = await crane.push(`${registry.host}/${name}:v1`, image);
  expect(await client.resolve(source(`${name}:v1`), never)).toBe(digest);

  const bytes = readFileSync(join((await store.ensure(source(name), digest, never)).folder, 'all.json'));
  expect([bytes.length, hash('sha256', bytes)]).toEqual([size, sha256]);
  await expectSameAsExport(`${name}:v1`);
});

test.each(['oci', 'docker'])('a layered, multi-arch image of %s types equals its export', async (mediaTypes) => {
  const folder = cleanup.folder();
  writeFileSync(join(folder, `${'long-'.repeat(30)}é`), 'from the tar program');
  const layers = [
    { 'a/old': '1', 'a/kept': '1', 'gone/deep/file': '1', 'becomes-file/x': '1', replaced: '1' },
    execFileSync('zstd', { input: await buffer(archive({ './replaced': '2', 'a/.wh.old': '', '.wh.gone': '' })) }),
    { 'becomes-file': '3', 'b/file': '3', 'b/hard': { hardlink: 'b/file' }, 'b/soft': { symlink: '../a/kept' } },
    execFileSync('tar', ['-czf', '-', '-C', folder, '.']),
  ];
  const name = `${registry.host}/${mediaTypes}`;
  await crane.push(`${name}:amd`, { layers, mediaTypes });
  await crane.push(`${name}:arm`, { layers: [{ arm: '' }], mediaTypes, platform: 'linux/arm64' });
  await crane.pushIndex(`${name}:all`, [`${name}:arm`, `${name}:amd`]);
  await expectSameAsExport(`${mediaTypes}:all`);
});

test('a wrong password, a missing tag and an untrusted certificate are each named', async () => {
  const wrong = secretWith({ [registry.host]: { username: 'me', password: 'wrong' } });
  await expect(client.resolve({ ...source('app'), credentials: wrong }, never)).rejects.toThrow('secret was refused');
  await expect(client.resolve(source('app'), never)).rejects.toMatchObject({ notFound: true });
  await expect(cleanup.add(new RegistryClient()).resolve(source('app'), never)).rejects.toThrow('not trusted');
});

describe('the decoder agrees with kubectl', () => {
  async function expectSameAsKubectl(manifest) {
    const args = ['patch', '--local', '--type=merge', '--patch={}', '--output=json', '--filename=-'];
    const theirs = execFileSync(kubectl, args, { input: manifest, maxBuffer: Infinity, stdio: 'pipe' });
    const [ours] = await Array.fromAsync(decodeFile('manifest', [Buffer.from(manifest)], limits));
    expect(ours.value).toEqual(JSON.parse(theirs));
  }

  test('on odd scalars, keys, merges and indentation', () =>
    expectSameAsKubectl(`
apiVersion: example.test/v1
kind: Example
words: [y, N, oN, Off, ~, Null, nULL, =, <<, 12:30, 2024-01-02, 2024-01-02T03:04:05Z, 1.2.3]
integers: [0755, 0o755, 0O17, 0x1F, -0X1f, 0b11, 1_000, 1__0, _1, 0x_1, 0x, +1, -0, 08, 0xFFFFFFFFFFFFFFFFF]
floats: [1e3, 1.10, .5, +.5, 5., 09.5, 1_0.5, ._5, .5_0, 1e400, 1E-2]
tags: [!!str 1, !!float 1, !!int "3", !!binary aGk=, !!timestamp 2001-01-01, !own text]
keys: {y: 1, 0x10: 2, 1.10: 3, twice: 1, twice: 2}
merges: [&a {p: 1, q: 1}, &b {p: 2, r: 2}, {<<: *a, p: 3}, {p: 3, <<: *a}, {<<: [*a, *b]}]
outdented:
  list: [
a,
  ]
  text: 'one
two

three'
`));

  test('on the manifests of real bundles', async () => {
    const files = Object.entries(await filesIn(upstreamPath('kuberpak/bundles')));
    const manifests = files.filter(([path]) => path.includes('/manifests/'));
    expect(manifests.length).toBeGreaterThan(20);
    for (const [, manifest] of manifests) await expectSameAsKubectl(manifest);
  });
});
