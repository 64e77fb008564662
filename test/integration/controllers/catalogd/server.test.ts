import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { RegistryClient } from '../../../../activities/registry/client.ts';
import { parseReference } from '../../../../activities/registry/reference.ts';
import { catalogImage } from '../../../../controllers/catalogd/node/demo.ts';
import { LastModified } from '../../../../controllers/catalogd/node/server/last-modified.ts';
import { startCatalogServer } from '../../../../controllers/catalogd/node/server/server.ts';
import { CatalogStore } from '../../../../controllers/catalogd/node/store/store.ts';
import { Crane } from '../../../../infra/sandbox/images.ts';
import { selfSignedCertificate } from '../../../support/certificate.ts';
import { get, openResponse } from '../../../support/http-get.ts';
import { Cleanup, never } from '../../../support/image-fixtures.ts';
import { CRANE, startRegistry } from '../../../support/registry.ts';

const LINES = [
  '{"name":"p","schema":"olm.package"}\n',
  '{"name":"é & \\"x\\"","package":"p","schema":"olm.bundle"}\n',
  '{"name":"sta\\u2028ble","package":"p","schema":"olm.channel"}\n',
  '{"name":"v2","package":"p","schema":"olm.bundle"}\n',
  '{"name":"v2","nested":{"package":"p"},"package":"pq","schema":"olm.bundle"}\n',
];
const ALL = LINES.join('');
const SIZE = Buffer.byteLength(ALL);

const shared = new Cleanup();
const cleanup = new Cleanup();
let registry, store, first, second, lookup, errors, base;

async function content(text) {
  const digest = await new Crane(CRANE).push(`${registry.host}/catalog:v1`, catalogImage({ 'all.json': text }));
  return store.ensure({ reference: parseReference(`${registry.host}/catalog`) }, digest, never);
}

async function start(options = {}) {
  const dates = new LastModified();
  const dated = (found, key) => found && { ...found, since: dates.of(key, found.digest) };
  const catalogs = { lookup: async (api, name) => dated(await lookup(api, name), `${api}/${name}`) };
  const server = cleanup.add(await startCatalogServer({ catalogs, onError: (e) => errors.push(e), ...options }));
  base = `${options.tls ? 'https' : 'http'}://127.0.0.1:${server.port}`;
  return server;
}
const ready = (content) => () => content;
const all = (headers = {}, options = {}) => get(`${base}/catalogs/c/api/v1/all`, { headers, ...options });

beforeAll(async () => {
  registry = shared.add(await startRegistry());
  const client = shared.add(new RegistryClient());
  store = shared.add(new CatalogStore({ dataDir: shared.folder(), registry: client, grace: 0 }));
  [first, second] = [await content(ALL), await content('{}')];
});
afterAll(() => shared.closeAll());
beforeEach(async () => {
  [lookup, errors] = [ready(first), []];
  await start();
});
afterEach(() => cleanup.closeAll());

test('each API serves its own catalog of a name, with its content type', async () => {
  lookup = (api, name) => (name === 'c' ? ready(api === 'v1' ? first : second)() : undefined);
  expect(await all()).toMatchObject({ status: 200, text: ALL, headers: { 'content-type': 'application/jsonl' } });
  const old = await get(`${base}/catalogs/c/all.json`);
  expect(old).toMatchObject({ text: '{}\n', headers: { 'content-type': 'application/json' } });
  expect((await get(`${base}/catalogs/other/all.json`)).status).toBe(404);
});

test.each(['/', '/catalogs/c', '/catalogs/c/all.json.gz', '/catalogs/%2e%2e%2fc/all.json', '//x/catalogs/c/all.json'])(
  '%s is not found',
  async (path) => expect((await get(base, { path })).status).toBe(404),
);

test('HEAD gives the headers alone, and other methods are refused', async () => {
  expect(await all({}, { method: 'HEAD' })).toMatchObject({ text: '', headers: { 'content-length': String(SIZE) } });
  expect(await all({}, { method: 'POST' })).toMatchObject({ status: 405, headers: { allow: 'GET, HEAD' } });
});

test('gzip goes to those who accept it, under an ETag of its own', async () => {
  const [plain, zipped] = [
    await all({ 'accept-encoding': 'gzip;q=0, *' }),
    await all({ 'accept-encoding': 'br, GZIP' }),
  ];
  expect([plain.text, gunzipSync(zipped.body).toString()]).toEqual([ALL, ALL]);
  expect(zipped.headers).toMatchObject({ 'content-encoding': 'gzip', vary: 'Accept-Encoding' });
  expect(zipped.headers.etag).not.toBe(plain.headers.etag);
});

test('conditional requests see every change, even one back to older content within a second', async () => {
  lookup = ready(second);
  const { etag, 'last-modified': date } = (await all()).headers;
  const statuses = async () => {
    const conditions = [
      { 'if-none-match': `"x", W/${etag}` },
      { 'if-modified-since': date },
      { 'if-match': etag },
      { 'if-unmodified-since': date },
      { 'if-range': etag, range: 'bytes=1-' },
      { 'if-range': date, range: 'bytes=1-' },
    ];
    return Promise.all(conditions.map(async (headers) => (await all(headers)).status));
  };
  expect(await statuses()).toEqual([304, 304, 200, 200, 206, 206]);
  lookup = ready(first);
  expect(await statuses()).toEqual([200, 200, 412, 412, 200, 200]);
});

test.each([
  ['bytes=2-5', 206, 'name', `bytes 2-5/${SIZE}`],
  ['bytes=-3', 206, '"}\n', `bytes ${SIZE - 3}-${SIZE - 1}/${SIZE}`],
  ['bytes=0-9999', 206, ALL, `bytes 0-${SIZE - 1}/${SIZE}`],
  [`bytes=${SIZE}-`, 416, '', `bytes */${SIZE}`],
  ['bytes=0-1,4-5', 200, ALL, undefined],
  ['bytes=5-2', 200, ALL, undefined],
])('the range %s gives %i, in plain bytes', async (range, ...expected) => {
  const { status, text, headers } = await all({ range, 'accept-encoding': 'gzip' });
  expect([status, text, headers['content-range']]).toEqual(expected);
});

describe('metas', () => {
  const metas = (query, headers = {}) => get(`${base}/catalogs/c/api/v1/metas?${query}`, { headers });

  test.each([
    ['', [0, 1, 2, 3, 4]],
    ['schema=olm.bundle', [1, 3, 4]],
    ['package=p&name=', [1, 2, 3]],
    ['schema=olm.bundle&package=p&name=v2', [3]],
    [`name=${encodeURIComponent('é & "x"')}`, [1]],
    ['name=sta%E2%80%A8ble', [2]],
    ['name=olm.bundle', []],
  ])('?%s gives lines %j', async (query, lines) => {
    expect(await metas(query)).toMatchObject({ status: 200, text: lines.map((line) => LINES[line]).join('') });
  });

  test('a range counts the matching lines only', async () => {
    const expected = Buffer.from(LINES[1] + LINES[3] + LINES[4]).subarray(50, 71);
    expect((await metas('schema=olm.bundle', { range: 'bytes=50-70' })).body).toEqual(expected);
  });

  test('another parameter is refused by name', async () => {
    expect(await metas('nme=p')).toMatchObject({ status: 400, text: expect.stringContaining('"nme"') });
  });
});

describe('content that is not on this replica', () => {
  test('is waited for', async () => {
    lookup = () => sleep(1, first);
    expect((await all()).text).toBe(ALL);
  });

  test.each([
    ['is late', () => new Promise(() => {}), 0],
    ['cannot be looked up', () => Promise.reject(new Error('down')), 1],
    ['has vanished', () => ready({ ...first, folder: `${first.folder}-gone` })(), 1],
  ])('and %s gives 503, never 404', async (_, answer, reported) => {
    await start({ wait: 200 });
    lookup = answer;
    expect(await all()).toMatchObject({ status: 503, headers: { 'retry-after': '5' } });
    expect(errors).toHaveLength(reported);
  });

  test('because it was collected after the lookup is looked up again', async () => {
    const answers = [{ ...first, folder: `${first.folder}-gone` }, second];
    lookup = () => ready(answers.shift())();
    expect((await all()).text).toBe('{}\n');
  });
});

test('a download outlives the collection of its content, another client’s hang-up and a graceful close', async () => {
  const text = `{"pad":"${'x'.repeat(1_000_000)}"}\n`.repeat(30);
  const large = await content(text);
  lookup = ready(large);
  const server = await start();
  const url = `${base}/catalogs/c/all.json`;
  const [stayer, leaver] = [await openResponse(url), await openResponse(url)];

  await once(leaver.destroy(), 'close');
  await store.collect(new Set([first.digest, second.digest]));
  expect(await store.find(large.digest)).toBeUndefined();
  const closed = server.close(3_600_000);
  expect((await buffer(stayer)).equals(Buffer.from(text))).toBe(true);
  await closed;
  expect(errors).toEqual([]);
});

test.each(['idle', 'busy'])('a closing server tells a client to reconnect, whose connection was %s', async (state) => {
  const server = await start();
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  let closed;
  const close = () => (closed ??= server.close(3_600_000));
  if (state === 'busy') lookup = () => (void close(), first);
  expect(await all({}, { agent })).toMatchObject({ text: ALL, headers: { connection: 'keep-alive' } });

  void close();
  expect(await all({}, { agent })).toMatchObject({ text: ALL, headers: { connection: 'close' } });
  await close();
});

test('a renewed certificate is picked up, and a half-written one is not', async () => {
  const folder = cleanup.folder();
  const tls = { certFile: join(folder, 'tls.crt'), keyFile: join(folder, 'tls.key'), reloadInterval: 10 };
  const [old, renewed] = [selfSignedCertificate(), selfSignedCertificate()];
  await expect(start({ tls })).rejects.toThrow(`cannot load the TLS certificate ${tls.certFile}`);
  writeFileSync(tls.certFile, old.cert);
  writeFileSync(tls.keyFile, old.key);
  await start({ tls });

  writeFileSync(tls.certFile, renewed.cert);
  while (errors.length === 0) await sleep(5);
  expect((await all({}, { ca: old.cert })).text).toBe(ALL);

  writeFileSync(tls.keyFile, renewed.key);
  while (await all({}, { ca: old.cert }).catch(() => false)) await sleep(5);
  expect((await all({}, { ca: renewed.cert })).text).toBe(ALL);
});
