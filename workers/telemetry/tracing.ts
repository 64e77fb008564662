/** Exports each finished pass as a trace, built from its report. Import this module only if tracing is enabled. */
import { defaultTextMapGetter, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace, type Tracer } from '@opentelemetry/api';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import {
  BatchSpanProcessor,
  ParentBasedSampler,
  TraceIdRatioBasedSampler,
  TracerProvider,
  type SpanExporter,
} from '@opentelemetry/sdk-trace';
import type { WorkflowInfo } from '@temporalio/workflow';
import { within } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import type { PassReport } from '../../workflows/lifecycle/telemetry.ts';
import type { TraceSettings } from '../config/tracing.ts';
import { Check } from './health.ts';
import type { Logger } from './log.ts';

export type Tracing = Awaited<ReturnType<typeof startTracing>>;
type Workflow = Pick<WorkflowInfo, 'workflowType' | 'workflowId' | 'runId'>;

const FLUSH_TIMEOUT = SECOND;

const EXPORTERS = {
  'http/protobuf': () => import('@opentelemetry/exporter-trace-otlp-proto'),
  'http/json': () => import('@opentelemetry/exporter-trace-otlp-http'),
  grpc: () => import('@opentelemetry/exporter-trace-otlp-grpc'),
};

const propagator = new W3CTraceContextPropagator();

/** @param service The service name to use if the environment sets none. */
export async function startTracing(service: string, settings: TraceSettings, log: Logger) {
  const { OTLPTraceExporter } = await EXPORTERS[settings.protocol]();
  const exporter = withFailureLog(new OTLPTraceExporter(), new Check('export of traces', log));
  const root = new TraceIdRatioBasedSampler(settings.ratio);
  const provider = new TracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ 'service.name': service }))
      .merge(detectResources({ detectors: [envDetector] })),
    sampler: settings.followsParent ? new ParentBasedSampler({ root }) : root,
    spanProcessors: [new BatchSpanProcessor({ exporter, ...settings.batches })],
  });
  const tracer = provider.getTracer('kube-steward');

  return {
    /** Only queues the spans. A full queue drops them. */
    record: (workflow: Workflow, report: PassReport) => record(tracer, workflow, report),
    /** Sends the queued spans, waiting at most one second for the collector. */
    async close() {
      const flushed = await within(FLUSH_TIMEOUT, provider.shutdown()).catch(() => false);
      if (!flushed) log.warn('the collector did not take the last traces');
    },
  };
}

/** Logs failed exports, which the OpenTelemetry SDK does not report. */
function withFailureLog(exporter: SpanExporter, check: Check): SpanExporter {
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.error) check.fail(messageOf(result.error));
        else check.pass();
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}

function record(tracer: Tracer, { workflowType, workflowId, runId }: Workflow, report: PassReport): void {
  const parent = propagator.extract(ROOT_CONTEXT, report.trace, defaultTextMapGetter);
  const attributes = {
    'steward.controller': workflowType,
    'steward.resource': workflowId,
    'steward.run_id': runId,
    'steward.causes': report.causes,
    'steward.outcome': report.outcome,
    'steward.phase': report.phase,
    'steward.reason': report.reason,
    'steward.message': report.message,
  };
  const pass = tracer.startSpan(`pass ${workflowType}`, { startTime: new Date(report.start), attributes }, parent);
  const inPass = trace.setSpan(parent, pass);

  for (const { type, label, start, end, error } of report.steps) {
    const kind = type === 'sleep' ? SpanKind.INTERNAL : SpanKind.CLIENT;
    const options = { kind, startTime: new Date(start), attributes: { 'steward.step': label } };
    const step = tracer.startSpan(type, options, inPass);
    if (error !== undefined) step.setStatus({ code: SpanStatusCode.ERROR, message: error });
    step.end(new Date(end));
  }
  if (report.outcome === 'failed') pass.setStatus({ code: SpanStatusCode.ERROR, message: report.message });
  pass.end(new Date(report.end));
}
