/** Copies the Temporal SDK's metrics into the process's registry, so that there is only one endpoint to scrape. */
import type { Metric, MetricTags } from '@temporalio/common';
import { MetricsBuffer } from '@temporalio/worker';
import { Counter, exponentialBuckets, Gauge, Histogram, type Registry } from 'prom-client';
import { SECOND } from '../../resources/duration.ts';
import { plainType } from '../../workflows/lifecycle/protocol.ts';
import { SECONDS_BUCKETS } from './metrics.ts';

/** The registry needs a metric's labels in advance. Other labels are dropped, so they cannot add unbounded values. */
const LABELS = [
  'namespace',
  'task_queue',
  'workflow_type',
  'activity_type',
  'worker_type',
  'poller_type',
  'operation',
  'status_code',
  'failure_reason',
];
const SIZE_BUCKETS = exponentialBuckets(1, 4, 12);

type Recorder = (labels: Record<string, string>, value: number) => void;

/** The buffer holds every single update, so a timer empties it even if nothing scrapes the metrics. */
export function temporalMetrics(registry: Registry): MetricsBuffer {
  const buffer = new MetricsBuffer({ maxBufferSize: 100_000, useSecondsForDurations: true });
  const recorders = new Map<string, Recorder>();

  setInterval(() => {
    for (const { metric, attributes, value } of buffer.retrieveUpdates()) {
      const record = recorders.get(metric.name) ?? register(metric, registry);
      recorders.set(metric.name, record);
      record(labelsOf(attributes), value);
    }
  }, SECOND).unref();
  return buffer;
}

function labelsOf(attributes: MetricTags): Record<string, string> {
  const known = LABELS.filter((label) => label in attributes);
  const labels = Object.fromEntries(known.map((label) => [label, String(attributes[label])]));
  // A local activity's type ends in its step's label, which names a resource.
  if (labels.activity_type) labels.activity_type = plainType(labels.activity_type);
  return labels;
}

function register({ name: given, description, kind, unit }: Metric, registry: Registry): Recorder {
  const name = given.replaceAll(/\W/g, '_');
  const common = { help: description || name, labelNames: LABELS, registers: [registry] };
  switch (kind) {
    case 'counter': {
      const counter = new Counter({ ...common, name: name.endsWith('_total') ? name : `${name}_total` });
      return (labels, value) => counter.inc(labels, value);
    }
    case 'histogram': {
      const histogram = new Histogram(
        unit === 's'
          ? { ...common, name: `${name}_seconds`, buckets: SECONDS_BUCKETS }
          : { ...common, name, buckets: SIZE_BUCKETS },
      );
      return (labels, value) => histogram.observe(labels, value);
    }
    default: {
      const gauge = new Gauge({ ...common, name });
      return (labels, value) => (kind === 'gauge' ? gauge.set(labels, value) : gauge.inc(labels, value));
    }
  }
}
