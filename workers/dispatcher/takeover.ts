/**
 * A quick resync for rolling updates. An old replica, which is a worker with an earlier configuration, runs passes with
 * its own settings and completes the workflows of objects that it does not manage. Temporal does not report when that
 * replica exits, so the signals are repeated until a new replica handles one.
 */
import { pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { refOf } from '../../resources/object.ts';
import { workflowId } from '../../workflows/lifecycle/protocol.ts';
import type { ProcessHost } from '../runtime/host.ts';
import { isOldReplica } from '../runtime/identity.ts';
import { MAX_POLLER_SILENCE } from '../temporal/client.ts';
import { forEachInParallel, signalFor, type ResyncContext } from './resync.ts';

const POLL_INTERVAL = 3 * SECOND;
/** How many workflows a round signals, until one of them reports the revision that this dispatcher expects. */
const PROBES = 10;

/** Tracks whether an old replica may still be taking workflow tasks. */
export class OldReplicas {
  present = false;
  /** True once no old replica has been seen for so long that none is expected. */
  gone = false;

  /** Runs until the old replicas are gone. */
  async watch({ program, temporal, fingerprint, log, signal }: ProcessHost): Promise<void> {
    for (let lastSeenAt = Date.now(); !signal.aborted && !this.gone; await pause(POLL_INTERVAL, signal)) {
      const pollers = await temporal.pollers(program.name, 'workflow').catch(() => {});
      if (!pollers) continue;
      const recent = pollers.filter(({ sinceLastPoll }) => sinceLastPoll < MAX_POLLER_SILENCE);
      const workers = recent.map(({ identity }) => identity).filter((identity) => isOldReplica(identity, fingerprint));
      if (workers.length > 0 && !this.present)
        log.info({ workers }, 'workers with another configuration have polled lately');
      this.present = workers.length > 0;
      if (this.present) lastSeenAt = Date.now();
      this.gone = Date.now() - lastSeenAt > MAX_POLLER_SILENCE;
    }
  }
}

/** @param signalled The keys that earlier rounds signalled and that are still behind, oldest first. It is updated. */
export async function takeoverRound(context: ResyncContext, signalled: Set<string>): Promise<void> {
  const { controller, objects, workflows, signals } = context;
  const idOf = (key: string) => workflowId(controller, refOf(key));
  const listed = await workflows.list();
  const behind = new Set(
    [...objects.keys()].filter((key) => listed.get(idOf(key))?.revision !== objects.observe(key)?.revision),
  );

  const handled = signalled.difference(behind);
  for (const key of handled) signalled.delete(key);
  const candidates = [...behind.difference(signalled), ...signalled];

  await forEachInParallel(handled.size > 0 ? candidates : candidates.slice(0, PROBES), async (key) => {
    const running = await workflows.find(idOf(key));
    const object = objects.observe(key);
    if (!object || running?.revision === object.revision) return;
    signalled.delete(key);
    signalled.add(key);
    if (!running?.busy && !signals.has(idOf(key))) signals.add(signalFor(idOf(key), key, running));
  });
}
