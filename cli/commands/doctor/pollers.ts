import { formatDuration } from '../../../resources/duration.ts';
import { DISPATCHER_ROLE } from '../../../workers/program/program.ts';
import { MAX_POLLER_SILENCE, type Poller, type TemporalClient } from '../../../workers/temporal/client.ts';
import { CONTROLLER_ROLE } from '../../../workflows/api/service.ts';
import { taskQueue } from '../../../workflows/lifecycle/protocol.ts';
import type { DoctorContext } from './context.ts';
import { failed, firstOf, ok, skipped, type CheckResult } from './finding.ts';

export async function checkPollers(context: DoctorContext, temporal: TemporalClient): Promise<CheckResult[]> {
  const check = async (role: string) => {
    if (role === DISPATCHER_ROLE) return [skipped(role, 'it polls no queue; its /readyz tells')];
    const name = taskQueue(context.program.name, role);
    const type = role === CONTROLLER_ROLE ? 'workflow' : 'activity';
    return context.attempt(name, async () =>
      judgePollers(context.program.name, role, await temporal.pollers(name, type)),
    );
  };
  return (await Promise.all(context.roles.map(check))).flat();
}

export function judgePollers(program: string, role: string, pollers: readonly Poller[]): CheckResult {
  const queue = taskQueue(program, role);
  const [latest, ...others] = pollers.toSorted((a, b) => a.silence - b.silence);
  const remedy = `Start "${program} run --roles ${role}" on this Temporal namespace, or read that role's log.`;
  if (!latest) return failed(queue, 'no worker polls it', remedy);

  const ago = `${formatDuration(latest.silence)} ago`;
  if (latest.silence > MAX_POLLER_SILENCE)
    return failed(queue, `the last poll was ${ago}, by ${latest.identity}`, remedy);
  const alive = [latest, ...others.filter(({ silence }) => silence <= MAX_POLLER_SILENCE)];
  return ok(queue, `polled ${ago} by ${firstOf(alive.map(({ identity }) => identity))}`);
}
