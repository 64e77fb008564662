/**
 * Converts an activity's error to a Temporal failure, and back.
 *
 * Guarantees: the history gets an error's message but not the error object, which may hold an SDK's request and its
 * credentials. An error keeps its type, and the mark of `notDone`.
 */
import { ApplicationFailure } from '@temporalio/workflow';
import {
  BlockedError,
  ExpiredError,
  isNotDone,
  messageOf,
  notDone,
  RetryLaterError,
  StaleError,
} from '../../resources/errors.ts';
import { truncate } from '../../resources/event.ts';

const EXPIRED = 'expired';
const NOT_DONE = 'not done';

/** @param mayRetry Decides whether an error of no particular type gets another attempt. */
export function toFailure(error: unknown, mayRetry = () => false): ApplicationFailure {
  const message = truncate(messageOf(error), 4096);
  const failure = (type: string, detail: unknown, nonRetryable = true) =>
    new ApplicationFailure(message, type, nonRetryable, isNotDone(error) ? [detail, NOT_DONE] : [detail]);
  if (error instanceof BlockedError) return failure(error.name, error.reason);
  if (error instanceof RetryLaterError) return failure(error.name, error.delay);
  if (error instanceof StaleError) return failure(error.name, error instanceof ExpiredError ? EXPIRED : undefined);
  return failure('Error', undefined, !mayRetry());
}

export function fromFailure(failure: unknown): Error {
  if (failure instanceof BlockedError || failure instanceof StaleError) return failure;
  if (!(failure instanceof ApplicationFailure)) return new Error(messageOf(failure));
  const [detail, mark] = failure.details ?? [];
  const error = errorOf(failure, detail);
  return mark === NOT_DONE ? notDone(error) : error;
}

function errorOf({ type, message }: ApplicationFailure, detail: unknown): Error {
  switch (type) {
    case 'BlockedError':
      return new BlockedError(String(detail), message);
    case 'RetryLaterError':
      return new RetryLaterError(message, typeof detail === 'number' ? detail : undefined);
    case 'StaleError':
      return detail === EXPIRED ? new ExpiredError(message) : new StaleError(message);
    default:
      return new Error(message);
  }
}
