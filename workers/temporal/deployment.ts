/**
 * The deployment record tells the CLI what a program runs: its controllers, their settings, its roles and its scope.
 * The dispatchers keep it in the memo of a workflow that never runs, so it can be read while the program is down.
 *
 * Guarantees: it is written only if it is missing or differs, so a restart with nothing changed writes nothing. Once
 * all running dispatchers agree, it comes to describe them, even if a newer one was rolled back.
 * Assumes: the dispatcher has the same controllers, settings and scope as the other roles.
 */
import type { Client } from '@temporalio/client';
import { z } from 'zod';
import { pause } from '../../lib/async.ts';
import { HOUR, MINUTE, SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { deepEqual } from '../../resources/json.ts';
import type { ProcessHost } from '../runtime/host.ts';
import { STARTED_AT } from '../runtime/identity.ts';
import { ignoreNotFound, NEVER, type TemporalClient } from './client.ts';

const CHECK_INTERVAL = 5 * SECOND;
/** How long a dispatcher leaves a newer one's record alone. That covers a rolling update, but the newer one may die. */
const DEFERENCE = 2 * MINUTE;

const deploymentSchema = z.object({
  /** The enabled controllers, each with what its `settings` function returned. */
  controllers: z.record(z.string(), z.object({ settings: z.unknown().optional() })),
  /** The roles that these controllers need. */
  roles: z.array(z.string()),
  namespaces: z.array(z.string()).optional(),
  selector: z.string().optional(),
  observeOnly: z.boolean().optional(),
  /** The variables that name the namespaces and objects in RBAC rules. */
  variables: z.record(z.string(), z.string()),
  /** Workers with the same configuration have this in their identity. */
  fingerprint: z.string(),
});
const memoSchema = z.object({ deployment: deploymentSchema, dispatcherStartedAt: z.number() });

export type DeploymentRecord = z.infer<typeof deploymentSchema>;

/** The ID, type and task queue of the workflow that holds a program's record. */
export function deploymentWorkflowId(program: string): string {
  return `${program}-deployment`;
}

async function findPublished({ workflow }: Client, program: string) {
  const run = await workflow.getHandle(deploymentWorkflowId(program)).describe().catch(ignoreNotFound);
  if (run?.status.name !== 'RUNNING') return undefined;
  const memo = memoSchema.safeParse(run.memo).data;
  return memo && { ...memo, age: Date.now() - run.startTime.getTime() };
}

/** Returns undefined if no dispatcher has published a record. A dispatcher of version 0.1.0 never does. */
export async function readDeploymentRecord(client: Client, program: string) {
  return (await findPublished(client, program))?.deployment;
}

/**
 * Returns the name of the program whose record lists this controller.
 * @param likely If this is that program, the visibility store is not needed. It is rate-limited, and may be down.
 */
export async function findProgramOf(temporal: TemporalClient, controller: string, likely?: string) {
  async function runsController(program: string): Promise<boolean> {
    const record = await temporal.call((client) => readDeploymentRecord(client, program));
    return record !== undefined && Object.hasOwn(record.controllers, controller);
  }
  if (likely && (await runsController(likely))) return likely;

  // Only the markers are due to start in decades.
  const afar = new Date(Date.now() + 10 * 365 * 24 * HOUR).toISOString();
  for await (const { execution } of temporal.list(`ExecutionStatus = "Running" AND ExecutionTime > "${afar}"`)) {
    const program = /^(.+)-deployment$/.exec(execution?.workflowId ?? '')?.[1];
    if (program && (await runsController(program))) return program;
  }
  return undefined;
}

export function shouldPublish(own: DeploymentRecord, published: Awaited<ReturnType<typeof findPublished>>): boolean {
  if (!published) return true;
  if (deepEqual(published.deployment, own)) return false;
  return published.dispatcherStartedAt <= STARTED_AT || published.age > DEFERENCE;
}

/** @param waitForClaim Returns true once this cluster may write to the Temporal namespace, or false on a drain. */
export async function keepDeploymentRecord(host: ProcessHost, waitForClaim: () => Promise<boolean>): Promise<void> {
  const { program, deployment, temporal, health, log, signal } = host;
  // Readiness waits for the first attempt, so that a command that follows a rollout finds the new record.
  const attempted = health.check('deployment record');
  let failing = false;

  while (await waitForClaim()) {
    try {
      const published = await temporal.call((client) => findPublished(client, program.name));
      if (shouldPublish(deployment, published)) await publish(host);
      failing = false;
    } catch (error) {
      if (!failing && !signal.aborted) log.warn({ error: messageOf(error) }, 'could not publish the deployment record');
      failing = true;
    }
    attempted.pass();
    await pause(failing ? SECOND : CHECK_INTERVAL, signal);
  }
}

async function publish({ program, deployment, temporal }: ProcessHost): Promise<void> {
  await temporal.startMarker(deploymentWorkflowId(program.name), {
    memo: { deployment, dispatcherStartedAt: STARTED_AT },
    startDelay: NEVER,
    workflowIdConflictPolicy: 'TERMINATE_EXISTING',
    staticSummary: `Says which controllers ${program.name} runs, and on which objects. It needs no worker.`,
  });
}
