/** What follows from the way that a pass ended: the phase, and when the next pass is due. */
import { backoff } from '../../resources/backoff.ts';
import { HOUR, MINUTE } from '../../resources/duration.ts';
import { BlockedError, messageOf, RetryLaterError, StaleError } from '../../resources/errors.ts';
import { truncate } from '../../resources/event.ts';
import { blocked, type Outcome } from '../api/outcome.ts';
import type { PassSummary, Phase, State } from './protocol.ts';

const FIRST_BACKOFF = 250;
const MAX_BACKOFF = 5 * MINUTE;
const MAX_WAIT = 10 * MINUTE;
/** An outside system may name any delay; one mistake there must not park a resource for a year. */
const MAX_NAMED_DELAY = HOUR;
/** A poll comes from a user's spec, and may be more than a date or a timer can hold. */
const NEVER = 50 * 365 * 24 * HOUR;
/** A stale pass is run again at once. If that keeps happening it backs off, and in the end counts as failed. */
const FREE_RESTARTS = 3;
const MAX_RESTARTS = 8;

const UNSCHEDULED = { nextPassAt: undefined, nextCause: undefined, booked: undefined };

export type PassResult =
  | Outcome
  | { type: 'failed'; reason: string; message: string; delay?: number | undefined }
  | { type: 'stale'; reason: string; message: string };

export function resultOfError(error: unknown): PassResult {
  const message = messageOf(error);
  if (error instanceof BlockedError) return blocked(error.reason, message);
  if (error instanceof StaleError) return { type: 'stale', reason: 'StaleRead', message };
  return {
    type: 'failed',
    reason: 'PassFailed',
    message,
    delay: error instanceof RetryLaterError ? error.delay : undefined,
  };
}

export interface RequeueInput {
  now: number;
  /** The controller's interval for this object, if it has one. */
  poll?: number | undefined;
  /** Whether a change had been signalled for this pass. */
  changed?: boolean;
}

export interface RequeueDecision {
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
  const after: State = {
    ...before,
    ...UNSCHEDULED,
    passes: before.passes + 1,
    failures: 0,
    restarts: undefined,
    superseded: undefined,
    forced: undefined,
    reason: result.type === 'converged' ? undefined : truncate(result.reason),
    message: result.type === 'converged' ? undefined : truncate(result.message),
  };
  const next = (nextCause: string, delay: number) =>
    delay < NEVER && { nextCause, nextPassAt: new Date(now + Math.max(0, delay)).toISOString() };
  const settled = (outcome: Outcome['type'], phase: Phase, cause: string, delay: number): RequeueDecision => ({
    outcome,
    state: { ...after, phase, ...next(cause, delay) },
  });

  function failed(named?: number, restarts?: number): RequeueDecision {
    const failures = before.failures + 1;
    const delay =
      named === undefined ? backoff(failures, FIRST_BACKOFF, clamp(poll, MAX_BACKOFF)) : clamp(named, MAX_NAMED_DELAY);
    const state: State = { ...after, phase: 'Retrying', failures, restarts, forced: before.forced };
    return { outcome: 'failed', state: { ...state, ...next(`retry ${failures}`, delay) } };
  }

  switch (result.type) {
    case 'converged':
      return settled('converged', 'Converged', 'poll', result.pollAfter ?? poll);
    case 'waiting':
      return settled('waiting', 'Waiting', 'recheck', Math.min(result.delay ?? poll, MAX_WAIT));
    case 'blocked':
      return settled('blocked', 'Blocked', 'recheck', Math.min(poll, MAX_WAIT));
    case 'failed':
      return failed(result.delay);
    case 'stale': {
      // An object that keeps being edited explains any number of conflicts.
      const restarts = Math.min(before.restarts ?? 0, changed ? FREE_RESTARTS : Infinity) + 1;
      if (restarts > MAX_RESTARTS) return failed(undefined, restarts);
      const state = { ...after, restarts, failures: before.failures, forced: before.forced };
      if (restarts <= FREE_RESTARTS)
        return { outcome: 'waiting', state: { ...state, phase: 'Reconciling' }, again: true };
      const delay = backoff(restarts - FREE_RESTARTS, FIRST_BACKOFF, MAX_BACKOFF);
      return { outcome: 'waiting', state: { ...state, phase: 'Waiting', ...next('fresh read', delay) } };
    }
  }
}

function clamp(delay: number, most: number): number {
  return Math.max(FIRST_BACKOFF, Math.min(delay, most));
}

/** A state in which no pass runs and none is scheduled. */
export function idleState(phase: 'Suspended' | 'Deleting', reason: string, message: string): Partial<State> {
  return { phase, reason, message: truncate(message), ...UNSCHEDULED };
}
