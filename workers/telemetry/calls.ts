import { Context } from '@temporalio/activity';
import { BlockedError, StaleError } from '../../resources/errors.ts';
import type { Activities } from '../../workflows/api/service.ts';
import type { Metrics } from './metrics.ts';

/** The same activities, with each attempt counted and timed. */
export function measured(system: string, activities: Activities, { calls, callDuration }: Metrics): Activities {
  const entries = Object.entries(activities).map(([step, activity]): [string, Activities[string]] => {
    // Prometheus sees no increase in a series that is born at 1, and would miss the first failure.
    for (const result of ['ok', 'failed']) calls.inc({ system, step, result }, 0);
    return [
      step,
      async (input, call) => {
        const stopTimer = callDuration.startTimer({ system, step });
        let result = 'ok';
        try {
          return await activity(input, call);
        } catch (error) {
          result = resultOf(error);
          throw error;
        } finally {
          stopTimer();
          calls.inc({ system, step, result });
        }
      },
    ];
  });
  return Object.fromEntries(entries);
}

/** An attempt that is cut off for taking too long has failed; one that is called off says nothing of the system. */
function resultOf(error: unknown): string {
  const { cancellationDetails } = Context.current();
  if (cancellationDetails?.cancelRequested || cancellationDetails?.workerShutdown) return 'cancelled';
  if (error instanceof BlockedError) return 'blocked';
  return error instanceof StaleError ? 'stale' : 'failed';
}
