import type { InjectedSinks } from '@temporalio/worker';
import type { WorkflowInfo } from '@temporalio/workflow';
import { SECOND } from '../../resources/duration.ts';
import type { PassReport, TelemetrySinks } from '../../workflows/lifecycle/telemetry.ts';
import type { Metrics } from './metrics.ts';
import type { Tracing } from './tracing.ts';

const OUTCOMES: PassReport['outcome'][] = ['converged', 'waiting', 'blocked', 'failed'];

/** Receives the reports of `workflows/lifecycle/telemetry.ts`. It must not block, because the workflow task waits. */
export function passSinks(controllers: Iterable<string>, metrics: Metrics, tracing: Tracing | undefined) {
  // Prometheus sees no increase in a series that starts at 1, and would miss the first failure.
  for (const controller of controllers) {
    for (const outcome of OUTCOMES) metrics.passes.inc({ controller, outcome }, 0);
    metrics.deferrals.zero({ controller });
    metrics.convergence.zero({ controller });
  }

  function passEnded(workflow: WorkflowInfo, report: PassReport): void {
    const controller = workflow.workflowType;
    const { outcome, start, end, changedAt } = report;
    metrics.passes.inc({ controller, outcome });
    metrics.passDuration.observe({ controller, outcome }, (end - start) / SECOND);
    // The dispatcher's clock may be ahead of Temporal's.
    if (changedAt !== undefined) metrics.convergence.observe({ controller }, Math.max(0, end - changedAt) / SECOND);
    tracing?.record(workflow, report);
  }
  return { telemetry: { passEnded: { fn: passEnded } } } satisfies InjectedSinks<TelemetrySinks>;
}
