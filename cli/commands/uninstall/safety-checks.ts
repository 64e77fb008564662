/** Keeps an uninstall away from another cluster's workflows, and from a running upstream controller's finalizers. */
import { clusterIdOf } from '../../../activities/kubernetes/namespaces.ts';
import { describeClaimConflict, claimHolderOf } from '../../../workers/temporal/claim.ts';
import type { Controller } from '../../../workflows/api/controller.ts';
import { CommandError, EXIT } from '../../client/exit.ts';
import type { Session } from '../../client/session.ts';
import { deploymentsOf, isStopped } from '../../client/upstream.ts';

/** The check passes if either server fails, so that each half of an uninstall works without the other. */
export async function requireSameCluster(session: Session): Promise<void> {
  const requests = [session.askCluster(clusterIdOf), session.askTemporal(() => claimHolderOf(session.temporal))];
  const [cluster, holder] = await Promise.all(requests.map((request) => request.catch(() => undefined)));
  if (!cluster || !holder || cluster === holder) return;
  const { problem } = describeClaimConflict(session.temporal.namespace, holder, cluster);
  throw new CommandError(EXIT.usage, `in Temporal, ${problem}; check --context and TEMPORAL_NAMESPACE`);
}

/**
 * Returns the name of the upstream controller if it is running, because it uses the same finalizer. If its
 * Deployments cannot be listed, it is assumed not to be running.
 */
export async function runningUpstream(session: Session, controller: Controller): Promise<string | undefined> {
  const upstream = session.program.replaces.find((one) => one.controller === controller);
  if (!upstream) return undefined;
  const found = await session.askCluster((api, signal) => deploymentsOf(api, upstream, signal)).catch(() => []);
  return found.every(isStopped) ? undefined : upstream.name;
}
