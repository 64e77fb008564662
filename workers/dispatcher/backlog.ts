/**
 * Measures the backlog of each role's task queue. The dispatcher asks Temporal for it, because a worker learns how long
 * a task has waited only when it takes the task, and so reports nothing when it has stopped.
 */
import { pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { CONTROLLER_ROLE } from '../../workflows/api/service.ts';
import { taskQueue } from '../../workflows/lifecycle/protocol.ts';
import { chooseControllers, DISPATCHER_ROLE, rolesOf } from '../program/program.ts';
import type { ProcessHost } from '../runtime/host.ts';

const BETWEEN_ROUNDS = 20 * SECOND;

export async function keepMeasuringBacklog(host: ProcessHost): Promise<void> {
  const { program, configs, temporal, metrics, settings, log, signal } = host;
  const roles = rolesOf(chooseControllers(program, [...configs.keys()])).filter((role) => role !== DISPATCHER_ROLE);

  while (!signal.aborted) {
    for (const role of roles) {
      const labels = { task_queue: taskQueue(program.name, role) };
      const tasks = await temporal
        .backlog(labels.task_queue, role === CONTROLLER_ROLE ? 'workflow' : 'activity')
        .catch((error: unknown) => log.debug({ role, error: messageOf(error) }, 'could not measure the backlog'));
      if (typeof tasks === 'number') metrics.backlog.set(labels, tasks);
      else metrics.backlog.remove(labels);
    }
    await pause(Math.min(BETWEEN_ROUNDS, settings.compareInterval), signal);
  }
}
