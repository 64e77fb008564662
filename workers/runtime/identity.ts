/**
 * The identity under which a worker polls. It includes the process's configuration and start time, so that a dispatcher
 * can tell from Temporal's list of pollers that an old replica is still taking tasks.
 */
import { hostname } from 'node:os';
import manifest from '../../package.json' with { type: 'json' };
import type { ControllerConfig } from '../../resources/controller-config.ts';
import { hash } from '../../resources/json.ts';
import { sharedConfig } from '../../workflows/lifecycle/revision.ts';

/** When this process started, in epoch milliseconds. */
export const STARTED_AT = Math.round(performance.timeOrigin);

/** Returns a hash that is equal for all processes that agree on which objects are managed, and on their revisions. */
export function fingerprintOf(
  configs: ReadonlyMap<string, ControllerConfig>,
  { namespaces, selector }: { namespaces?: readonly string[] | undefined; selector?: string | undefined },
): string {
  const shared = [...configs].map(([controller, config]) => [controller, sharedConfig(config)]);
  return hash([manifest.version, shared, namespaces, selector]);
}

export function workerIdentity(fingerprint: string): string {
  return `${process.pid}@${hostname()}/${fingerprint}/${STARTED_AT}`;
}

export function fingerprintIn(identity: string): string | undefined {
  return identity.split('/')[1];
}

/** Whether a worker started before this process, with another configuration. A 0.1.0 worker always counts as old. */
export function isOldReplica(identity: string, fingerprint: string): boolean {
  const [, , startedAt = 0] = identity.split('/');
  return fingerprintIn(identity) !== fingerprint && Number(startedAt) < STARTED_AT;
}
