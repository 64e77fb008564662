import { Context } from '@temporalio/activity';
import { BlockedError, StaleError } from '../../resources/errors.ts';
import type { Activities, Service } from '../../workflows/api/service.ts';
import type { Metrics } from './metrics.ts';

/** Wraps the activities so that each attempt is counted and timed. */
export function withMetrics(service: Service, activities: Activities, { calls, callDuration }: Metrics): Activities {
  const system = service.name;
  const measured: Activities = {};
  for (const [step, activity] of Object.entries(activities)) {
    // Prometheus sees no increase in a series that starts at 1, and would miss the first failure.
    for (const result of ['ok', 'failed', 'blocked']) calls.inc({ system, step, result }, 0);
    measured[step] = async (input, call) => {
      const stopTimer = callDuration.startTimer({ system, step });
      let result = 'ok';
      try {
        const value = await activity(input, call);
        const error = service.steps[step]?.errorIn?.(value);
        if (error) result = resultOf(error);
        return value;
      } catch (error) {
        result = resultOf(error);
        throw error;
      } finally {
        stopTimer();
        calls.inc({ system, step, result });
      }
    };
  }
  return measured;
}

/** An attempt that times out has failed. An attempt that is cancelled says nothing about the outside system. */
function resultOf(error: unknown): string {
  const { cancellationDetails } = Context.current();
  if (cancellationDetails?.cancelRequested || cancellationDetails?.workerShutdown) return 'cancelled';
  if (error instanceof BlockedError) return 'blocked';
  return error instanceof StaleError ? 'stale' : 'failed';
}
