import { Collector } from '../../support/collector.ts';
import { eventually } from '../../support/eventually.ts';
import { useWidgets } from '../../support/widgets.ts';

const { world, vendor, startWidgets, createWidget } = useWidgets();
const collector = new Collector();
const [TRACE, PARENT] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];
const ERROR = 2;
let steward, painted, unpainted, unlucky;

const start = (env) =>
  startWidgets({
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json', ...env },
  });

beforeAll(async () => {
  await collector.listen();
  steward = await start({ OTEL_BSP_SCHEDULE_DELAY: '100' });
  // A comparison that meets a pass in flight asks for another, which would spoil the counts.
  await eventually(async () => expect(await steward.metric('steward_comparisons_total')).toBe(1));
  vendor.strike('zebra-unlucky', { reply: { status: 500 }, times: 1 });
  const annotations = { traceparent: `00-${TRACE}-${PARENT}-01`, tracestate: 'shop=1' };
  painted = await createWidget('zebra-painted', { colour: 'red', sleep: 200 }, { annotations });
  unpainted = await createWidget('zebra-unpainted', { outcome: 'blocked' }, { annotations: { traceparent: 'junk' } });
  unlucky = await createWidget('zebra-unlucky', { colour: 'red' });
  await Promise.all([painted.settles('Converged'), unpainted.settles('Blocked'), unlucky.settles('Converged')]);
});
afterAll(() => collector.close());

const passes = (outcome) => steward.metric('steward_passes_total', `controller="widget",outcome="${outcome}"`);
const orders = (result) => steward.metric('steward_calls_total', `system="vendor",step="order",result="${result}"`);
const resources = (phase) => steward.metric('steward_resources', `controller="widget",phase="${phase}"`);
const reachable = (server) => steward.metric('steward_reachable', server);
const scrape = async () => (await steward.fetch('/metrics')).text;
const traced = (widget, count) =>
  eventually(() => {
    expect(collector.passes(widget.id)).toHaveLength(count);
    return collector.passes(widget.id);
  }, 10_000);

test('passes are counted and timed by outcome', async () => {
  expect(await Promise.all(['converged', 'blocked', 'failed'].map(passes))).toEqual([2, 1, 1]);
  expect(await scrape()).toContain('steward_passes_total{controller="widget",outcome="waiting"} 0');
  expect(await steward.metric('steward_pass_duration_seconds_count')).toBe(4);
  expect(await steward.metric('steward_pass_duration_seconds_sum', 'converged')).toBeGreaterThanOrEqual(0.2);
});

test('the time from a change to converged spans the retries between them', async () => {
  const [failed, retried] = await traced(unlucky, 2);
  expect(await steward.metric('steward_convergence_seconds_count')).toBe(2);
  expect(await steward.metric('steward_convergence_seconds_sum')).toBeGreaterThan((retried.end - failed.start) / 1000);
});

test('outside calls are counted and timed by system and result', async () => {
  expect([await orders('ok'), await orders('failed')]).toEqual([2, 1]);
  expect(await steward.metric('steward_call_duration_seconds_count', 'system="vendor"')).toBe(3);
  expect(
    await steward.metric('steward_calls_total', 'system="cluster",step="open",result="ok"'),
  ).toBeGreaterThanOrEqual(4);
});

test('a pass continues the trace in the annotation, with a span for each step', async () => {
  const [pass] = await traced(painted, 1);
  expect(pass).toMatchObject({ name: 'pass widget', traceId: TRACE, parentSpanId: PARENT, traceState: 'shop=1' });
  expect(pass.attributes).toMatchObject({
    'service.name': 'widgets',
    'steward.outcome': 'converged',
    'steward.causes': (await painted.status()).recent[0].causes,
  });
  expect(pass.steps.map(({ name, attributes }) => `${name}: ${attributes['steward.step']}`)).toEqual([
    'cluster.open: get Widget default/zebra-painted',
    'cluster.patch: patch Widget default/zebra-painted',
    'sleep: mixing',
    'vendor.order: order zebra-painted',
    'cluster.patch: set the status of Widget default/zebra-painted',
  ]);
  const times = [pass.start, ...pass.steps.flatMap(({ start, end }) => [start, end]), pass.end];
  expect(times).toEqual(times.toSorted((a, b) => a - b));
  expect(pass.steps[2].end - pass.steps[2].start).toBeGreaterThanOrEqual(200);
});

test('without a valid annotation each pass is a trace of its own, and a failure is marked where it happened', async () => {
  const [[blocked], [failed, retried]] = [await traced(unpainted, 1), await traced(unlucky, 2)];
  expect(new Set([blocked, failed, retried].map(({ traceId }) => traceId)).size).toBe(3);
  expect(blocked.parentSpanId).toBeUndefined();
  expect(blocked.attributes).toMatchObject({ 'steward.phase': 'Blocked', 'steward.reason': 'NoPaint' });
  const status = { code: ERROR, message: 'the vendor answered 500' };
  expect(failed.status).toEqual(status);
  expect(failed.steps.filter((step) => step.status.code === ERROR)).toMatchObject([{ name: 'vendor.order', status }]);
  expect(retried.status.code).not.toBe(ERROR);
});

test("a watch's last contact moves with each event", async () => {
  const before = Date.now() / 1000;
  await painted.annotate({ note: 'of no interest to the controller' });
  const contact = () => steward.metric('steward_watch_last_contact_timestamp_seconds', 'kind="widgets.');
  await eventually(async () => expect(await contact()).toBeGreaterThanOrEqual(before), 10_000);
  expect(await contact()).toBeLessThanOrEqual(Date.now() / 1000);
});

test("the Temporal SDK's metrics are on the same endpoint, and no label holds a resource's name", async () => {
  await eventually(async () => {
    expect(await steward.metric('temporal_activity_execution_latency_seconds_count', 'vendor.order')).toBe(3);
    expect(await steward.metric('temporal_activity_execution_failed_total', 'vendor.order')).toBe(1);
    expect(await steward.metric('temporal_sticky_cache_size')).toBe(3);
    expect(await steward.metric('temporal_worker_task_slots_available', '"WorkflowWorker"')).toBeGreaterThan(0);
  }, 10_000);
  const text = await scrape();
  expect(text).not.toContain('zebra');
  const queues = new Set([...text.matchAll(/task_queue="(.*?)"/g)].map(([, queue]) => queue));
  expect(queues).toEqual(new Set(['widgets', 'widgets-vendor']));
});

describe('after a restart', () => {
  beforeAll(async () => {
    await steward.stop();
    steward = await start({ STEWARD_COMPARE_INTERVAL: '500ms', OTEL_BSP_SCHEDULE_DELAY: '600000' });
  });

  test('the replay counts nothing again', async () => {
    const { runId } = await painted.describe();
    expect(await painted.force()).toMatchObject({ passes: 2 });
    expect((await painted.describe()).runId).toBe(runId);
    expect(await steward.metric('steward_passes_total')).toBe(1);
    expect(await steward.metric('steward_convergence_seconds_count')).toBe(0);
    expect(await orders('ok')).toBe(1);
  });

  test('resources are counted by phase, and a phase that empties reads 0', async () => {
    await eventually(async () => expect([await resources('Converged'), await resources('Blocked')]).toEqual([2, 1]));
    await unpainted.patch({ spec: { outcome: null } });
    await eventually(async () => expect([await resources('Converged'), await resources('Blocked')]).toEqual([3, 0]));
    expect((await scrape()).match(/^steward_resources\{/gm)).toHaveLength(7);
  });

  test('the drain sends the traces that are queued, and the replay has added none', async () => {
    expect(collector.passes(painted.id)).toHaveLength(1);
    expect(await steward.stop()).toBe(0);
    expect(collector.passes(painted.id)).toHaveLength(2);
  });
});

describe('with a collector that never answers', () => {
  beforeAll(async () => {
    collector.inject({ match: () => true, hold: new Promise(() => {}), times: Infinity });
    const timeouts = { OTEL_EXPORTER_OTLP_TIMEOUT: '600000', OTEL_BSP_EXPORT_TIMEOUT: '600000' };
    steward = await start({ OTEL_BSP_SCHEDULE_DELAY: '1', ...timeouts });
  });

  test('passes go on, and the process is ready', async () => {
    await painted.force();
    await eventually(() => expect(collector.calls.at(-1).status).toBeUndefined());
    await painted.force();
    expect((await steward.fetch('/readyz')).status).toBe(200);
  });

  test('a server that is down reads as unreachable', async () => {
    expect([await reachable('temporal'), await reachable('kubernetes')]).toEqual([1, 1]);
    await world.stack.kubernetes.apiServer.stop(0);
    await eventually(async () => expect(await reachable('kubernetes')).toBe(0));
    expect(await reachable('temporal')).toBe(1);
  });

  test('the drain ends without it', async () => {
    expect(await steward.stop()).toBe(0);
    expect(steward.logs().at(-1).msg).toBe('the collector did not take the last traces');
  });
});
