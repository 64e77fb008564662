/** Keeps an uninstall off what is another's. A check that cannot look passes, since each half must work alone. */
import { clusterIdOf } from '../../../activities/kubernetes/namespaces.ts';
import { describeRefusal, holderOf } from '../../../workers/temporal/claim.ts';
import type { Controller } from '../../../workflows/api/controller.ts';
import { CommandError, EXIT } from '../../client/exit.ts';
import type { Session } from '../../client/session.ts';
import { deploymentsOf, isStopped } from '../../client/upstream.ts';

export async function requireSameCluster(session: Session): Promise<void> {
  const asking = [session.askCluster(clusterIdOf), session.askTemporal(() => holderOf(session.temporal))];
  const [cluster, holder] = await Promise.all(asking.map((answer) => answer.catch(() => undefined)));
  if (!cluster || !holder || cluster === holder) return;
  const { problem } = describeRefusal(session.temporal.namespace, holder, cluster);
  throw new CommandError(EXIT.usage, `in Temporal, ${problem}; check --context and TEMPORAL_NAMESPACE`);
}

/** The name of the controller's upstream, if that runs. Their finalizers have the same name. */
export async function runningUpstream(session: Session, controller: Controller): Promise<string | undefined> {
  const upstream = session.program.replaces.find((one) => one.controller === controller);
  if (!upstream) return undefined;
  const found = await session.askCluster((api, signal) => deploymentsOf(api, upstream, signal)).catch(() => []);
  return found.every(isStopped) ? undefined : upstream.name;
}
