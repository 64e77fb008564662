/** Orders of events that a real API server cannot be made to show on demand. */
import { PassThrough } from 'node:stream';
import { jest } from '@jest/globals';
import { PullError } from '../../../../activities/registry/errors.ts';
import { digestOf, SERVED } from '../../../../controllers/catalogd/catalog.ts';
import { FirstFill } from '../../../../controllers/catalogd/node/server/first-fill.ts';
import { Replica } from '../../../../controllers/catalogd/node/server/replica.ts';
import { v1 } from '../../../../controllers/catalogd/v1.ts';
import { v1alpha1 } from '../../../../controllers/catalogd/v1alpha1.ts';
import { HOUR, MINUTE } from '../../../../resources/duration.ts';
import { Reflector } from '../../../../workers/dispatcher/reflector.ts';
import { eventually } from '../../../support/eventually.ts';
import { never } from '../../../support/image-fixtures.ts';

const image = (digest) => `registry.example/catalog@${digest}`;
const spec = { source: { type: 'Image', image: { ref: 'registry.example/catalog:latest' } } };

function catalog(version, digest, { metadata, ...body } = {}) {
  const annotations = digest && { [SERVED]: image(digest) };
  return { metadata: { name: 'demo', resourceVersion: String(version), annotations, ...metadata }, spec, ...body };
}

let stop;
afterEach(async () => {
  await stop();
  jest.restoreAllMocks();
});

/** A replica that has listed `first`. From then on, what its reads and its watch say is up to the test. */
async function start(first, catalogApi = v1) {
  const running = new AbortController();
  const events = new PassThrough({ objectMode: true });
  const disk = new Set();
  const world = {
    disk,
    read: async () => first,
    unpack: async ({ ref }) => void disk.add(digestOf(ref)),
    force: jest.fn(async () => {}),
    warn: jest.fn(),
    kept: [],
    async watchSees(type, object) {
      events.write({ type, object });
      await new Promise(setImmediate);
    },
  };
  const api = {
    get: () => world.read(),
    watch: async () => events,
    async *pages() {
      yield { items: [first], metadata: first.metadata };
    },
  };
  const log = { child: () => log, info() {}, warn: world.warn };
  const replica = new Replica([catalogApi], {
    host: {
      log,
      kubernetes: () => api,
      force: world.force,
      watch: (source, options) =>
        new Reflector(source, { api, log, check: { pass() {}, fail() {} }, relistInterval: HOUR, ...options }).run(),
      configs: new Map([[catalogApi.controller, { settings: {} }]]),
    },
    store: {
      find: async (digest) => (disk.has(digest) ? { digest } : undefined),
      collect: async (keep) => (world.kept = [...keep]),
    },
    puller: { unpack: (source) => world.unpack(source) },
    servedCache: { read: () => [], write() {} },
  });
  const informed = Promise.withResolvers();
  const done = replica.run(running.signal, informed.resolve);
  stop = () => {
    running.abort();
    events.end();
    return done;
  };
  await Promise.race([informed.promise, done]);
  await new Promise(setImmediate);
  return Object.assign(world, { replica, log, lookup: () => replica.lookup(catalogApi.api, 'demo', never) });
}

const down = () => Promise.reject(new Error('down'));

test('a request gets the latest digest while the watch lags, and the watch cannot take it back', async () => {
  const world = await start(catalog(1, 'a'));
  world.read = async () => catalog(5, 'c');
  expect(await world.lookup()).toMatchObject({ digest: 'c' });

  world.read = down;
  for (const type of ['MODIFIED', 'DELETED']) {
    await world.watchSees(type, catalog(4, 'b'));
    expect([await world.lookup(), world.kept]).toMatchObject([{ digest: 'c' }, ['c']]);
  }
});

test('a slow read does not bring a deleted catalog back', async () => {
  const world = await start(catalog(1, 'a'));
  const read = Promise.withResolvers();
  world.read = () => read.promise;
  const answer = world.lookup();
  await world.watchSees('DELETED', catalog(2));
  read.resolve(catalog(1, 'a'));
  expect([await answer, world.kept]).toEqual([undefined, []]);
});

test('a request is served what the cluster says after a restore of etcd has set versions back', async () => {
  const world = await start(catalog(900, 'a'));
  world.read = async () => catalog(7, 'b');
  expect(await world.lookup()).toMatchObject({ digest: 'b' });
});

test('only the API server can say that a catalog serves nothing', async () => {
  const world = await start(catalog(1));
  expect(await world.lookup()).toBeUndefined();
  world.read = down;
  await expect(world.lookup()).rejects.toThrow('down');
});

describe('without the annotation', () => {
  const status = { resolvedSource: { type: 'Image', image: { ref: image('a') } } };
  const resolved = { ref: 'any', resolvedRef: image('a'), lastPollAttempt: '2026-01-05T09:30:00Z' };
  const alpha = { spec: undefined, status: { resolvedSource: { type: 'image', image: resolved } } };
  const metadata = { deletionTimestamp: '2026-01-05T09:30:00Z' };

  test.each([
    ['a v1 catalog serves what its status names', v1, { status }, ['a']],
    ['a v1alpha1 catalog serves what its status names', v1alpha1, alpha, ['a']],
    ['an unavailable catalog serves nothing', v1, { status, spec: { ...spec, availabilityMode: 'Unavailable' } }, []],
    ['a deleted catalog serves nothing', v1, { status, metadata }, []],
  ])('%s', async (_, catalogApi, fields, digests) => {
    const world = await start(catalog(1, undefined, fields), catalogApi);
    expect([(await world.lookup())?.digest, world.kept]).toEqual([digests[0], digests]);
  });
});

test('a return to earlier content gets a new date, though no request came in between', async () => {
  const world = await start(catalog(1, 'a'));
  const { since } = await world.lookup();
  await world.watchSees('MODIFIED', catalog(2, 'b'));
  jest.spyOn(Date, 'now').mockReturnValue(since + MINUTE);
  world.read = async () => catalog(3, 'a');
  expect(await world.lookup()).toEqual({ digest: 'a', since: since + MINUTE });
});

test('a digest that the registry has lost forces one pass, however often the fetch fails', async () => {
  const world = await start(catalog(1));
  world.unpack = () => Promise.reject(new PullError('gone', { notFound: true }));
  await world.watchSees('MODIFIED', catalog(2, 'a'));
  await eventually(() => expect(world.warn.mock.calls.length).toBeGreaterThan(1));
  expect(world.force).toHaveBeenCalledTimes(1);
});

test('a request that waits for content ends when the replica stops', async () => {
  const world = await start(catalog(1, 'a'));
  world.disk.clear();
  world.unpack = down;
  const answer = world.lookup().catch(({ message }) => message);
  await stop();
  expect(await answer).toBe('this replica is stopping');
});

describe('the first fill', () => {
  /** A replica whose one catalog cannot be fetched. */
  async function lacking(timeout, signal = never) {
    const world = await start(catalog(1));
    const { unpack } = world;
    world.unpack = (source) => (source.ref === image('a') ? new Promise(() => {}) : unpack(source));
    await world.watchSees('MODIFIED', catalog(2, 'a'));
    const fill = new FirstFill(world.replica, timeout, world.log);
    expect(fill.progress).toBe('listing the catalogs');
    const done = fill.wait(signal);
    await eventually(() => expect(fill.progress).toBe('fetching cluster-catalog-v1/demo'));
    return { world, done };
  }

  test.each([
    ['has never been unpacked', undefined],
    ['is on disk', 'a'],
  ])('does not wait for a catalog that %s', async (_, digest) => {
    const world = await start(catalog(1, digest));
    await new FirstFill(world.replica, 1, world.log).wait(never);
    expect(world.warn).not.toHaveBeenCalled();
  });

  test.each([
    ['is deleted', 'DELETED', catalog(3, 'a')],
    ['is no longer served', 'MODIFIED', catalog(3)],
    ['moves to content that can be fetched', 'MODIFIED', catalog(3, 'b')],
  ])('ends when the missing catalog %s', async (_, type, object) => {
    const { world, done } = await lacking(HOUR);
    await world.watchSees(type, object);
    await done;
    expect([await world.replica.missing(), world.warn.mock.calls]).toEqual([[], []]);
  });

  test('ends at its time limit, with a warning that names what is missing', async () => {
    const { world, done } = await lacking(50);
    await done;
    const message = 'stopped waiting for catalogs after 50ms, the limit set by STEWARD_CATALOG_FILL_TIMEOUT';
    expect(world.warn.mock.calls).toEqual([[{ catalogs: ['cluster-catalog-v1/demo'] }, message]]);
  });

  test('does not hold up a drain', async () => {
    const draining = new AbortController();
    const { world, done } = await lacking(HOUR, draining.signal);
    draining.abort();
    await done;
    expect(world.warn).not.toHaveBeenCalled();
  });
});
