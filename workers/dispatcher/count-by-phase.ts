/**
 * Counts resources by phase. Temporal Cloud cannot group by a custom attribute, so each count is a call; and a namespace
 * gets about 10 such calls a second, which comparisons, the UI and the other replicas need too.
 */
import { pause } from '../../lib/async.ts';
import { MINUTE, SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import type { Phase } from '../../workflows/lifecycle/protocol.ts';
import type { ProcessHost } from '../runtime/host.ts';
import type { Check } from '../telemetry/health.ts';
import type { WorkflowClient } from '../temporal/workflows.ts';

const UNSETTLED: Phase[] = ['Reconciling', 'Waiting', 'Blocked', 'Retrying', 'Suspended', 'Deleting'];
const BETWEEN_CALLS = 200;
const BETWEEN_ROUNDS = 20 * SECOND;
/** One refused call leaves no gap, which would reset an alert; but an old count must not outvote other replicas'. */
const TOO_OLD = MINUTE;

type Context = Pick<ProcessHost, 'metrics' | 'settings' | 'log'> & { reachable: Check; signal: AbortSignal };
type Count = (phases: Phase[]) => Promise<number>;

/** @param controllers The workflows of each, by its name. */
export async function keepCounting(controllers: Map<string, Pick<WorkflowClient, 'count'>>, context: Context) {
  const { metrics, settings, reachable, log, signal } = context;
  const countedAt = new Map<string, number>();

  while (!signal.aborted) {
    for (const [controller, workflows] of controllers) {
      try {
        const counts = await countByPhase(async (phases) => {
          await pause(BETWEEN_CALLS, signal);
          signal.throwIfAborted();
          return workflows.count(phases);
        });
        for (const [phase, count] of counts) metrics.resources.set({ controller, phase }, count);
        countedAt.set(controller, Date.now());
      } catch (error) {
        if (signal.aborted) return;
        if (!reachable.problem) log.warn({ controller, error: messageOf(error) }, 'could not count resources by phase');
        if (Date.now() - (countedAt.get(controller) ?? 0) < TOO_OLD) continue;
        for (const phase of ['Converged', ...UNSETTLED]) metrics.resources.remove({ controller, phase });
      }
    }
    await pause(Math.min(BETWEEN_ROUNDS, settings.compareInterval), signal);
  }
}

/** Two calls while everything is converged. */
async function countByPhase(count: Count): Promise<Map<Phase, number>> {
  const counts = new Map<Phase, number>([['Converged', await count(['Converged'])]]);
  const anyUnsettled = (await count(UNSETTLED)) > 0;
  for (const phase of UNSETTLED) counts.set(phase, anyUnsettled ? await count([phase]) : 0);
  return counts;
}
