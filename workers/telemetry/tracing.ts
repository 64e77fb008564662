/** Exports each pass as a trace, built from its report once it is over. Import this only if traces are asked for. */
import { defaultTextMapGetter, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace, type Tracer } from '@opentelemetry/api';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import {
  BatchSpanProcessor,
  ParentBasedSampler,
  TraceIdRatioBasedSampler,
  TracerProvider,
} from '@opentelemetry/sdk-trace';
import type { SpanExporter } from '@opentelemetry/sdk-trace';
import type { WorkflowInfo } from '@temporalio/workflow';
import { within } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import type { PassReport } from '../../workflows/lifecycle/telemetry.ts';
import type { TraceSettings } from '../config/tracing.ts';
import { Check } from './health.ts';
import type { Logger } from './log.ts';

export interface Tracing {
  /** Only queues the spans. A full queue drops them. */
  record(workflow: Workflow, report: PassReport): void;
  /** Sends what is queued, unless the collector is slow to take it. */
  close(): Promise<void>;
}

type Workflow = Pick<WorkflowInfo, 'workflowType' | 'workflowId' | 'runId'>;

const FLUSH_TIMEOUT = SECOND;

const EXPORTERS = {
  'http/protobuf': () => import('@opentelemetry/exporter-trace-otlp-proto'),
  'http/json': () => import('@opentelemetry/exporter-trace-otlp-http'),
  grpc: () => import('@opentelemetry/exporter-trace-otlp-grpc'),
};

const propagator = new W3CTraceContextPropagator();

/** @param service The name of the service, unless the environment gives one. */
export async function startTracing(service: string, settings: TraceSettings, log: Logger): Promise<Tracing> {
  const { OTLPTraceExporter } = await EXPORTERS[settings.protocol]();
  const exporter = logged(new OTLPTraceExporter(), new Check('export of traces', log));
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
    record: (workflow, report) => record(tracer, workflow, report),
    async close() {
      const flushed = await within(FLUSH_TIMEOUT, provider.shutdown()).catch(() => false);
      if (!flushed) log.warn('the collector did not take the last traces');
    },
  };
}

/** The SDK says nothing of an export that fails. */
function logged(exporter: SpanExporter, check: Check): SpanExporter {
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
    const step = tracer.startSpan(
      type,
      { kind, startTime: new Date(start), attributes: { 'steward.step': label } },
      inPass,
    );
    if (error !== undefined) step.setStatus({ code: SpanStatusCode.ERROR, message: error });
    step.end(new Date(end));
  }
  if (report.outcome === 'failed') pass.setStatus({ code: SpanStatusCode.ERROR, message: report.message });
  pass.end(new Date(report.end));
}
