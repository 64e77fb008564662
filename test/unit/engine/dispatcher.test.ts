import { addAbortSignal, PassThrough } from 'node:stream';
import { jest } from '@jest/globals';
import { Reflector } from '../../../workers/dispatcher/reflector.ts';
import { forEachInParallel, resync } from '../../../workers/dispatcher/resync.ts';
import { ResyncLoop } from '../../../workers/dispatcher/resync-loop.ts';
import { SignalQueue } from '../../../workers/dispatcher/signal-queue.ts';
import { Check } from '../../../workers/telemetry/health.ts';
import { createLogger } from '../../../workers/telemetry/log.ts';
import { Palette } from '../../fixtures/widgets/controller.ts';
import { eventually } from '../../support/eventually.ts';

describe('the signal queue', () => {
  beforeEach(() => jest.useFakeTimers());
  afterEach(() => jest.useRealTimers());

  function open() {
    const sent = [];
    const send = (pending) => new Promise((resolve, reject) => sent.push({ ...pending, resolve, reject }));
    const stop = new AbortController();
    const queue = new SignalQueue(send, stop.signal);
    return { sent, stop, post: (workflowId, cause, extra) => queue.add({ workflowId, causes: [cause], ...extra }) };
  }

  test('has one signal in flight for a workflow, and after a gap sends the rest as one', async () => {
    const { sent, post } = open();
    for (const step of ['1', '2', '3']) post('a', `edit ${step}`, { resourceVersion: step });
    await jest.advanceTimersByTimeAsync(1000);
    sent[0].resolve();
    await jest.advanceTimersByTimeAsync(40);
    expect(sent).toHaveLength(1);
    await jest.advanceTimersByTimeAsync(10);
    expect(sent).toMatchObject([{ causes: ['edit 1'] }, { causes: ['edit 2', 'edit 3'], resourceVersion: '3' }]);
  });

  test('sends a failed signal again, with what has come since, and holds up no other', async () => {
    const { sent, post } = open();
    post('a', 'first');
    post('a', 'second');
    sent[0].reject(new Error('unavailable'));
    post('b', 'other');
    await jest.advanceTimersByTimeAsync(100);
    expect(sent.map(({ causes }) => causes)).toEqual([['first'], ['other'], ['first', 'second']]);
  });

  test('delays a self-caused change for a second, and drops it for a change that follows', async () => {
    const { sent, post } = open();
    for (const id of ['a', 'b', 'b']) post(id, 'child created', { selfCaused: true });
    post('a', 'edited');
    sent[0].resolve();
    await jest.advanceTimersByTimeAsync(999);
    expect(sent).toMatchObject([{ workflowId: 'a', causes: ['edited'] }]);
    await jest.advanceTimersByTimeAsync(1);
    expect(sent.slice(1)).toMatchObject([{ workflowId: 'b', causes: ['child created'], selfCaused: true }]);
  });

  test('a change that is sent together with a self-caused one is not self-caused', async () => {
    const { sent, post } = open();
    post('a', 'first');
    post('a', 'edited');
    post('a', 'child created', { selfCaused: true });
    await jest.advanceTimersByTimeAsync(1000);
    sent[0].resolve();
    await jest.advanceTimersByTimeAsync(50);
    expect([sent[1].causes, sent[1].selfCaused]).toEqual([['edited', 'child created'], undefined]);
  });

  test('says so if a child came and went before it was signalled, since the revision then looks handled', async () => {
    const { sent, post } = open();
    post('a', 'child created', { selfCaused: true, created: true });
    post('a', 'child deleted', { deleted: true });
    post('b', 'child deleted', { deleted: true });
    expect(sent.map(({ transient }) => transient)).toEqual([true, undefined]);
  });

  test("puts a live change ahead of a resync's backlog", async () => {
    const { sent, post } = open();
    for (let i = 0; i < 100; i++) post(`old-${i}`, 'behind', { background: true });
    post('old-99', 'edited');
    const inFlight = sent.length;
    sent[0].resolve();
    await jest.advanceTimersByTimeAsync(0);
    expect(sent.slice(inFlight)).toMatchObject([{ workflowId: 'old-99', causes: ['behind', 'edited'] }]);
  });

  test('sends nothing once it is stopped, and accepts a change to a workflow that it had queued', async () => {
    const { sent, stop, post } = open();
    stop.abort();
    post('a', 'behind', { background: true });
    await jest.advanceTimersByTimeAsync(0);
    post('a', 'edited');
    await jest.advanceTimersByTimeAsync(1000);
    expect(sent).toEqual([]);
  });
});

test('a reflector backs off from a server that accepts each watch and then reports an error in it', async () => {
  const stop = new AbortController();
  const listedAt = [];
  const api = {
    async *pages() {
      if (listedAt.push(Date.now()) === 4) stop.abort();
      yield { items: [], metadata: { resourceVersion: '1' } };
    },
    watch: async () => [{ type: 'ERROR', object: { code: 500, message: 'etcd is unwell' } }],
  };
  const log = createLogger('silent');
  const context = {
    api,
    log,
    check: new Check('watch', log),
    signal: stop.signal,
    relistInterval: 60_000,
    onListed() {},
  };
  await new Reflector({ kind: Palette, store: new Map() }, context).run();
  expect(listedAt[3] - listedAt[2]).toBeGreaterThan(750);
});

test('a reflector lists again when a watch outlives its time', async () => {
  jest.useFakeTimers();
  const stop = new AbortController();
  let lists = 0;
  const api = {
    async *pages() {
      if (++lists === 2) stop.abort();
      yield { items: [], metadata: { resourceVersion: '1' } };
    },
    watch: async (_kind, _selection, { signal }) => addAbortSignal(signal, new PassThrough()),
  };
  const log = createLogger('silent');
  const context = { api, log, check: new Check('watch', log), signal: stop.signal, relistInterval: 3_600_000 };
  const running = new Reflector({ kind: Palette, store: new Map() }, { ...context, onListed() {} }).run();
  await jest.advanceTimersByTimeAsync(54_000);
  expect(lists).toBe(1);
  await jest.advanceTimersByTimeAsync(1000);
  jest.useRealTimers();
  await running;
  expect([lists, context.check.problem]).toEqual([2, undefined]);
});

test('parallel lookups go on after one failure, but give up in an outage without waiting for more', async () => {
  const items = Array.from({ length: 100 }, (_, index) => index);
  const done = [];
  const failFirst = async (item) => (item === 0 ? Promise.reject(new Error('one')) : done.push(item));
  await expect(forEachInParallel(items, failFirst)).rejects.toThrow('one');
  expect(done).toHaveLength(99);

  const failThenHang = (item) => (item < 8 ? Promise.reject(new Error(`lookup ${item}`)) : new Promise(() => {}));
  await expect(forEachInParallel(items, failThenHang)).rejects.toThrow('lookup 0');
});

describe('a resync', () => {
  /** Each side is a revision by name. `listed` is what Temporal's list claims, and `running` the truth. */
  async function signalled({ objects, listed, running = listed, unseen = [] }, round = 0) {
    const posted = [];
    const context = {
      controller: 'c',
      objects: { keys: () => Object.keys(objects), observe: (key) => ({ revision: objects[key] }), versionOf() {} },
      workflows: {
        list: async () => new Map(Object.entries(listed).map(([name, revision]) => [`c/${name}`, { revision }])),
        find: async (id) => running[id.slice(2)] && { revision: running[id.slice(2)] },
      },
      isManaged: async ({ name }) => unseen.includes(name),
      signals: { has: () => false, add: ({ workflowId }) => posted.push(workflowId.slice(2)) },
    };
    await resync(context, round);
    return posted.sort();
  }

  test('signals only those that are behind, missing or without an object', async () => {
    const objects = { same: 'A', behind: 'B', missing: 'A' };
    expect(await signalled({ objects, listed: { same: 'A', behind: 'A', orphan: 'A' } })).toEqual([
      'behind',
      'missing',
      'orphan',
    ]);
  });

  test('takes none for an orphan whose object the API server has, though the watch has not shown it', async () => {
    expect(await signalled({ objects: {}, listed: { fresh: 'A', orphan: 'A' }, unseen: ['fresh'] })).toEqual([
      'orphan',
    ]);
  });

  test('signals none for which the list only lags', async () => {
    const objects = { a: 'B', b: 'A' };
    expect(await signalled({ objects, listed: { a: 'A' }, running: objects })).toEqual([]);
  });

  test.each([
    ['forces a pass for an object that is older than its last pass left it', '9', ['c/a']],
    ['forces none if only the watch lags', '10', []],
  ])('%s', async (_, live, expected) => {
    const forced = [];
    const running = { revision: 'A', resourceVersion: '10' };
    const context = {
      controller: 'c',
      objects: { keys: () => ['a'], observe: () => ({ revision: 'A' }), versionOf: () => '9' },
      liveVersionOf: async () => live,
      workflows: {
        list: async () => new Map([['c/a', running]]),
        find: async () => running,
        force: async (id) => forced.push(id),
      },
      signals: { has: () => false },
    };
    await resync(context, 0);
    expect(forced).toEqual(expected);
  });

  test.each([
    ['has yet to start, and will read the object as it is', undefined, []],
    ['has started, and may have read an older one', 1, ['c/a']],
  ])('signals a workflow according to whether its first pass %s', async (_, taskAttempt, expected) => {
    const posted = [];
    const context = {
      controller: 'c',
      objects: { keys: () => ['a'], observe: () => ({ revision: 'A' }), versionOf() {} },
      workflows: { list: async () => new Map(), find: async () => ({ busy: true, taskAttempt }) },
      signals: { has: () => false, add: ({ workflowId }) => posted.push(workflowId) },
      watchdog: { watch() {} },
    };
    await resync(context, 0);
    expect(posted).toEqual(expected);
  });

  test('without the visibility store, finds a workflow that an old replica completed after the start', async () => {
    const [posted, stop] = [[], new AbortController()];
    const answers = [{ revision: 'A' }];
    const context = {
      controller: 'c',
      objects: { keys: () => ['a'], observe: () => ({ revision: 'A' }), versionOf() {} },
      workflows: { list: () => Promise.reject(new Error('the store is down')), find: async () => answers.shift() },
      signals: { has: () => false, add: ({ workflowId }) => posted.push(workflowId) },
    };
    const loop = new ResyncLoop({
      ...context,
      interval: 1000,
      watches: [],
      waitForTemporal: async () => !stop.signal.aborted,
      untilOutage: () => stop.signal,
      log: createLogger('silent'),
      signal: stop.signal,
    });
    const loops = Promise.all([loop.run(), loop.takeOverFrom({ present: true })]);
    await eventually(() => expect(posted).toContain('c/a')).finally(() => stop.abort());
    await loops;
  });

  test('paces its list, except after the start, an outage or an urgent trigger', async () => {
    const [paced, stop] = [[], new AbortController()];
    let outage = new AbortController();
    async function list({ pacer }) {
      const count = paced.push(pacer !== undefined);
      if (count === 2) loop.trigger({ isUrgent: false });
      if (count === 3) outage.abort();
      if (count === 5) {
        loop.trigger({ isUrgent: true });
        // The test would time out if these still paused.
        for (let page = 0; page < 1000; page++) await pacer.next();
      }
      if (count === 7) stop.abort();
      return new Map();
    }
    const loop = new ResyncLoop({
      objects: { keys: () => [] },
      workflows: { list },
      interval: 1,
      watches: [],
      waitForTemporal: async () => !stop.signal.aborted,
      untilOutage: () => (outage = new AbortController()).signal,
      onResynced() {},
      log: createLogger('silent'),
      signal: stop.signal,
    });
    await loop.run();
    expect(paced).toEqual([false, true, true, false, true, false, true]);
  });

  test('at the start, signals the newest of many objects before the list has come', async () => {
    const keys = Array.from({ length: 600 }, (_, index) => `${index}`);
    const posted = [];
    const context = {
      controller: 'c',
      objects: { keys: () => keys, observe: () => ({ revision: 'A' }), versionOf: (key) => key },
      workflows: {
        list: () => Promise.reject(new Error('slow')),
        find: async (id) => ({ revision: id === 'c/599' ? 'old' : 'A' }),
      },
      signals: { has: () => false, add: ({ workflowId }) => posted.push(workflowId) },
    };
    await expect(resync(context, 0)).rejects.toThrow('slow');
    expect(posted).toEqual(['c/599']);
  });

  test('finds, a sample at a time, every workflow that the list wrongly shows as running', async () => {
    const objects = Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`o${index}`, 'A']));
    const rounds = await Promise.all(
      [0, 1, 2].map((round) => signalled({ objects, listed: objects, running: {} }, round)),
    );
    expect(rounds.flat().sort()).toEqual(Object.keys(objects).sort());
    expect(rounds[0].length).toBeLessThanOrEqual(20);
  });
});
