/**
 * Runs a service's steps as Temporal activities.
 *
 * Guarantees: a step gets at most three attempts, and `BlockedError`, `RetryLaterError` and `StaleError` keep their
 * types. Unless it is best-effort, a cancelled write is waited for.
 * Assumes: activities are idempotent, and call `checkDeadline` before each write.
 */
import {
  ActivityFailure,
  ApplicationFailure,
  isCancellation,
  log,
  scheduleActivity,
  scheduleLocalActivity,
  sleep,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow';
import type { PlannedStep } from '../../resources/changes.ts';
import { formatDuration, MINUTE, SECOND } from '../../resources/duration.ts';
import { BlockedError, messageOf, RetryLaterError, StaleError } from '../../resources/errors.ts';
import { truncate } from '../../resources/event.ts';
import { assertPayloadFits } from '../../resources/payload.ts';
import type { Activities, Client, Service, Step } from '../api/service.ts';
import type { DryRun } from './dry-run.ts';
import type { OutsideCalls } from './outside-calls.ts';
import type { PassGuard } from './pass-guard.ts';
import { labelledType, taskQueue, type Envelope } from './protocol.ts';
import type { TaskBudget } from './task-budget.ts';
import type { StepReport } from './telemetry.ts';

const LOCAL = { timeout: 10 * SECOND, patience: 30 * SECOND };
const REMOTE = { timeout: MINUTE, patience: MINUTE };
/** Workers send a heartbeat every second. This is how long it takes to notice that one has died. */
const HEARTBEAT_TIMEOUT = 5 * SECOND;
/** Enough to survive a dropped connection or a dead worker. The lifecycle's backoff handles longer failures. */
const QUICK_RETRIES = { maximumAttempts: 3, initialInterval: 100 };
/**
 * The order on a role's task queue, lowest first. New changes go before retries and polls. Within each group, writes go
 * before reads, because the read that a write is based on gets older while the write is queued.
 */
const PRIORITY_KEYS = { fresh: { write: 2, read: 3 }, background: { write: 4, read: 5 } };

export interface StepContext {
  /** When the pass last read its own object. Without this, writes have no deadline. */
  readAt?: () => number;
  /** Called before a remote activity or a sleep. These end the workflow task, which makes the pass visible. */
  onSlowStep?: () => void;
  /** Called after a remote activity or a sleep. */
  onResumed?: () => void;
  /** The pass was started by a timer or a new build, and not by a change or a person. */
  background?: boolean | undefined;
  outsideCalls?: OutsideCalls;
  guard?: PassGuard;
  budget?: TaskBudget;
  /** If set, writes are only described. */
  dryRun?: DryRun | undefined;
  /** Each step adds an entry to this list. */
  reports?: StepReport[];
}

export function createServiceClient<A extends Activities>(
  service: Service<A>,
  context: StepContext = {},
): Client<Service<A>> {
  const steps: [string, Step<unknown>][] = Object.entries(service.steps);
  const calls = steps.map(([name, step]) => [
    name,
    (input: unknown) =>
      tracked(context, () => (step.isPreview ? runPreview : run)(service, name, step, input, context)),
  ]);
  return Object.fromEntries(calls) as Client<Service<A>>;
}

function tracked<T>({ guard }: StepContext, step: () => Promise<T>): Promise<T> {
  return guard ? guard.track(step) : step();
}

const runPreview: typeof run = async (service, name, step, input, context) => {
  if (!context.dryRun?.runsPreviews) return [];
  return context.dryRun.addPreview((await run(service, name, step, input, context)) as PlannedStep[]);
};

async function run(service: Service, name: string, step: Step<unknown>, input: unknown, context: StepContext) {
  const { timeout, patience } = { ...(step.local ? LOCAL : REMOTE), ...step };
  const summary = truncate(step.describe(input), 200);
  const guarded = step.effect === 'write' && !step.bestEffort;
  const deadline = guarded && context.readAt ? context.readAt() + patience : undefined;
  const manifests = context.dryRun?.manifests;
  const envelope: Envelope = { deadline, manifests: manifests?.objects };
  const resultOf = (activity: Promise<unknown>) => manifests?.unwrap(service.role, activity) ?? activity;
  const type = `${service.name}.${name}`;
  const options = {
    summary,
    startToCloseTimeout: timeout,
    retry: step.bestEffort ? { maximumAttempts: 1 } : QUICK_RETRIES,
    // An interrupted write must end before cleanup starts, or it could take effect afterwards and leak.
    cancellationType: guarded ? 'WAIT_CANCELLATION_COMPLETED' : 'TRY_CANCEL',
  } as const;

  context.dryRun?.throwIfStopped();
  if (context.dryRun && step.effect === 'write') return context.dryRun.outsideWrite(step, summary);

  function runRemotely(): Promise<unknown> {
    context.onSlowStep?.();
    context.budget?.reset();
    const activity = scheduleActivity(type, [input, envelope], {
      ...options,
      taskQueue: taskQueue(workflowInfo().taskQueue, service.role),
      scheduleToStartTimeout: patience,
      heartbeatTimeout: HEARTBEAT_TIMEOUT,
      priority: { priorityKey: PRIORITY_KEYS[context.background ? 'background' : 'fresh'][guarded ? 'write' : 'read'] },
    });
    return resultOf(activity);
  }

  if (context.budget?.exhausted) await context.budget.startNewTask();
  const report: StepReport = { type, label: summary, start: Date.now(), end: Date.now() };
  context.reports?.push(report);
  function reported(result: unknown): unknown {
    const error = step.errorIn?.(result);
    if (error) report.error = truncate(error.message);
    return result;
  }
  try {
    if (step.local) {
      if (context.budget && step.effect === 'write') context.budget.hasWritten = true;
      const result: unknown = await resultOf(
        scheduleLocalActivity(labelledType(type, summary), [input, envelope], options),
      );
      context.budget?.spend(result);
      return reported(result);
    }
    assertPayloadFits(`the input of "${summary}"`, input);
    // A best-effort step reports what has already happened, so an edit does not cancel it.
    return reported(
      await (context.outsideCalls && !step.bestEffort
        ? context.outsideCalls.run(summary, step.effect, runRemotely)
        : runRemotely()),
    );
  } catch (failure) {
    if (isCancellation(failure)) throw failure;
    const cause = failure instanceof ActivityFailure ? failure.cause : failure;
    const error =
      cause instanceof TimeoutFailure
        ? timedOut(cause, summary, service.role, { timeout, patience })
        : fromFailure(cause);
    report.error = truncate(error.message);
    if (!step.bestEffort) throw error;
    log.warn(`skipped: ${summary}`, { error: error.message });
    return undefined;
  } finally {
    report.end = Date.now();
    if (!step.local) context.onResumed?.();
  }
}

export async function durableSleep(milliseconds: number, label: string, context: StepContext): Promise<void> {
  if (context.dryRun) return context.dryRun.sleep(`sleep ${formatDuration(milliseconds)}: ${label}`);
  const start = Date.now();
  await tracked(context, () => {
    context.onSlowStep?.();
    context.budget?.reset();
    return sleep(milliseconds, { summary: truncate(label, 200) });
  });
  context.onResumed?.();
  context.reports?.push({ type: 'sleep', label, start, end: Date.now() });
}

function timedOut({ timeoutType }: TimeoutFailure, step: string, role: string, limits: typeof REMOTE): Error {
  switch (timeoutType) {
    case 'SCHEDULE_TO_START':
      return new Error(
        `"${step}" was not picked up within ${formatDuration(limits.patience)}: ` +
          `the ${role} role has no worker, or its queue is backed up`,
      );
    case 'HEARTBEAT':
      return new Error(`the ${role} worker stopped responding during "${step}"`);
    default:
      return new Error(`"${step}" did not finish within ${formatDuration(limits.timeout)}`);
  }
}

/** The inverse of `toFailure` in `workers/runtime/activity.ts`. */
function fromFailure(failure: unknown): Error {
  if (failure instanceof BlockedError || failure instanceof StaleError) return failure;
  if (!(failure instanceof ApplicationFailure)) return new Error(messageOf(failure));
  const [detail] = failure.details ?? [];
  switch (failure.type) {
    case 'BlockedError':
      return new BlockedError(String(detail), failure.message);
    case 'RetryLaterError':
      return new RetryLaterError(failure.message, typeof detail === 'number' ? detail : undefined);
    case 'StaleError':
      return new StaleError(failure.message);
    default:
      return new Error(failure.message);
  }
}
