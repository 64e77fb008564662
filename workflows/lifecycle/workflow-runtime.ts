/**
 * Runs a pass's steps as Temporal activities and timers.
 *
 * Guarantees: a step gets at most three attempts, and a write inside `once` gets one. `BlockedError`, `RetryLaterError`
 * and `StaleError` keep their types. Unless it is best-effort, a cancelled write is waited for.
 * Assumes: activities outside `once` are idempotent.
 */
import {
  ActivityFailure,
  CancellationScope,
  isCancellation,
  log,
  scheduleActivity,
  scheduleLocalActivity,
  sleep,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow';
import { formatDuration, SECOND } from '../../resources/duration.ts';
import { notDone, WorkerLostError } from '../../resources/errors.ts';
import { fromFailure } from './failures.ts';
import { labelledType, taskQueue } from './protocol.ts';
import type { Enclosure, Runtime, ScheduledStep } from './runtime.ts';

/** Workers send a heartbeat every second. This is how long it takes to notice that one has died. */
const HEARTBEAT_TIMEOUT = 5 * SECOND;
/** Enough to survive a dropped connection or a dead worker. The lifecycle's backoff handles longer failures. */
const QUICK_RETRIES = { maximumAttempts: 3, initialInterval: 100 };
/**
 * The order on a role's task queue, lowest first. New changes go before retries and polls. Within each group, writes go
 * before reads, because the read that a write is based on gets older while the write is queued.
 */
const PRIORITY_KEYS = { fresh: { write: 2, read: 3 }, background: { write: 4, read: 5 } };

/** The SDK already tracks the current scope across `await`, so a scope is what carries the enclosure. */
class EnclosingScope extends CancellationScope {
  readonly enclosure: Enclosure;

  constructor(enclosure: Enclosure) {
    super();
    this.enclosure = enclosure;
  }
}

export const workflowRuntime: Runtime = {
  program: () => workflowInfo().taskQueue,
  runId: () => workflowInfo().runId,
  now: () => Date.now(),
  sleep: (milliseconds, summary) => sleep(milliseconds, { summary }),
  uninterrupted: (action) => CancellationScope.nonCancellable(action),
  within: (enclosure, action) => new EnclosingScope(enclosure).run(action),
  log: (level, message, fields) => log[level](message, fields),

  enclosure() {
    let scope: CancellationScope | undefined = CancellationScope.current();
    while (scope && !(scope instanceof EnclosingScope)) scope = scope.parent;
    return scope?.enclosure;
  },

  async schedule(step) {
    try {
      const activity = startActivity(step);
      return await (step.unwrap?.(activity) ?? activity);
    } catch (failure) {
      if (isCancellation(failure)) throw failure;
      const cause = failure instanceof ActivityFailure ? failure.cause : failure;
      throw cause instanceof TimeoutFailure ? timedOut(cause, step) : fromFailure(cause);
    }
  },
};

function startActivity(step: ScheduledStep): Promise<unknown> {
  const { type, label: summary, input, envelope, bestEffort } = step;
  const guarded = step.effect === 'write' && !bestEffort;
  const options = {
    summary,
    startToCloseTimeout: step.timeout,
    retry: bestEffort || envelope.once ? { maximumAttempts: 1 } : QUICK_RETRIES,
    // An interrupted write must end before cleanup starts, or it could take effect afterwards and leak.
    cancellationType: guarded ? 'WAIT_CANCELLATION_COMPLETED' : 'TRY_CANCEL',
  } as const;
  if (step.local) return scheduleLocalActivity(labelledType(type, summary), [input, envelope], options);
  return scheduleActivity(type, [input, envelope], {
    ...options,
    taskQueue: taskQueue(step.program, step.role),
    scheduleToStartTimeout: step.patience,
    heartbeatTimeout: HEARTBEAT_TIMEOUT,
    priority: { priorityKey: PRIORITY_KEYS[step.background ? 'background' : 'fresh'][guarded ? 'write' : 'read'] },
  });
}

function timedOut({ timeoutType }: TimeoutFailure, step: ScheduledStep): Error {
  const { label, program, role, patience, timeout } = step;
  const whose = program === workflowInfo().taskQueue ? '' : ` of ${program}`;
  switch (timeoutType) {
    case 'SCHEDULE_TO_START':
      return notDone(
        new Error(
          `"${label}" was not picked up within ${formatDuration(patience)}: ` +
            `the ${role} role${whose} has no worker, or its queue is backed up`,
        ),
      );
    case 'HEARTBEAT':
      return new WorkerLostError(`the ${role} worker stopped responding during "${label}"`);
    default:
      return new Error(`"${label}" did not finish within ${formatDuration(timeout)}`);
  }
}
