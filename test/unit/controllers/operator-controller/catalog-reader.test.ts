import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { limitsWithDefaults } from '../../../../activities/registry/limits.ts';
import { PullError } from '../../../../activities/registry/errors.ts';
import { createResolverActivities } from '../../../../controllers/operator-controller/node/catalog/activities.ts';
import { CatalogHttp } from '../../../../controllers/operator-controller/node/catalog/http.ts';
import { CatalogReader } from '../../../../controllers/operator-controller/node/catalog/reader.ts';
import { selfSignedCertificate } from '../../../support/certificate.ts';
import { eventually } from '../../../support/eventually.ts';
import { scratchFolder } from '../../../support/program.ts';
import { bundle, catalogd, channel, jsonLines, listen } from './support/catalogs.ts';

const { signal } = new AbortController();
const DOCUMENTS = [bundle('db', '1.0.0'), bundle('web', '5.0.0'), bundle('db', '1.1.0'), channel('db', 'c', '1.0.0')];

const clients = [];
afterAll(() => Promise.all(clients.map((http) => http.close())));

async function setUp(handler, { tls, trust, stallTimeout, limits, ...options } = {}) {
  const { url, server } = await listen(handler, tls);
  const catalog = { name: 'main', served: { base: `${url}/catalogs/main`, image: 'c@sha256:1' } };
  const dataDir = path.join(scratchFolder('reader'), 'data');
  const http = new CatalogHttp({ trust, stallTimeout });
  clients.push(http);
  const list = async () => [structuredClone(catalog)];
  const reader = new CatalogReader({ http, list, dataDir, limits: limitsWithDefaults(limits), ...options });
  const read = (name = 'db', until = signal) => reader.read(structuredClone(catalog), name, until);
  const versions = async (name) => (await read(name)).flatMap(({ version }) => version ?? []);
  return { server, catalog, dataDir, reader, read, versions };
}

/** A server without `metas`, whose `all` is answered by this. */
const onlyAll = (answer) => (request, response) =>
  request.url.endsWith('/all') ? answer(response, request) : response.writeHead(404).end();

describe.each([
  ['with metas', true],
  ['without metas', false],
])('a server %s', (_, metas) => {
  test("gives a package's entries in order, whatever is wrong with other packages", async () => {
    const broken = [bundle('web', 'latest'), { schema: 'olm.channel', package: 'web', entries: 7 }, { package: 3 }];
    const { read, versions } = await setUp(catalogd([...broken, ...DOCUMENTS], { metas }).handler);
    expect((await read()).map(({ type }) => type)).toEqual(['bundle', 'bundle', 'channel']);
    expect(await versions('db')).toEqual(['1.0.0', '1.1.0']);
    expect(await read('db&package=web')).toEqual([]);
    expect((await read('web')).map(({ type }) => type)).toEqual(['malformed', 'malformed', 'bundle']);
  });

  test('keeps characters that span chunks', async () => {
    const name = 'é€'.repeat(100_000);
    const { read } = await setUp(catalogd([{ ...bundle('db', '1.0.0'), name }], { metas }).handler);
    expect((await read())[0].name === name).toBe(true);
  });
});

test('with metas, nothing else is downloaded and no folder is made', async () => {
  const { state, handler } = catalogd(DOCUMENTS, { metas: true });
  const { read, dataDir } = await setUp(handler);
  await read();
  expect(state.answers).toEqual(['metas 200']);
  expect(existsSync(dataDir)).toBe(false);
});

test('with metas, a package is fetched again only if the server or the digest says that it may have changed', async () => {
  const { state, handler } = catalogd(DOCUMENTS, { metas: true });
  const { versions, catalog } = await setUp(handler);
  expect(await versions()).toEqual(await versions());
  Object.assign(state, { documents: [bundle('db', '2.0.0')], modified: 'Tue, 02 Jan 2024 00:00:00 GMT' });
  expect(await versions()).toEqual(['2.0.0']);
  state.documents = [bundle('db', '3.0.0')];
  catalog.served.image = 'c@sha256:2';
  expect(await versions()).toEqual(['3.0.0']);
  expect(state.answers).toEqual(['metas 200', 'metas 304', 'metas 200', 'metas 200']);
});

describe('without metas', () => {
  const downloads = ({ answers }) => answers.filter((answer) => answer === 'all 200').length;

  test.each([undefined, ''])('100 readers share one download for each digest (date: %j)', async (modified) => {
    const names = Array.from({ length: 100 }, (_, at) => `p${at}`);
    const { state, handler } = catalogd([], { modified });
    const { versions, catalog, dataDir } = await setUp(handler);
    for (const round of [1, 2]) {
      state.documents = names.map((name, at) => bundle(name, `${round}.${at}.0`));
      catalog.served.image = `c@sha256:${round}`;
      expect(await Promise.all(names.map(versions))).toEqual(names.map((_, at) => [`${round}.${at}.0`]));
      await versions('p1');
      expect(downloads(state)).toBe(round);
    }
    expect(readdirSync(dataDir)).toEqual([]);
  });

  test('packages that share a chain of the index stay apart', async () => {
    const many = Array.from({ length: 5000 }, (_, at) => bundle(`p${at}`, `1.${at}.0`));
    const { versions } = await setUp(catalogd(many, { modified: '' }).handler);
    const found = await Promise.all(many.slice(0, 200).map((one) => versions(one.package)));
    expect(found).toEqual(found.map((_, at) => [`1.${at}.0`]));
  });

  test('content that lagged behind the status is replaced once the server has caught up', async () => {
    const { state, handler } = catalogd(DOCUMENTS);
    const { versions } = await setUp(handler);
    await versions();
    Object.assign(state, { documents: [bundle('db', '2.0.0')], modified: 'Tue, 02 Jan 2024 00:00:00 GMT' });
    expect(await versions()).toEqual(['2.0.0']);
    expect(await versions()).toEqual(['2.0.0']);
    expect(state.answers).toEqual(['metas 404', 'all 200', 'all 200', 'all 304']);
  });

  test('a download during which the digest changed is kept under neither digest', async () => {
    let version = 1;
    const { versions, catalog } = await setUp(
      onlyAll((response) => {
        if (version === 1) catalog.served.image = 'c@sha256:2';
        response.end(jsonLines([bundle('db', `${version++}.0.0`)]));
      }),
    );
    expect(await versions()).toEqual(['1.0.0']);
    catalog.served.image = 'c@sha256:1';
    expect(await versions()).toEqual(['2.0.0']);
  });

  test('the index of a catalog that has gone is dropped', async () => {
    const { state, handler } = catalogd(DOCUMENTS);
    const { read, reader, catalog } = await setUp(handler);
    for (const kept of [[catalog], [], [catalog]]) await read().then(() => reader.keepOnly(kept));
    expect(state.answers).toEqual(['metas 404', 'all 200', 'all 304', 'metas 404', 'all 200']);
  });

  test('a reader that stops waiting does not waste the download', async () => {
    const held = [];
    const { read, versions } = await setUp(onlyAll((response) => held.push(response)));
    const interrupt = new AbortController();
    const first = read('db', interrupt.signal);
    await eventually(() => expect(held).toHaveLength(1));
    interrupt.abort(new Error('interrupted'));
    await expect(first).rejects.toThrow('interrupted');
    held[0].end(jsonLines(DOCUMENTS));
    expect(await versions()).toEqual(['1.0.0', '1.1.0']);
    expect(held).toHaveLength(1);
  });

  test('a data folder that cannot be written is named as the cause', async () => {
    const file = path.join(scratchFolder('reader'), 'file');
    writeFileSync(file, '');
    const { read } = await setUp(catalogd(DOCUMENTS).handler, { dataDir: path.join(file, 'data') });
    await expect(read()).rejects.toMatchObject({ name: 'ReadError', message: expect.stringMatching(/data folder/) });
  });

  const whole = jsonLines(DOCUMENTS);
  const line = jsonLines(DOCUMENTS.slice(0, 1));
  const cut = (response, bytes) => response.write(bytes, () => response.socket.end());

  test.each([
    ['a cut between lines', (response) => cut(response, line), /closed the connection before the end/],
    ['a cut in gzip', (response) => cut(response, gzipSync(whole).subarray(0, 90)), /closed the connection/],
    ['a short length', (response) => cut(response.setHeader('content-length', 9999), line), /closed the connection/],
    ['half a line', (response) => response.end(whole.slice(0, -9)), /line 4 of the reply is cut short/],
    ['half a gzip', (response) => response.end(gzipSync(whole).subarray(0, -4)), /compressed reply is cut short/],
    ['no end mark', ({ socket }) => socket.end(`HTTP/1.0 200 OK\r\n\r\n${line}`), /does not mark the end/],
    ['a page', (response) => response.end('<html>\n'), /line 1 .* not JSON/],
    ['an error', (response) => response.writeHead(503).end(), /api\/v1\/all answered 503/],
    ['no such catalog', (response) => response.writeHead(404).end(), /api\/v1\/all answered 404/],
    ['a long document', (response) => response.end('1'.repeat(2001)), /STEWARD_IMAGE_MAX_DOCUMENT_BYTES/],
    ['a long reply', (response) => response.end(gzipSync(whole.repeat(99))), /STEWARD_IMAGE_MAX_BYTES/],
  ])('%s fails the read, and is not kept', async (_, answer, message) => {
    let broken = true;
    const handler = onlyAll((response) => (broken ? answer(response) : response.end(whole)));
    const { read, versions } = await setUp(handler, { limits: { documentBytes: 2000, unpackedBytes: 9000 } });
    await expect(read()).rejects.toMatchObject({ name: 'ReadError', message: expect.stringMatching(message) });
    broken = false;
    expect(await versions()).toEqual(['1.0.0', '1.1.0']);
  });
});

test.each([
  [{ stallTimeout: 100 }, /sent nothing for 100ms/],
  [{ timeout: 100 }, /did not finish its reply within 100ms/],
])('a server that hangs fails the read: %j', async (options, message) => {
  const { read } = await setUp((_, response) => response.write('{'), options);
  await expect(read()).rejects.toThrow(message);
});

test('a CA is needed for HTTPS, and its rotation applies at once', async () => {
  const [first, second] = [selfSignedCertificate({ leaf: true }), selfSignedCertificate()];
  const file = path.join(scratchFolder('reader'), 'ca.crt');
  const { read, server } = await setUp(catalogd(DOCUMENTS, { metas: true }).handler, { tls: first, trust: [file] });
  await expect(read()).rejects.toThrow(/ca.crt cannot be read \(ENOENT\)/);
  writeFileSync(file, first.cert);
  expect(await read()).toHaveLength(3);
  writeFileSync(file, second.cert);
  await expect(read()).rejects.toThrow(/not trusted .* STEWARD_CATALOG_CA_FILE/);
  server.setSecureContext(second);
  expect(await read()).toHaveLength(3);
});

describe('pinning an image', () => {
  const digest = `sha256:${'a'.repeat(64)}`;
  const pin = (image, resolve, pullSecret) =>
    createResolverActivities({ api: { get: async () => undefined }, registry: { resolve }, pullSecret }).pin(
      { image },
      { signal },
    );
  const secret = { namespace: 'ops', name: 'pull' };

  test('replaces a tag, and needs neither the registry nor the Secret for a digest', async () => {
    const pinned = { image: `registry.example/db@${digest}` };
    expect(await pin('registry.example/db:1', async () => digest)).toEqual(pinned);
    expect(await pin(`registry.example/db:1@${digest}`, undefined, secret)).toEqual(pinned);
  });

  test('calls only a reference that does not parse malformed', async () => {
    const busy = () => Promise.reject(new PullError('busy', { delay: 5000, lasting: true }));
    expect((await pin('registry.example/DB')).failure.malformed).toBe(true);
    expect((await pin('registry.example/db', busy)).failure).toEqual({
      message: 'busy',
      malformed: false,
      delay: 5000,
    });
    expect((await pin('registry.example/db', busy, secret)).failure).toEqual({
      message: 'pull secret "pull" not found in namespace ops',
      malformed: false,
    });
  });
});
