import { NativeConnection, Runtime, Worker, type WorkerOptions } from '@temporalio/worker';
import { aborted, pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import type { Check } from '../telemetry/health.ts';
import { temporalLogger } from '../telemetry/temporal-log.ts';
import { temporalMetrics } from '../telemetry/temporal-metrics.ts';
import { HEARTBEAT_INTERVAL } from './attempt.ts';
import type { ProcessHost } from './host.ts';
import { workerIdentity } from './identity.ts';
import { spreadBuild } from './new-build.ts';
import type { TaskQueue, WorkflowOptions } from './task-queue.ts';

/** Outside calls mostly wait, so that one slow system must not use up the slots. */
const ACTIVITY_SLOTS = 500;

/**
 * Polls each queue until the host's signal is aborted, and then drains. Call it once in a process.
 * @param reachable Passes while Temporal is reachable.
 */
export async function runWorkers(queues: readonly TaskQueue[], reachable: Check, host: ProcessHost): Promise<void> {
  if (queues.length === 0) return;
  Runtime.install({
    logger: temporalLogger(host.log),
    // We drain by ourselves, in order.
    shutdownSignals: [],
    telemetryOptions: {
      logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} },
      metrics: { buffer: temporalMetrics(host.metrics.registry) },
    },
  });
  await Promise.all(queues.map((queue) => runWorker(queue, reachable, host)));
}

/** A worker that fails is replaced. One whose namespace goes to another cluster stops. */
async function runWorker(queue: TaskQueue, reachable: Check, host: ProcessHost): Promise<void> {
  const { claimed, health, settings, signal } = host;
  const check = health.check(`worker on ${queue.name}`);
  const options = optionsFor(queue, await queue.loadWorkflows?.(), host);
  if (queue.loadWorkflows) {
    reportAvailableSlots(queue, host);
    // Not waited for: a list that hangs must not hold up the drain.
    void check.passing(signal).then(() => spreadBuild(host));
  }
  while ((await reachable.passing(signal)) && (await claimed.passing(signal))) {
    const stop = AbortSignal.any([signal, claimed.failure]);
    let connection: NativeConnection | undefined;
    try {
      connection = await NativeConnection.connect(settings.temporal.connection);
      const worker = await Worker.create({ connection, ...options });
      check.pass();
      await worker.runUntil(aborted(stop));
    } catch (error) {
      if (!signal.aborted) check.fail(messageOf(error));
      await pause(SECOND, signal);
    } finally {
      await connection?.close().catch(() => {});
    }
  }
}

/** The SDK exports this series only for its own slot suppliers. */
function reportAvailableSlots({ name }: TaskQueue, { slots, settings }: ProcessHost): void {
  const tags = { namespace: settings.temporal.namespace, task_queue: name, worker_type: 'WorkflowWorker' };
  const gauge = Runtime.instance().metricMeter.createGauge('temporal_worker_task_slots_available');
  setInterval(() => gauge.set(slots.available, tags), SECOND).unref();
}

function optionsFor(
  { name, activities, rateLimit }: TaskQueue,
  workflows: WorkflowOptions | undefined,
  { settings, slots, fingerprint }: ProcessHost,
): WorkerOptions {
  const common: WorkerOptions = {
    namespace: settings.temporal.namespace,
    taskQueue: name,
    identity: workerIdentity(fingerprint),
    activities,
    maxTaskQueueActivitiesPerSecond: rateLimit,
    // An activity learns that it was called off only from the reply to a heartbeat.
    maxHeartbeatThrottleInterval: HEARTBEAT_INTERVAL,
    // The other half is for the calls that are then cut off to wind down.
    shutdownGraceTime: settings.drainTimeout / 2,
  };
  if (!workflows) return { ...common, maxConcurrentActivityTaskExecutions: ACTIVITY_SLOTS };

  // A workflow task needs a place in the cache, of which the SDK wants at least two.
  const maxCachedWorkflows = Math.max(2, settings.cachedWorkflows);
  return {
    ...common,
    ...workflows,
    maxCachedWorkflows,
    tuner: {
      workflowTaskSlotSupplier: slots,
      activityTaskSlotSupplier: { type: 'fixed-size', numSlots: ACTIVITY_SLOTS },
      // Every task in the cache may be waiting for one.
      localActivityTaskSlotSupplier: { type: 'fixed-size', numSlots: 100 + maxCachedWorkflows },
      nexusTaskSlotSupplier: { type: 'fixed-size', numSlots: 1 },
    },
    // How long a task waits for the worker that has its workflow cached, which may be dead.
    stickyQueueScheduleToStartTimeout: SECOND,
    // A run that no longer replays then fails, and its retry policy starts a new one.
    workflowFailureErrorTypes: { '*': ['NondeterminismError'] },
  };
}
