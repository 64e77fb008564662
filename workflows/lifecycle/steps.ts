/**
 * Takes a pass's steps: it labels each one, gives a write its deadline, and hands the step to the runtime.
 *
 * Guarantees: in a dry run, no write is taken. After a pass has been halted, only a `once` that has written goes on.
 * Assumes: activities call `checkDeadline` before each write.
 */
import { isCancellation } from '@temporalio/workflow';
import type { PlannedStep } from '../../resources/changes.ts';
import { formatDuration, MINUTE, SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { truncate } from '../../resources/event.ts';
import { assertPayloadFits } from '../../resources/payload.ts';
import type { Activities, Client, Service, Step } from '../api/service.ts';
import type { DryRun } from './dry-run.ts';
import type { Freshness } from './freshness.ts';
import type { Halt } from './halt.ts';
import type { OutsideCalls } from './outside-calls.ts';
import type { PassGuard } from './pass-guard.ts';
import type { Envelope } from './protocol.ts';
import type { Enclosure, Runtime, ScheduledStep } from './runtime.ts';
import type { TaskBudget } from './task-budget.ts';
import type { StepReport } from './telemetry.ts';

const LOCAL = { timeout: 10 * SECOND, patience: 30 * SECOND };
const REMOTE = { timeout: MINUTE, patience: MINUTE };
/** By default, Temporal may fire a timer up to a second late, and a worker still has to pick up the task. */
const TIMER_SLACK = 2 * SECOND;
const MAX_LABEL = 200;

export interface StepContext {
  runtime: Runtime;
  /** Gives writes their deadlines. Without this, they have none. */
  freshness?: Freshness | undefined;
  /** Set for the steps that a controller's code takes, and not for those that the lifecycle takes on its behalf. */
  controlled?: { halt: Halt };
  /** Called before a remote activity or a sleep. These end the workflow task, which makes the pass visible. */
  onSlowStep?: () => void;
  /** Called after a remote activity or a sleep. */
  onResumed?: () => void;
  /** Called after each step and sleep, with its start and the milliseconds that it was allowed to take. */
  onTimeSpent?: (start: number, allowed: number) => void;
  /** The pass was started by a timer or a new build, and not by a change or a person. */
  background?: boolean | undefined;
  outsideCalls?: OutsideCalls | undefined;
  guard?: PassGuard;
  budget?: TaskBudget;
  /** If set, writes are only described. */
  dryRun?: DryRun | undefined;
  /** Each step adds an entry to this list. */
  reports?: StepReport[];
}

export function createServiceClient<A extends Activities>(
  service: Service<A>,
  context: StepContext,
): Client<Service<A>> {
  const steps: [string, Step<unknown>][] = Object.entries(service.steps);
  const calls = steps.map(([name, step]) => [
    name,
    (input: unknown) =>
      tracked(context, () => (step.isPreview ? runPreview : run)(service, name, step, input, context)),
  ]);
  return Object.fromEntries(calls) as Client<Service<A>>;
}

/** Returns a step's label as it is shown, which includes the durable step that it is a part of. */
export function labelIn(context: StepContext, label: string): string {
  return truncate((enclosureOf(context)?.prefix ?? '') + label, MAX_LABEL);
}

function enclosureOf({ runtime, controlled }: StepContext): Enclosure | undefined {
  return controlled && runtime.enclosure();
}

function tracked<T>({ guard }: StepContext, step: () => Promise<T>): Promise<T> {
  return guard ? guard.track(step) : step();
}

const runPreview: typeof run = async (service, name, step, input, context) => {
  if (!context.dryRun?.runsPreviews) return [];
  return context.dryRun.addPreview((await run(service, name, step, input, context)) as PlannedStep[]);
};

async function run(service: Service, name: string, step: Step<unknown>, input: unknown, context: StepContext) {
  const { runtime, dryRun, freshness } = context;
  const { timeout, patience } = { ...(step.local ? LOCAL : REMOTE), ...step };
  const { attempt, token } = enclosureOf(context) ?? {};
  const label = labelIn(context, step.describe(input));
  const guarded = step.effect === 'write' && !step.bestEffort;
  const mustFinish = attempt?.mayHaveEffect === true;
  const type = `${service.name}.${name}`;
  const program = step.delegate?.(input as never).program ?? runtime.program();

  if (!mustFinish) context.controlled?.halt.throwIfHalted();
  dryRun?.throwIfStopped();
  if (dryRun && step.effect === 'write') return dryRun.outsideWrite(step, label);

  // A `once` must not be left half done, and another of its branches may write while this one reads.
  function send(envelope: Envelope, interruptible = !attempt): Promise<unknown> {
    const manifests = dryRun?.manifests;
    const scheduled: ScheduledStep = {
      type,
      program,
      role: service.role,
      effect: step.effect,
      bestEffort: step.bestEffort,
      // A local activity runs again if its workflow task is lost.
      local: step.local === true && !envelope.once && program === runtime.program(),
      label,
      input,
      envelope: { ...envelope, manifests: manifests?.objects },
      timeout,
      patience,
      background: context.background,
      unwrap: manifests && ((activity) => manifests.unwrap(service.role, activity)),
    };
    if (interruptible) return take(step, scheduled, context);
    return runtime.uninterrupted(() => take(step, scheduled, { ...context, outsideCalls: undefined }));
  }

  if (!guarded) return send({ token });
  const write =
    attempt?.nextWrite({ type, label, timeout, patience }, send) ?? ((deadline?: number) => send({ deadline }));
  return freshness && !mustFinish ? freshness.guard(patience, write) : write();
}

async function take(step: Step<unknown>, scheduled: ScheduledStep, context: StepContext): Promise<unknown> {
  const { runtime, budget, outsideCalls } = context;
  const { type, label, local, effect, bestEffort } = scheduled;

  async function runLocally(): Promise<unknown> {
    if (budget && effect === 'write') budget.hasWritten = true;
    const result = await runtime.schedule(scheduled);
    budget?.spend(result);
    return result;
  }

  function runRemotely(): Promise<unknown> {
    assertPayloadFits(`the input of "${label}"`, scheduled.input, { sent: false });
    function schedule(): Promise<unknown> {
      context.onSlowStep?.();
      budget?.reset();
      return runtime.schedule(scheduled);
    }
    // A best-effort step reports what has already happened, so an edit does not cancel it.
    return outsideCalls && !bestEffort ? outsideCalls.run(label, effect, schedule) : schedule();
  }

  if (budget?.exhausted) await budget.startNewTask();
  const report: StepReport = { type, label, start: Date.now(), end: Date.now() };
  context.reports?.push(report);
  try {
    const result = await (local ? runLocally() : runRemotely());
    const error = step.errorIn?.(result);
    if (error) report.error = truncate(error.message);
    return result;
  } catch (error) {
    if (isCancellation(error)) throw error;
    report.error = truncate(messageOf(error));
    if (!bestEffort) throw error;
    runtime.log('warn', `skipped: ${label}`, { error: messageOf(error) });
    return undefined;
  } finally {
    report.end = Date.now();
    context.onTimeSpent?.(report.start, scheduled.timeout);
    if (!local) context.onResumed?.();
  }
}

export async function durableSleep(milliseconds: number, label: string, context: StepContext): Promise<void> {
  const { runtime, dryRun } = context;
  const mustFinish = enclosureOf(context)?.attempt?.mayHaveEffect;
  if (!mustFinish) context.controlled?.halt.throwIfHalted();
  if (dryRun) return dryRun.sleep(labelIn(context, `sleep ${formatDuration(milliseconds)}: ${label}`));

  const start = Date.now();
  const sleep = () => runtime.sleep(milliseconds, labelIn(context, label));
  await tracked(context, () => {
    context.onSlowStep?.();
    context.budget?.reset();
    return mustFinish ? runtime.uninterrupted(sleep) : sleep();
  });
  context.onResumed?.();
  context.onTimeSpent?.(start, milliseconds + TIMER_SLACK);
  context.reports?.push({ type: 'sleep', label, start, end: Date.now() });
}
