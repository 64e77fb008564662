/**
 * Decides the phase and the time of the next pass from the result of the last one.
 *
 * Guarantees: only a converged pass can leave nothing scheduled. A forced pass that throws, or whose change is held, is
 * followed by a forced one.
 * Assumes: the caller sets the timer, and starts a pass earlier if something changes.
 */
import { backoff } from '../../resources/backoff.ts';
import { AWAITING_ROLLOUT } from '../../resources/change-policy/kind.ts';
import { HOUR, MINUTE, SECOND } from '../../resources/duration.ts';
import { BlockedError, messageOf, RetryLaterError, StaleError } from '../../resources/errors.ts';
import { truncate } from '../../resources/event.ts';
import { suspensionOf, type Resource } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import { blocked, type Outcome } from '../api/outcome.ts';
import { finalizerAction } from './finalizer.ts';
import type { ReportOutcome } from './health.ts';
import { NOTICED, type PassSummary, type Phase, type State } from './protocol.ts';

const FIRST_BACKOFF = 250;
const MAX_BACKOFF = 5 * MINUTE;
const MAX_WAIT = 10 * MINUTE;
/** An outside system can ask for any delay, and a mistake there must not stall a resource for a year. */
const MAX_REQUESTED_DELAY = HOUR;
/** A poll interval or a timeout can come from a user's spec, and may be longer than a date or a timer can hold. */
export const NEVER = 50 * 365 * 24 * HOUR;
/** A stale pass is repeated immediately. If that keeps happening it backs off, and finally counts as failed. */
const IMMEDIATE_RESTARTS = 3;
const MAX_RESTARTS = 8;

const UNSCHEDULED = { nextPassAt: undefined, nextCause: undefined, booked: undefined, expected: undefined };

export type PassResult =
  | Outcome
  | { type: 'failed'; reason: string; message: string; delay?: number | undefined }
  | { type: 'stale'; reason: string; message: string };

export const INTERRUPTED: PassResult = {
  type: 'stale',
  reason: 'Interrupted',
  message: 'the object was deleted during the pass',
};

export function resultOfError(error: unknown): PassResult {
  const message = messageOf(error);
  if (error instanceof BlockedError) return blocked(error.reason, message);
  if (error instanceof StaleError) return { type: 'stale', reason: 'StaleRead', message };
  const delay = error instanceof RetryLaterError ? error.delay : undefined;
  return { type: 'failed', reason: 'PassFailed', message, delay };
}

interface RequeueInput {
  now: number;
  /** The controller's poll interval for this object, if it has one. */
  poll?: number | undefined;
  /** Whether a change had been signalled for this pass. */
  changed?: boolean;
}

interface RequeueDecision {
  state: State;
  outcome: PassSummary['outcome'];
  /** The next pass is due at once, without a timer. */
  again?: boolean;
}

export function decideRequeue(
  before: State,
  result: PassResult,
  { now, poll = Infinity, changed }: RequeueInput,
): RequeueDecision {
  // After days in a planned wait, the first setback must not look as if it had lasted for days.
  const since =
    isPlannedWait(before) && result.type !== 'converged' && !isPlannedWait(result) ? undefined : before.since;
  const after: State = {
    ...before,
    ...UNSCHEDULED,
    passes: before.passes + 1,
    failures: 0,
    restarts: undefined,
    superseded: undefined,
    forced: undefined,
    since: result.type === 'converged' ? undefined : (since ?? new Date(now).toISOString()),
    reason: result.type === 'converged' ? undefined : truncate(result.reason),
    message: result.type === 'converged' ? undefined : truncate(result.message),
  };
  const next = (nextCause: string, delay: number) =>
    delay < NEVER && { nextCause, nextPassAt: new Date(now + Math.max(0, delay)).toISOString() };
  const settled = (outcome: Outcome['type'], phase: Phase, cause: string, delay: number): RequeueDecision => ({
    outcome,
    state: { ...after, phase, ...next(cause, delay) },
  });

  function failed(requested?: number, restarts?: number): RequeueDecision {
    const failures = before.failures + 1;
    const delay =
      requested === undefined
        ? backoff(failures, FIRST_BACKOFF, clamp(poll, MAX_BACKOFF))
        : clamp(requested, MAX_REQUESTED_DELAY);
    const state: State = { ...after, phase: 'Retrying', failures, restarts, forced: before.forced };
    return { outcome: 'failed', state: { ...state, ...next(`retry ${failures}`, delay) } };
  }

  switch (result.type) {
    case 'converged':
      return settled('converged', 'Converged', 'poll', result.pollAfter ?? poll);
    case 'waiting': {
      const longest = result.expected && result.delay !== undefined ? NEVER : MAX_WAIT;
      const { outcome, state } = settled('waiting', 'Waiting', 'recheck', Math.min(result.delay ?? poll, longest));
      // What a person has forced may be the very change that is held.
      const forced = result.reason === AWAITING_ROLLOUT ? before.forced : undefined;
      return { outcome, state: { ...state, forced, expected: result.expected || undefined } };
    }
    case 'blocked':
      return settled('blocked', 'Blocked', 'recheck', Math.min(result.delay ?? poll, poll, MAX_WAIT));
    case 'failed':
      return failed(result.delay);
    case 'stale': {
      // Conflicts are expected while an object keeps being edited, so they never add up to a failure.
      const restarts = Math.min(before.restarts ?? 0, changed ? IMMEDIATE_RESTARTS : Infinity) + 1;
      if (restarts > MAX_RESTARTS) return failed(undefined, restarts);
      const state = { ...after, restarts, failures: before.failures, forced: before.forced };
      if (restarts <= IMMEDIATE_RESTARTS)
        return { outcome: 'waiting', state: { ...state, phase: 'Reconciling' }, again: true };
      const delay = backoff(restarts - IMMEDIATE_RESTARTS, FIRST_BACKOFF, MAX_BACKOFF);
      return { outcome: 'waiting', state: { ...state, phase: 'Waiting', ...next('fresh read', delay) } };
    }
  }
}

/** Returns when the next retry is due, if only a provider's `wake` has started a pass during the backoff. */
export function interruptedBackoff({ phase, nextPassAt }: State, causes: readonly string[]): number | undefined {
  const isWoken = causes.every((cause) => cause.startsWith(NOTICED));
  return isWoken && phase === 'Retrying' && nextPassAt ? Date.parse(nextPassAt) : undefined;
}

/** Whether a pass has ended in a wait that may last for days without anything being wrong. */
export function isPlannedWait({ reason, expected }: Pick<State, 'reason' | 'expected'>): boolean {
  return expected === true || reason === AWAITING_ROLLOUT;
}

/** Makes sure that another pass follows if the object does not show this one's result, even if it has converged. */
export function requeueAfterReport(state: State, outcome: ReportOutcome, now: number): Partial<State> {
  if (outcome === 'reported') return { unreported: undefined };
  const unreported = (state.unreported ?? 0) + 1;
  const at = now + (outcome === 'refused' ? MAX_WAIT : backoff(unreported, SECOND, MAX_WAIT));
  // A retry keeps its time, because an outside system may have asked for it.
  if (state.phase === 'Retrying' || Date.parse(state.nextPassAt ?? '') <= at) return { unreported };
  return { unreported, nextCause: 'recheck', nextPassAt: new Date(at).toISOString() };
}

function clamp(delay: number, max: number): number {
  return Math.max(FIRST_BACKOFF, Math.min(delay, max));
}

/** Returns the state of an object that is suspended or waits only for other finalizers, and otherwise undefined. */
export function idleStateOf(controller: Controller, { metadata }: Resource): Partial<State> | undefined {
  const action = finalizerAction(controller, metadata);
  if (action === 'cleanup') return undefined;
  if (action === 'wait-for-others') {
    const message = truncate(`finalizers left: ${metadata.finalizers?.join(', ') ?? 'none'}`);
    return { phase: 'Deleting', reason: 'AwaitingFinalizers', message, ...UNSCHEDULED };
  }
  const suspension = suspensionOf(metadata);
  if (suspension === undefined) return undefined;
  return { phase: 'Suspended', reason: 'Suspended', message: truncate(suspension), ...UNSCHEDULED };
}
