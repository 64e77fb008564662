import { readFile } from 'node:fs/promises';
import type { WorkerOptions } from '@temporalio/worker';
import { createClusterActivities } from '../../activities/kubernetes/activities.ts';
import { kindsOf } from '../../workflows/api/controller.ts';
import { CONTROLLER_ROLE } from '../../workflows/api/service.ts';
import { clusterService } from '../../workflows/lifecycle/cluster.ts';
import { taskQueue } from '../../workflows/lifecycle/protocol.ts';
import type { Role } from '../config/configure.ts';
import { bundleWorkflows } from '../program/workflow-bundle.ts';
import { measured } from '../telemetry/calls.ts';
import { passSinks } from '../telemetry/passes.ts';
import type { Tracing } from '../telemetry/tracing.ts';
import { byType, toTemporalActivities, unconfigured } from './activity.ts';
import type { ProcessHost } from './host.ts';

/** What a role's worker polls, and what it runs. */
export interface TaskQueue {
  name: string;
  activities: object;
  /** Calls a second, over all replicas. */
  rateLimit: number | undefined;
  /** Only the controller role runs workflows. */
  loadWorkflows: (() => Promise<WorkflowOptions>) | undefined;
}

export type WorkflowOptions = Pick<WorkerOptions, 'workflowBundle' | 'sinks'>;

export function taskQueueOf(role: Role, host: ProcessHost, tracing: Tracing | undefined): TaskQueue {
  return {
    name: taskQueue(host.program.name, role.name),
    activities: activitiesOf(role, host),
    rateLimit: role.rateLimit,
    loadWorkflows: role.name === CONTROLLER_ROLE ? () => loadWorkflows(host, tracing) : undefined,
  };
}

/** The role's services. The controller role also has the engine's own, which makes the passes' calls to Kubernetes. */
export function servicesIn({ name, services }: Role, host: ProcessHost): Role['services'] {
  if (name !== CONTROLLER_ROLE) return services;
  const kinds = host.program.controllers.flatMap(kindsOf);
  const create = () => createClusterActivities(host.kubernetes(), { ...host, kinds });
  return [{ service: clusterService, configured: { create } }, ...services];
}

function activitiesOf(role: Role, host: ProcessHost): object {
  const entries = servicesIn(role, host).flatMap(({ service, configured }) => {
    const activities =
      'missing' in configured
        ? unconfigured(service, configured.missing)
        : measured(service.name, configured.create(host), host.metrics);
    return toTemporalActivities(service, activities, host);
  });
  return byType(new Map(entries));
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
