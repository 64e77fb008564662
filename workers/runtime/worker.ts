/**
 * Runs one Temporal worker for each role's task queue.
 *
 * Guarantees: a worker that fails is replaced. A worker starts only while this cluster holds the claim on the Temporal
 * namespace, and stops when the claim is lost.
 * Assumes: `runWorkers` is called once in a process, because it installs the SDK's runtime.
 */
import { NativeConnection, Runtime, type WorkerOptions } from '@temporalio/worker';
import { aborted, pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import type { Check } from '../telemetry/health.ts';
import { temporalLogger } from '../telemetry/temporal-log.ts';
import { temporalMetrics } from '../telemetry/temporal-metrics.ts';
import { LeanWorker } from '../workflow-thread/worker.ts';
import { HEARTBEAT_INTERVAL } from './attempt.ts';
import type { ProcessHost } from './host.ts';
import { workerIdentity } from './identity.ts';
import { rollOutBuild } from './new-build.ts';
import type { TaskQueue, WorkflowOptions } from './task-queue.ts';

/** Calls to outside systems mostly wait. This limit is high, so that one slow system cannot take all the slots. */
const ACTIVITY_SLOTS = 500;

/** Polls each queue until the host's signal is aborted, and then drains. `reachable` is the check for Temporal. */
export async function runWorkers(queues: readonly TaskQueue[], reachable: Check, host: ProcessHost): Promise<void> {
  Runtime.install({
    logger: temporalLogger(host.log),
    // Steward handles signals itself, so that it can drain in the right order.
    shutdownSignals: [],
    telemetryOptions: {
      logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} },
      metrics: { buffer: temporalMetrics(host.metrics.registry) },
    },
  });
  await Promise.all(queues.map((queue) => runWorker(queue, reachable, host)));
}

async function runWorker(queue: TaskQueue, reachable: Check, host: ProcessHost): Promise<void> {
  const { claimed, health, settings, signal } = host;
  const check = health.check(`worker on ${queue.name}`);
  const options = optionsFor(queue, await queue.loadWorkflows?.(), host);
  if (queue.loadWorkflows) {
    reportAvailableSlots(queue, host);
    // This is not awaited, because a list that hangs must not delay the drain.
    void check.waitUntilPassing(signal).then(() => rollOutBuild(host));
  }
  while ((await reachable.waitUntilPassing(signal)) && (await claimed.waitUntilPassing(signal))) {
    const stop = AbortSignal.any([signal, claimed.failure]);
    let connection: NativeConnection | undefined;
    try {
      connection = await NativeConnection.connect(settings.temporal.connection);
      const worker = await LeanWorker.create({ connection, ...options });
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

function optionsFor(queue: TaskQueue, workflows: WorkflowOptions | undefined, host: ProcessHost): WorkerOptions {
  const { settings, slots, fingerprint } = host;
  const common: WorkerOptions = {
    namespace: settings.temporal.namespace,
    taskQueue: queue.name,
    identity: workerIdentity(fingerprint),
    activities: queue.activities,
    maxTaskQueueActivitiesPerSecond: queue.rateLimit,
    // An activity learns that it was cancelled only from the reply to a heartbeat.
    maxHeartbeatThrottleInterval: HEARTBEAT_INTERVAL,
    // Calls that are still running after this time are cancelled, and have the other half to finish.
    shutdownGraceTime: settings.drainTimeout / 2,
  };
  if (!workflows) return { ...common, maxConcurrentActivityTaskExecutions: ACTIVITY_SLOTS };

  // Each workflow task needs a cache entry, and the SDK requires at least two entries.
  const maxCachedWorkflows = Math.max(2, settings.cachedWorkflows);
  return {
    ...common,
    ...workflows,
    maxCachedWorkflows,
    tuner: {
      workflowTaskSlotSupplier: slots,
      activityTaskSlotSupplier: { type: 'fixed-size', numSlots: ACTIVITY_SLOTS },
      // Every cached workflow may be waiting for a local activity.
      localActivityTaskSlotSupplier: { type: 'fixed-size', numSlots: 100 + maxCachedWorkflows },
      nexusTaskSlotSupplier: { type: 'fixed-size', numSlots: 1 },
    },
    // The default leaves two polls for new workflows, and for those that another worker had, which is too few in a flood.
    nonStickyToStickyPollRatio: 0.5,
    // How long a task waits for the worker that has its workflow cached. That worker may be dead.
    stickyQueueScheduleToStartTimeout: SECOND,
    // A run that no longer replays fails, and its retry policy starts a new run.
    workflowFailureErrorTypes: { '*': ['NondeterminismError'] },
  };
}
