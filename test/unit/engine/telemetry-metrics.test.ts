import { jest } from '@jest/globals';
import { MetricsBuffer } from '@temporalio/worker';
import { startCatalogServer } from '../../../controllers/catalogd/node/server/server.ts';
import { keepCounting } from '../../../workers/dispatcher/count-by-phase.ts';
import { ProgressMeter } from '../../../workers/dispatcher/progress.ts';
import { createLogger } from '../../../workers/telemetry/log.ts';
import { createMetrics } from '../../../workers/telemetry/metrics.ts';
import { temporalMetrics } from '../../../workers/telemetry/temporal-metrics.ts';
import { eventually } from '../../support/eventually.ts';

let metrics;
beforeEach(() => (metrics = createMetrics()));
afterEach(() => {
  jest.useRealTimers();
  jest.restoreAllMocks();
});

async function series(name) {
  return (await metrics.registry.getSingleMetricAsString(name)).split('\n').filter((line) => line.startsWith(name));
}

test('catalog requests are counted by API and status, whatever their path holds', async () => {
  const left = new AbortController();
  async function lookup(_api, name) {
    if (name === 'broken') throw new Error('the disk is gone');
    if (name !== 'slow') return undefined;
    left.abort();
    return new Promise(() => {});
  }
  const requests = metrics.counter('steward_catalog_requests_total', 'Requests.', 'api', 'status');
  const onServed = (request) => requests.inc(request);
  const server = await startCatalogServer({ catalogs: { lookup }, onError() {}, onServed });
  const get = (path, signal) => fetch(`http://127.0.0.1:${server.port}/${path}`, { signal });
  try {
    for (const path of ['a/all.json', 'b/all.json', 'a/api/v1/all', 'broken/api/v1/metas'])
      await get(`catalogs/${path}`);
    await get('favicon.ico');
    await get('catalogs/slow/all.json', left.signal).catch(() => {});
    await eventually(async () =>
      expect(await series('steward_catalog_requests_total')).toEqual([
        'steward_catalog_requests_total{api="v1alpha1",status="404"} 2',
        'steward_catalog_requests_total{api="v1",status="404"} 1',
        'steward_catalog_requests_total{api="v1",status="503"} 1',
        'steward_catalog_requests_total{api="none",status="404"} 1',
        'steward_catalog_requests_total{api="v1alpha1",status="499"} 1',
      ]),
    );
  } finally {
    await server.close();
  }
});

test('of watches that share a series, the one that has been silent longest shows', async () => {
  const name = 'steward_watch_last_contact_timestamp_seconds';
  const [first, second] = [1, 2].map(() => metrics.watchContact.add('c', 'k'));
  const clock = jest.spyOn(Date, 'now').mockReturnValue(5000);
  first();
  expect(await series(name)).toEqual([`${name}{controller="c",kind="k"} 0`]);
  clock.mockReturnValue(9000);
  second();
  expect(await series(name)).toEqual([`${name}{controller="c",kind="k"} 5`]);
});

test("the Temporal SDK's buffer is emptied though nobody scrapes, and unknown labels are dropped", async () => {
  jest.useFakeTimers();
  const metric = { name: 'temporal_request', kind: 'counter' };
  const updates = ['a', 'b'].map((id) => ({ metric, value: 1, attributes: { operation: 'Poll', workflow_id: id } }));
  jest.spyOn(MetricsBuffer.prototype, 'retrieveUpdates').mockImplementation(() => updates.splice(0).values());
  temporalMetrics(metrics.registry);
  jest.advanceTimersByTime(1000);
  expect(updates).toEqual([]);
  expect(await series('temporal_request_total')).toEqual(['temporal_request_total{operation="Poll"} 2']);
});

test('local activities of one step share a series, whatever their labels', async () => {
  jest.useFakeTimers();
  const metric = { name: 'temporal_local_activity_total', kind: 'counter' };
  const types = ['cluster.get • get Widget a', 'cluster.get • get Widget b • c'];
  const updates = types.map((type) => ({ metric, value: 1, attributes: { activity_type: type } }));
  jest.spyOn(MetricsBuffer.prototype, 'retrieveUpdates').mockImplementation(() => updates.splice(0).values());
  temporalMetrics(metrics.registry);
  jest.advanceTimersByTime(1000);
  expect(await series(metric.name)).toEqual([`${metric.name}{activity_type="cluster.get"} 2`]);
});

test('a converged controller is counted in two calls, and the count outlasts a rejected call but not an outage', async () => {
  const stop = new AbortController();
  const clock = jest.spyOn(Date, 'now').mockReturnValue(100_000);
  const seen = [];
  async function count(phases) {
    const call = seen.push(await series('steward_resources'));
    if (call <= 2) return phases.includes('Converged') ? 12 : 0;
    if (call === 4) clock.mockReturnValue(200_000);
    if (call === 5) stop.abort();
    throw new Error('namespace rate limit exceeded');
  }
  const context = { metrics, settings: { compareInterval: 1 }, reachable: {}, log: createLogger('silent') };
  await keepCounting({
    ...context,
    configs: new Map([['c', {}]]),
    workflowsOf: () => ({ count }),
    signal: stop.signal,
  });

  expect(seen.map(({ length }) => length)).toEqual([0, 0, 7, 7, 0]);
  expect(seen[3].filter((line) => !line.endsWith(' 0'))).toEqual([
    'steward_resources{controller="c",phase="Converged"} 12',
  ]);
});

describe('progress', () => {
  const at = (minute) => new Date(minute * 60_000).toISOString();
  const converged = { phase: 'Converged', revision: 'A', passes: 1 };
  const values = async (gauge) => (await gauge.get()).values.map(({ value }) => value);
  const log = { warn: jest.fn() };

  /** Each round is five minutes after the last, and has the workflows by key. Every object is at revision A. */
  function measure(rounds, options) {
    const objects = { observe: (key) => (key === 'deleted' ? undefined : { uid: key, revision: 'A' }) };
    const meter = new ProgressMeter({ controller: 'c', objects, interval: 120_000, metrics, log, ...options });
    log.warn.mockClear();
    for (const [index, workflows] of rounds.entries()) {
      meter.measure({ takenAt: Date.parse(at(10 + 5 * index)), workflows: new Map(Object.entries(workflows)) });
    }
  }

  test.each([
    ['has handled its revision', converged, 0, 0],
    ['waits for its next poll', { ...converged, nextPassAt: at(60) }, 0, 0],
    ['has not handled an edit', { ...converged, revision: 'old' }, 1, 300],
    ['is missing', undefined, 1, 300],
    ['has not begun its first pass', {}, 1, 300],
    ['is in a forced pass that does not end', { ...converged, phase: 'Reconciling' }, 1, 300],
    ['has not finished a poll that was due', { ...converged, nextPassAt: at(1) }, 1, 840],
  ])('a workflow that %s', async (_, workflow, behind, lag) => {
    measure([{ a: workflow }, { a: workflow, deleted: undefined }]);
    expect([await values(metrics.behind), await values(metrics.lag)]).toEqual([[behind], [lag]]);
    expect(log.warn.mock.lastCall?.[0]).toEqual(behind ? { resource: 'c/a', seconds: lag } : undefined);
  });

  test('a workflow that finishes passes builds up no lag, though its object changes faster', async () => {
    measure([1, 2, 3].map((passes) => ({ a: { ...converged, revision: 'old', passes } })));
    expect([await values(metrics.behind), await values(metrics.lag)]).toEqual([[1], [0]]);
  });

  test('the log names only the workflows that are furthest behind, and the lag ends when they catch up', async () => {
    const late = [7, 6, 5, 4, 3, 2, 1].map((minute) => [`w${minute}`, { ...converged, nextPassAt: at(minute) }]);
    measure([Object.fromEntries(late), { w1: converged }]);
    expect(log.warn.mock.calls.map(([{ resource }]) => resource)).toEqual(['c/w1', 'c/w2', 'c/w3', 'c/w4', 'c/w5']);
    expect([await values(metrics.behind), await values(metrics.lag)]).toEqual([[0], [0]]);
  });

  test.each([
    [false, ['{controller="c",phase="Waiting"} 540', '{controller="c",phase="Blocked"} 420']],
    [true, ['{controller="c",phase="Blocked"} 420']],
  ])('each phase has the longest time without converging (observeOnly: %s)', async (observeOnly, expected) => {
    const phases = ['Suspended', 'Waiting', 'Waiting', 'Blocked'];
    const workflows = phases.map((phase, minute) => [`w${minute}`, { ...converged, phase, since: at(minute) }]);
    measure([Object.fromEntries(workflows)], { observeOnly });
    const lines = (await series('steward_unconverged_seconds')).filter((line) => !line.endsWith(' 0'));
    expect(lines).toEqual(expected.map((rest) => `steward_unconverged_seconds${rest}`));
  });

  test('an expected wait and a held change do not count as time without converging, and hide no other wait', async () => {
    const waits = [{ reason: 'Soaking', expected: true }, { reason: 'AwaitingRollout' }, { reason: 'StaleRead' }];
    const workflows = waits.map((wait, minute) => [
      `w${minute}`,
      { ...converged, ...wait, phase: 'Waiting', since: at(minute) },
    ]);
    measure([Object.fromEntries(workflows)]);
    expect((await values(metrics.unconverged)).filter(Boolean)).toEqual([480]);
  });

  test.each([
    [1, 250_000],
    [20_000, 450_000],
  ])('measurements of %i workflows outlast one missed resync, and are then withdrawn', async (count, lifetime) => {
    jest.useFakeTimers();
    const all = async () => (await Promise.all([metrics.behind, metrics.lag, metrics.unconverged].map(values))).flat();
    measure([Array.from({ length: count })]);
    jest.advanceTimersByTime(lifetime);
    expect(await all()).toHaveLength(7);
    jest.advanceTimersByTime(60_000);
    expect(await all()).toEqual([]);
  });
});
