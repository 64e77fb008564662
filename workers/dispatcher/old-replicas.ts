import { pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { isOldReplica } from '../runtime/identity.ts';
import type { Logger } from '../telemetry/log.ts';
import type { TemporalClient } from '../temporal/client.ts';

/** An idle worker is heard from once a minute, when its long poll ends. Temporal lists a dead one for five. */
const MAX_SILENCE = 90 * SECOND;
const LOOK_INTERVAL = 3 * SECOND;
/** `TASK_QUEUE_TYPE_WORKFLOW` in Temporal's API. */
const WORKFLOW_TASKS = 1;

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
    const request = { namespace: temporal.namespace, taskQueue: { name: taskQueue }, taskQueueType: WORKFLOW_TASKS };
    const isAlive = (seconds: unknown) => Date.now() - Number(seconds) * SECOND < MAX_SILENCE;

    for (let lastSeenAt = Date.now(); !signal.aborted && !this.gone; await pause(LOOK_INTERVAL, signal)) {
      const reply = await temporal
        .call(({ workflowService }) => workflowService.describeTaskQueue(request))
        .catch(() => {});
      if (!reply) continue;
      const workers = reply.pollers
        .filter(
          ({ identity, lastAccessTime }) =>
            isOldReplica(identity ?? '', fingerprint) && isAlive(lastAccessTime?.seconds),
        )
        .map(({ identity }) => identity);
      if (workers.length > 0 && !this.present)
        log.info({ workers }, 'workers with another configuration have polled lately');
      this.present = workers.length > 0;
      if (this.present) lastSeenAt = Date.now();
      this.gone = Date.now() - lastSeenAt > MAX_SILENCE;
    }
  }
}
