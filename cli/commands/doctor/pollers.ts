import { formatDuration } from '../../../resources/duration.ts';
import { DISPATCHER_ROLE } from '../../../workers/program/program.ts';
import { MAX_POLLER_SILENCE, type Poller, type TemporalClient } from '../../../workers/temporal/client.ts';
import { CONTROLLER_ROLE } from '../../../workflows/api/service.ts';
import { taskQueue } from '../../../workflows/lifecycle/protocol.ts';
import type { DoctorContext } from './context.ts';
import { failed, firstOf, ok, skipped, type CheckResult } from './finding.ts';

export async function checkPollers(context: DoctorContext, temporal: TemporalClient): Promise<CheckResult[]> {
  const program = context.program.name;
  const check = async (role: string) => {
    if (role === DISPATCHER_ROLE) return [skipped(role, 'it polls no task queue; check its /readyz instead')];
    const queue = taskQueue(program, role);
    const type = role === CONTROLLER_ROLE ? 'workflow' : 'activity';
    return context.attempt(queue, async () => evaluatePollers(program, role, await temporal.pollers(queue, type)));
  };
  return (await Promise.all(context.roles.map(check))).flat();
}

export function evaluatePollers(program: string, role: string, pollers: readonly Poller[]): CheckResult {
  const queue = taskQueue(program, role);
  const [latest, ...others] = pollers.toSorted((a, b) => a.sinceLastPoll - b.sinceLastPoll);
  const remedy = `Start "${program} run --roles ${role}" on this Temporal namespace, or read that role's log.`;
  if (!latest) return failed(queue, 'no worker polls this task queue', remedy);

  const ago = `${formatDuration(latest.sinceLastPoll)} ago`;
  if (latest.sinceLastPoll > MAX_POLLER_SILENCE)
    return failed(queue, `the last poll was ${ago}, by ${latest.identity}`, remedy);
  const alive = [latest, ...others.filter(({ sinceLastPoll }) => sinceLastPoll <= MAX_POLLER_SILENCE)];
  return ok(queue, `polled ${ago} by ${firstOf(alive.map(({ identity }) => identity))}`);
}
