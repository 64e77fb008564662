/** How a workflow reports a pass to its worker. Temporal calls no sink during a replay, so nothing is counted twice. */
import type { PassSummary, Phase } from './protocol.ts';

export type TelemetrySinks = { telemetry: { passEnded(report: PassReport): void } };

/** Times are epoch milliseconds on the workflow's clock. */
export interface PassReport extends Pick<PassSummary, 'causes' | 'outcome' | 'reason' | 'message'> {
  phase: Phase;
  start: number;
  end: number;
  steps: StepReport[];
  /** If this pass converged after a change: when the dispatcher first saw that change. */
  changedAt?: number | undefined;
  /** The object's `traceparent` and `tracestate` annotations, unchecked. */
  trace: { traceparent?: string | undefined; tracestate?: string | undefined };
}

export interface StepReport {
  /** Such as `cluster.get`, or `sleep`. */
  type: string;
  label: string;
  start: number;
  end: number;
  error?: string | undefined;
}
