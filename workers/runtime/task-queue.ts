import { readFile } from 'node:fs/promises';
import type { WorkerOptions } from '@temporalio/worker';
import { CONTROLLER_ROLE } from '../../workflows/api/service.ts';
import { taskQueue } from '../../workflows/lifecycle/protocol.ts';
import type { Role } from '../config/configure.ts';
import { bundleWorkflows } from '../program/workflow-bundle.ts';
import { withMetrics } from '../telemetry/calls.ts';
import { passSinks } from '../telemetry/passes.ts';
import type { Tracing } from '../telemetry/tracing.ts';
import { routeByType, toTemporalActivities, unconfigured } from './activity.ts';
import type { ProcessHost } from './host.ts';
import { servicesIn } from './role-services.ts';

export type TaskQueue = Awaited<ReturnType<typeof taskQueueOf>>;
export type WorkflowOptions = Pick<WorkerOptions, 'workflowBundle' | 'sinks'>;

/** Returns the task queue that a role's worker polls, with the activities and workflows that the worker runs. */
export async function taskQueueOf(role: Role, host: ProcessHost, tracing: Tracing | undefined) {
  return {
    name: taskQueue(host.program.name, role.name),
    activities: await activitiesOf(role, host),
    rateLimit: role.rateLimit,
    loadWorkflows: role.name === CONTROLLER_ROLE ? () => loadWorkflows(host, tracing) : undefined,
  };
}

async function activitiesOf(role: Role, host: ProcessHost): Promise<object> {
  const entries = servicesIn(role, host).map(async ({ service, configured }) => {
    const activities =
      'missing' in configured ? unconfigured(service, configured.missing) : await configured.create(host);
    return toTemporalActivities(service, withMetrics(service, activities, host.metrics), host);
  });
  return routeByType(new Map((await Promise.all(entries)).flat()));
}

async function loadWorkflows(host: ProcessHost, tracing: Tracing | undefined): Promise<WorkflowOptions> {
  const codePath = host.settings.workflowBundle ?? host.program.prebuiltPath;
  const code = codePath ? await readFile(codePath, 'utf8') : await bundleWorkflows(host.program);
  host.admission.identifyBuild(code);
  return {
    sinks: passSinks(host.configs.keys(), host.metrics, tracing),
    workflowBundle: codePath ? { codePath } : { code },
  };
}
