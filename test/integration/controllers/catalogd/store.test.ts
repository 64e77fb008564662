import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { RegistryClient } from '../../../../activities/registry/client.ts';
import { parseReference } from '../../../../activities/registry/reference.ts';
import { catalogImage } from '../../../../controllers/catalogd/node/demo.ts';
import { CatalogStore } from '../../../../controllers/catalogd/node/store/store.ts';
import { CONFIGS_LABEL } from '../../../../controllers/catalogd/node/store/unpack.ts';
import { Crane } from '../../../../infra/sandbox/images.ts';
import { selfSignedCertificate } from '../../../support/certificate.ts';
import { Cleanup, failureOf, never } from '../../../support/image-fixtures.ts';
import { CRANE, startRegistry } from '../../../support/registry.ts';
import { RegistryProxy } from '../../../support/registry-proxy.ts';

const UNPACK_PROCESS = fileURLToPath(new URL('../../../support/unpack-process.ts', import.meta.url));
const STALLED_LAYER = { match: /blobs/, after: 1, times: 1, effect: 'stall' };
const ONE_PULL = ['GET manifests', 'GET blobs', 'GET blobs'];

const crane = new Crane(CRANE);
const cleanup = new Cleanup();
let registry, proxy, client, dataDir, store, a, b;

beforeAll(async () => {
  registry = await startRegistry();
  [a, b] = [await push(named('a')), await push(named('b'))];
});
afterAll(() => registry.close());
beforeEach(async () => {
  proxy = cleanup.add(await new RegistryProxy(registry.host).listen());
  // Longer than any test, so that only an abort can end a stall.
  client = cleanup.add(new RegistryClient({ stallTimeout: 3_600_000 }));
  dataDir = cleanup.folder();
  store = newStore();
});
afterEach(() => cleanup.closeAll());

const named = (name) => catalogImage({ 'catalog.yaml': `name: ${name}` });
const push = (image) => crane.push(`${registry.host}/catalog:v1`, image);
const newStore = (options?) => cleanup.add(new CatalogStore({ dataDir, registry: client, ...options }));
const source = (host = proxy.host) => ({ reference: parseReference(`${host}/catalog:v1`) });
const ensure = (digest, signal = never) => store.ensure(source(), digest, signal);
const textOf = ({ folder }) => readFileSync(join(folder, 'all.json'), 'utf8');
const unpack = async (image) => textOf(await ensure(await push(image)));
const onDisk = () => readdirSync(join(dataDir, 'catalogs'));
const padded = (name, kib) => `---\nname: ${name}\npad: ${'x'.repeat(kib * 1024)}\n`;

describe('unpacking', () => {
  test('a label with a nested path works, through a link and under whiteouts above it', async () => {
    const layers = [
      { 'srv/deep/fbc/old.yaml': 'name: old', 'bin/opm': '\0', data: { symlink: 'srv/deep' } },
      { '.wh.srv': '', 'srv/deep/fbc/b.yml': 'name: b', 'srv/deep/fbc/a/c.json': '{"name": "c"}' },
    ];
    expect(await unpack({ layers, labels: { [CONFIGS_LABEL]: 'data/fbc/' } })).toBe('{"name":"c"}\n{"name":"b"}\n');
  });

  test('lines keep their order across files and threads', async () => {
    store = newStore({ threads: 3 });
    const names = Array.from({ length: 60 }, (_, n) => `n${100 + n}`);
    const file = (some) => some.map((name, n) => padded(name, n % 5 === 0 ? 700 : 1)).join('');
    const text = await unpack(catalogImage({ b: file(names.slice(30)), a: file(names.slice(0, 30)) }));
    expect(text.match(/n1\d\d/g)).toEqual(names);
  });

  test('a push between resolve and pull does not change what the digest holds', async () => {
    await push(named('a'));
    const digest = await client.resolve(source(), never);
    await push(named('b'));
    expect(textOf(await ensure(digest))).toBe('{"name":"a"}\n');
  });

  test('content on disk needs no registry, also after a restart; lost content is pulled again', async () => {
    const content = await ensure(a);
    proxy.takeLog();
    store = newStore();
    expect([await store.find(a), await ensure(a), proxy.takeLog()]).toEqual([content, content, []]);

    for (const lost of [join(content.folder, 'all.json.gz'), dataDir]) {
      rmSync(lost, { recursive: true });
      expect(await store.find(a)).toBeUndefined();
      expect([await ensure(a), proxy.takeLog()]).toEqual([content, ONE_PULL]);
    }
  });

  test('NODE_EXTRA_CA_CERTS is honoured', async () => {
    const tls = selfSignedCertificate();
    const { host } = cleanup.add(await new RegistryProxy(registry.host).listen(tls));
    const env = { ...process.env, NODE_EXTRA_CA_CERTS: join(dataDir, 'ca.pem') };
    writeFileSync(env.NODE_EXTRA_CA_CERTS, tls.cert);
    await promisify(execFile)(process.execPath, [UNPACK_PROCESS, dataDir, `${host}/catalog@${a}`], { env });
    expect(textOf(await store.find(a))).toBe('{"name":"a"}\n');
  });

  test('text that is not a digest names nothing', async () => {
    expect(await store.find('../..')).toBeUndefined();
    await expect(ensure('../..')).rejects.toThrow('"../.." is not a digest');
  });
});

describe('a refusal', () => {
  const two = catalogImage({ a: 'name: a\n---\nname: b', b: `name: c\nlist: [[${'1,'.repeat(50)}]]` });
  const aliases = catalogImage({ a: `a: &a ${'x'.repeat(1000)}\nb: [${'*a,'.repeat(50)}]` });

  test.each([
    ['no label', { layers: [{ a: '' }] }, {}, 'PullError', `the image has no label ${CONFIGS_LABEL}`],
    ['no directory', { ...two, labels: { [CONFIGS_LABEL]: '/none' } }, {}, 'PullError', 'no directory /none'],
    ['a broken file', catalogImage({ 'p/c': '{}\n{,}' }), {}, 'ContentError', '/configs/p/c, line 2: invalid JSON'],
    ['a huge number', catalogImage({ c: '{"a": 1e999}' }), {}, 'ContentError', 'line 1: a number is too large'],
    ['too many bytes', two, { unpackedBytes: 1000 }, 'ContentError', 'STEWARD_IMAGE_MAX_BYTES'],
    ['too much output', aliases, { unpackedBytes: 20_000 }, 'ContentError', 'the catalog: more than 20000'],
    ['too many documents', two, { documents: 2 }, 'ContentError', 'STEWARD_IMAGE_MAX_DOCUMENTS'],
    ['too deep', two, { depth: 2 }, 'ContentError', '/configs/b, line 2: more than 2 levels'],
  ])('for %s lasts, costs one pull, and leaves only the last good content', async (_, image, limits, name, text) => {
    const good = await ensure(a);
    store = newStore({ limits });
    const digest = await push(image);
    const expected = { name, lasting: true, message: expect.stringContaining(text) };

    expect(await failureOf(ensure(digest))).toMatchObject(expected);
    proxy.takeLog();
    expect(await failureOf(ensure(digest))).toMatchObject(expected);
    expect([proxy.takeLog(), onDisk()]).toEqual([[], [basename(good.folder)]]);
  });

  test('names the first broken file, though a later one fails sooner', async () => {
    const slow = `list:\n${'- item\n'.repeat(100_000)}name: 1\n`;
    const image = catalogImage({ a: slow, b: `${padded('b', 600)}[`, c: `{"a":${'['.repeat(300)}` });
    await expect(unpack(image)).rejects.toThrow('/configs/a, line 1: "name" must be a string');
  });

  test('for a document that exhausts a thread’s memory spares the process and the next catalog', async () => {
    store = newStore({ limits: { documentBytes: 16_000_000, documentValues: 100 } });
    const dense = catalogImage({ dense: `a: "${'\\n'.repeat(7_000_000)}"` });
    await expect(unpack(dense)).rejects.toThrow(/^\/configs\/dense, line 1: .*STEWARD_IMAGE_MAX_DOCUMENT_BYTES/);
    expect(textOf(await ensure(a))).toBe('{"name":"a"}\n');
  });

  test.each([
    ['layers', { a: padded('a', 2000) }],
    ['catalog', { a: `a: &a ${'x'.repeat(10_000)}\nb: [${'*a,'.repeat(300)}]` }],
  ])('by a disk with no room for the %s may pass, and leaves no debris', async (_, files) => {
    const good = await ensure(a);
    const digest = await push(catalogImage(files));
    const command = ['-c', 'ulimit -f 500 && exec "$@"', 'sh', process.execPath, UNPACK_PROCESS];
    const { stdout } = await promisify(execFile)('sh', [...command, dataDir, `${registry.host}/catalog@${digest}`]);

    const message = 'cannot use the data folder: EFBIG: file too large';
    expect(JSON.parse(stdout)).toEqual({ name: 'StoreError', lasting: false, message });
    expect(onDisk()).toEqual([basename(good.folder)]);
  });
});

describe('callers at the same time', () => {
  test('share one pull, which goes on when one of them leaves', async () => {
    const stalled = proxy.inject(STALLED_LAYER);
    const stop = new AbortController();
    const [leaver, stayer] = [failureOf(ensure(a, stop.signal)), ensure(a)];
    const resume = await stalled;
    stop.abort('deleted');
    expect(await leaver).toBe('deleted');
    resume();
    expect([textOf(await stayer), proxy.takeLog()]).toEqual(['{"name":"a"}\n', ONE_PULL]);
  });

  test('an abort ends a stalled pull and leaves nothing, and the next caller starts again', async () => {
    const stalled = proxy.inject(STALLED_LAYER);
    const stop = new AbortController();
    const failure = failureOf(ensure(a, stop.signal));
    await stalled;
    stop.abort('deleted');
    expect([await failure, onDisk()]).toEqual(['deleted', []]);
    expect(textOf(await ensure(a))).toBe('{"name":"a"}\n');
  });

  test('an abort while files are parsed leaves nothing', async () => {
    const digest = await push(catalogImage({ a: `---\nlist:\n${'- item\n'.repeat(100_000)}`.repeat(20) }));
    await ensure(a);
    const stop = new AbortController();
    const failure = failureOf(ensure(digest, stop.signal));
    const writing = (name) => name.startsWith('tmp-') && existsSync(join(dataDir, 'catalogs', name, 'all.json'));
    while (!onDisk().some(writing)) await new Promise(setImmediate);
    stop.abort('deleted');
    expect([await failure, onDisk().length]).toEqual(['deleted', 1]);
  });

  test('one stalled pull holds up no other catalog', async () => {
    const stalled = proxy.inject(STALLED_LAYER);
    const slow = ensure(a);
    const resume = await stalled;
    expect(textOf(await ensure(b))).toBe('{"name":"b"}\n');
    resume();
    await slow;
  });

  test('one whose own registry is healthy does not wait for a slow one, and its content serves both', async () => {
    const trickling = proxy.inject({ ...STALLED_LAYER, effect: 'trickle' });
    const slow = ensure(a);
    await trickling;
    const content = await store.ensure(source(registry.host), a, never);
    expect([textOf(content), await slow]).toEqual(['{"name":"a"}\n', content]);
    expect([proxy.takeLog(), onDisk()]).toEqual([ONE_PULL, [basename(content.folder)]]);
  });

  test('pulls from several registries that end together leave one whole copy', async () => {
    const proxies = await Promise.all([1, 2, 3, 4].map(() => new RegistryProxy(registry.host).listen()));
    const stalls = proxies.map((one) => cleanup.add(one).inject(STALLED_LAYER));
    const texts = proxies.map(({ host }) => store.ensure(source(host), a, never).then(textOf));
    for (const resume of await Promise.all(stalls)) resume();
    expect([new Set(await Promise.all(texts)), onDisk().length]).toEqual([new Set(['{"name":"a"}\n']), 1]);
  });

  test('one whose own registry works does not inherit another’s failure', async () => {
    proxy.auth = { scheme: 'basic', password: 'me:secret' };
    const [refused, allowed] = [failureOf(ensure(a)), store.ensure(source(registry.host), a, never)];
    expect([(await refused).name, textOf(await allowed)]).toEqual(['PullError', '{"name":"a"}\n']);
  });
});

describe('collection', () => {
  test('spares new content until a keep-set has named it, or the grace is over', async () => {
    await Promise.all([ensure(a), ensure(b)]);
    await store.collect(new Set([a]));
    expect(onDisk()).toHaveLength(2);
    await store.collect(new Set());
    expect([await store.find(a), await store.find(b)]).toEqual([undefined, expect.objectContaining({ digest: b })]);

    store = newStore({ grace: 0 });
    const kept = await ensure(a);
    await store.collect(new Set([a]));
    expect(onDisk()).toEqual([basename(kept.folder)]);
  });

  test('spares an unpack under way', async () => {
    store = newStore({ grace: 0 });
    const stalled = proxy.inject(STALLED_LAYER);
    const pulling = ensure(a);
    const resume = await stalled;
    await store.collect(new Set());
    resume();
    expect(textOf(await pulling)).toBe('{"name":"a"}\n');
    await store.collect(new Set());
    expect(onDisk()).toEqual([]);
  });

  test('what a crash leaves never counts as content, and goes with other formats; neighbours stay', async () => {
    const stalled = proxy.inject(STALLED_LAYER);
    const child = spawn(process.execPath, [UNPACK_PROCESS, dataDir, `${proxy.host}/catalog@${a}`]);
    await stalled;
    child.kill('SIGKILL');
    await once(child, 'exit');
    mkdirSync(join(dataDir, 'catalogs', `v0-${a.replace(':', '-')}`));
    for (const neighbour of ['neighbour', 'catalogs/mine.yaml']) writeFileSync(join(dataDir, neighbour), '');

    expect([await store.find(a), onDisk().length]).toEqual([undefined, 3]);
    await store.collect(new Set([a]));
    expect([onDisk(), readdirSync(dataDir).sort()]).toEqual([['mine.yaml'], ['catalogs', 'neighbour']]);
  });
});
