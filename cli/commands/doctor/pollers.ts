import { formatDuration, SECOND } from '../../../resources/duration.ts';
import { DISPATCHER_ROLE } from '../../../workers/program/program.ts';
import type { TemporalClient } from '../../../workers/temporal/client.ts';
import { CONTROLLER_ROLE } from '../../../workflows/api/service.ts';
import { taskQueue } from '../../../workflows/lifecycle/protocol.ts';
import type { DoctorContext } from './context.ts';
import { failed, firstOf, ok, skipped, type CheckResult } from './finding.ts';

/** An idle worker is heard from once a minute, when its long poll ends. Temporal lists a dead one for five. */
const MAX_SILENCE = 90 * SECOND;

/** `TaskQueueType` in Temporal's API. */
const QUEUE_TYPE = { workflow: 1, activity: 2 } as const;

export interface Poller {
  identity: string;
  /** Milliseconds since its last poll. */
  silence: number;
}

export async function checkPollers(context: DoctorContext, temporal: TemporalClient): Promise<CheckResult[]> {
  const check = async (role: string) => {
    if (role === DISPATCHER_ROLE) return [skipped(role, 'it polls no queue; its /readyz tells')];
    const name = taskQueue(context.program.name, role);
    const taskQueueType = role === CONTROLLER_ROLE ? QUEUE_TYPE.workflow : QUEUE_TYPE.activity;
    return context.attempt(name, async () => {
      const { pollers } = await temporal.callWithBackoff(({ workflowService }) =>
        workflowService.describeTaskQueue({ namespace: temporal.namespace, taskQueue: { name }, taskQueueType }),
      );
      const heard = pollers.map(({ identity, lastAccessTime }) => ({
        identity: identity ?? '',
        silence: Math.max(0, Date.now() - Number(lastAccessTime?.seconds ?? 0) * SECOND),
      }));
      return judgePollers(context.program.name, role, heard);
    });
  };
  return (await Promise.all(context.roles.map(check))).flat();
}

export function judgePollers(program: string, role: string, pollers: readonly Poller[]): CheckResult {
  const queue = taskQueue(program, role);
  const [latest, ...others] = pollers.toSorted((a, b) => a.silence - b.silence);
  const remedy = `Start "${program} run --roles ${role}" on this Temporal namespace, or read that role's log.`;
  if (!latest) return failed(queue, 'no worker polls it', remedy);

  const ago = `${formatDuration(latest.silence)} ago`;
  if (latest.silence > MAX_SILENCE) return failed(queue, `the last poll was ${ago}, by ${latest.identity}`, remedy);
  const alive = [latest, ...others.filter(({ silence }) => silence <= MAX_SILENCE)];
  return ok(queue, `polled ${ago} by ${firstOf(alive.map(({ identity }) => identity))}`);
}
