/**
 * The name under which a worker polls. It also says how the process is configured and when it started, so that a
 * dispatcher can tell from Temporal's list of pollers that an old replica is still taking tasks.
 */
import { hostname } from 'node:os';
import manifest from '../../package.json' with { type: 'json' };
import type { ControllerConfig } from '../../resources/controller-config.ts';
import { hash } from '../../resources/json.ts';
import { sharedConfig } from '../../workflows/lifecycle/revision.ts';

/** When this process started, in epoch milliseconds. */
export const STARTED_AT = Math.round(performance.timeOrigin);

/** The same for all roles and replicas that agree on which objects are managed, and on their revisions. */
export function fingerprintOf(
  configs: ReadonlyMap<string, ControllerConfig>,
  { namespaces, selector }: { namespaces?: readonly string[] | undefined; selector?: string | undefined },
): string {
  const shared = [...configs].map(([controller, setup]) => [controller, sharedConfig(setup)]);
  return hash([manifest.version, shared, namespaces, selector]);
}

export function workerIdentity(fingerprint: string): string {
  return `${process.pid}@${hostname()}/${fingerprint}/${STARTED_AT}`;
}

/** Whether that worker started before this process, and is configured otherwise. Those of version 0.1.0 say neither. */
export function isOldReplica(identity: string, fingerprint: string): boolean {
  const [, theirs, startedAt = 0] = identity.split('/');
  return theirs !== fingerprint && Number(startedAt) < STARTED_AT;
}
