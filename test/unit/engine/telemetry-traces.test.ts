import { once } from 'node:events';
import http2 from 'node:http2';
import { text } from 'node:stream/consumers';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { readTraceSettings } from '../../../workers/config/tracing.ts';
import { startTracing } from '../../../workers/telemetry/tracing.ts';
import { Collector } from '../../support/collector.ts';
import { eventually } from '../../support/eventually.ts';

const ENDPOINT = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:4318' };
const read = (variables) => readTraceSettings(readEnvironment(variables));

test.each([
  [{}, false],
  [{ OTEL_SERVICE_NAME: 'steward', OTEL_EXPORTER_OTLP_ENDPOINT: '' }, false],
  [ENDPOINT, true],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'http://127.0.0.1:4318/v1/traces' }, true],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: '127.0.0.1:4317', OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, true],
  [{ OTEL_TRACES_EXPORTER: 'otlp' }, true],
  [{ ...ENDPOINT, OTEL_TRACES_EXPORTER: 'none' }, false],
  [{ ...ENDPOINT, OTEL_SDK_DISABLED: 'TRUE' }, false],
  [{ ...ENDPOINT, OTEL_SDK_DISABLED: 'false' }, true],
])('with %j, whether there are traces is %s', (variables, expected) => {
  expect(read(variables) !== undefined).toBe(expected);
});

test.each([
  ['OTEL_EXPORTER_OTLP_ENDPOINT', '127.0.0.1:4318'],
  ['OTEL_EXPORTER_OTLP_TRACES_PROTOCOL', 'http'],
  ['OTEL_TRACES_EXPORTER', 'zipkin'],
  ['OTEL_TRACES_SAMPLER', 'sometimes'],
  ['OTEL_TRACES_SAMPLER_ARG', '10%'],
  ['OTEL_TRACES_SAMPLER_ARG', '2'],
  ['OTEL_BSP_SCHEDULE_DELAY', '5s'],
])('%s=%s is refused by name', (name, value) => {
  expect(() => read({ ...ENDPOINT, OTEL_TRACES_SAMPLER: 'traceidratio', [name]: value })).toThrow(`${name}: expected`);
});

describe('an export', () => {
  const original = process.env;
  const workflow = { workflowType: 'widget', workflowId: 'widget/shop/web', runId: 'run' };
  const report = (traceparent) => ({
    causes: ['changed'],
    outcome: 'converged',
    phase: 'Converged',
    start: 1000,
    end: 2000,
    steps: [{ type: 'cluster.get', label: 'get Widget shop/web', start: 1000, end: 1500 }],
    trace: { traceparent },
  });
  let collector, logged;

  beforeEach(async () => ([collector, logged] = [await new Collector().listen(), []]));
  afterEach(async () => {
    process.env = original;
    await collector.close();
  });

  function start(variables) {
    process.env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      ...variables,
    };
    const log = (line) => logged.push(line);
    return startTracing('steward', read(process.env), { info: log, warn: log });
  }

  async function send(variables, traceparent) {
    const tracing = await start(variables);
    tracing.record(workflow, report(traceparent));
    await tracing.close();
  }

  test('is protobuf over HTTP by default, with the headers given', async () => {
    await send({ OTEL_EXPORTER_OTLP_PROTOCOL: '', OTEL_EXPORTER_OTLP_HEADERS: 'authorization=Bearer%20t' });
    const [{ url, headers, body }] = collector.calls;
    expect(url.pathname).toBe('/v1/traces');
    expect(headers).toMatchObject({ 'content-type': 'application/x-protobuf', authorization: 'Bearer t' });
    expect(body).toContain('pass widget');
    expect(logged).toEqual([]);
  });

  test('goes over gRPC if the variable for traces says so', async () => {
    const calls = [];
    const server = http2.createServer((request, response) => {
      void text(request).then((body) => {
        calls.push({ path: request.url, tenant: request.headers.tenant, body });
        response.addTrailers({ 'grpc-status': '0' });
        response.writeHead(200, { 'content-type': 'application/grpc' }).end(Buffer.alloc(5));
      });
    });
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    const tracing = await start({
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `http://127.0.0.1:${server.address().port}`,
      OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'grpc',
      OTEL_EXPORTER_OTLP_HEADERS: 'tenant=shop',
      OTEL_BSP_SCHEDULE_DELAY: '1',
    });
    tracing.record(workflow, report());
    const path = '/opentelemetry.proto.collector.trace.v1.TraceService/Export';
    await eventually(() =>
      expect(calls).toEqual([{ path, tenant: 'shop', body: expect.stringContaining('pass widget') }]),
    );
    await tracing.close();
    server.close();
    expect(logged).toEqual([]);
  });

  test('has the service name and resource attributes of the environment', async () => {
    await send({ OTEL_SERVICE_NAME: 'canary', OTEL_RESOURCE_ATTRIBUTES: 'k8s.cluster.name=prod' });
    expect(collector.passes(workflow.workflowId)).toMatchObject([
      { start: 1000, end: 2000, attributes: { 'service.name': 'canary', 'k8s.cluster.name': 'prod' } },
    ]);
  });

  test.each([
    ['', '', 'no', 2],
    ['', '', 'an unsampled', 0],
    ['always_on', '', 'an unsampled', 2],
    ['always_off', '', 'a sampled', 0],
    ['parentbased_always_off', '', 'a sampled', 2],
    ['parentbased_always_off', '', 'no', 0],
    ['traceidratio', '0', 'a sampled', 0],
    ['traceidratio', '', 'no', 2],
    ['parentbased_traceidratio', '0', 'a sampled', 2],
  ])('by the sampler %j with the argument %j and %s parent has %d spans', async (sampler, argument, parent, spans) => {
    const flags = { 'a sampled': '01', 'an unsampled': '00' }[parent];
    const traceparent = flags && `00-${'f'.repeat(8)}${'0'.repeat(24)}-${'2'.repeat(16)}-${flags}`;
    await send({ OTEL_TRACES_SAMPLER: sampler, OTEL_TRACES_SAMPLER_ARG: argument }, traceparent);
    expect(collector.spans).toHaveLength(spans);
  });

  test('that is refused is logged once, and so is the recovery', async () => {
    collector.inject({ match: () => true, reply: { status: 401 }, times: 2 });
    const tracing = await start({ OTEL_BSP_SCHEDULE_DELAY: '1' });
    for (const calls of [1, 2, 3]) {
      tracing.record(workflow, report());
      await eventually(() => expect(collector.calls).toHaveLength(calls));
    }
    await tracing.close();
    expect(logged).toEqual([expect.stringMatching(/^export of traces: Unauthorized/), 'export of traces: recovered']);
  });

  test('to a collector that is down is given up at the drain', async () => {
    await collector.close();
    await send({ OTEL_EXPORTER_OTLP_TIMEOUT: '100' });
    expect(logged).toEqual([expect.stringContaining('ECONNREFUSED'), 'the collector did not take the last traces']);
  });
});
