import { pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { isOldReplica } from '../runtime/identity.ts';
import type { Logger } from '../telemetry/log.ts';
import { MAX_POLLER_SILENCE, type TemporalClient } from '../temporal/client.ts';

const LOOK_INTERVAL = 3 * SECOND;

/**
 * Knows whether a worker with an earlier configuration may still be taking workflow tasks, as during a rolling update.
 * Such a worker completes the workflows of objects that it does not manage, and runs passes with its own settings.
 */
export class OldReplicas {
  present = false;
  /** None has been seen for long enough that none is expected. */
  gone = false;

  /** Ends once they are gone. A worker that starts after this process is no old replica. */
  async watch(
    taskQueue: string,
    context: { temporal: TemporalClient; fingerprint: string; log: Logger; signal: AbortSignal },
  ) {
    const { temporal, fingerprint, log, signal } = context;

    for (let lastSeenAt = Date.now(); !signal.aborted && !this.gone; await pause(LOOK_INTERVAL, signal)) {
      const pollers = await temporal.pollers(taskQueue, 'workflow').catch(() => {});
      if (!pollers) continue;
      const workers = pollers
        .filter(({ identity, silence }) => isOldReplica(identity, fingerprint) && silence < MAX_POLLER_SILENCE)
        .map(({ identity }) => identity);
      if (workers.length > 0 && !this.present)
        log.info({ workers }, 'workers with another configuration have polled lately');
      this.present = workers.length > 0;
      if (this.present) lastSeenAt = Date.now();
      this.gone = Date.now() - lastSeenAt > MAX_POLLER_SILENCE;
    }
  }
}
