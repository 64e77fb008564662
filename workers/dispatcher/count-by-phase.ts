/**
 * Counts resources by phase. Temporal Cloud cannot group by a custom attribute, so each phase costs one call. The calls
 * are spaced out, because a namespace allows about 10 a second, shared with resyncs, the UI and other replicas.
 */
import { pause } from '../../lib/async.ts';
import { MINUTE, SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import type { Phase } from '../../workflows/lifecycle/protocol.ts';
import type { ProcessHost } from '../runtime/host.ts';
import type { Check } from '../telemetry/health.ts';

const UNSETTLED: Phase[] = ['Reconciling', 'Waiting', 'Blocked', 'Retrying', 'Suspended', 'Deleting'];
const BETWEEN_CALLS = 200;
const BETWEEN_ROUNDS = 20 * SECOND;
/** A count survives a failed call, since a gap would reset an alert. It then expires, so that other replicas' win. */
const MAX_AGE = MINUTE;

export async function keepCounting(context: ProcessHost & { reachable: Check }): Promise<void> {
  const { configs, workflowsOf, metrics, settings, reachable, log, signal } = context;
  const countedAt = new Map<string, number>();

  while (!signal.aborted) {
    for (const controller of configs.keys()) {
      try {
        const counts = await countByPhase(async (phases) => {
          await pause(BETWEEN_CALLS, signal);
          signal.throwIfAborted();
          return workflowsOf(controller).count(phases);
        });
        for (const [phase, count] of counts) metrics.resources.set({ controller, phase }, count);
        countedAt.set(controller, Date.now());
      } catch (error) {
        if (signal.aborted) return;
        if (!reachable.problem) log.warn({ controller, error: messageOf(error) }, 'could not count resources by phase');
        if (Date.now() - (countedAt.get(controller) ?? 0) < MAX_AGE) continue;
        for (const phase of ['Converged', ...UNSETTLED]) metrics.resources.remove({ controller, phase });
      }
    }
    await pause(Math.min(BETWEEN_ROUNDS, settings.compareInterval), signal);
  }
}

/** Makes only two calls while every resource is converged. */
async function countByPhase(count: (phases: Phase[]) => Promise<number>): Promise<Map<Phase, number>> {
  const counts = new Map<Phase, number>([['Converged', await count(['Converged'])]]);
  const anyUnsettled = (await count(UNSETTLED)) > 0;
  for (const phase of UNSETTLED) counts.set(phase, anyUnsettled ? await count([phase]) : 0);
  return counts;
}
