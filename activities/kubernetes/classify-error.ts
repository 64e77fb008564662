import { BlockedError, messageOf, notDone, RetryLaterError, StaleError } from '../../resources/errors.ts';
import { ApiError } from './api-error.ts';
import { NotInstalledError } from './discovery.ts';

/** Awaits a request, and classifies its error. */
export async function classified<T>(action: string, request: Promise<T>): Promise<T> {
  try {
    return await request;
  } catch (error) {
    throw classifyUnlessStale(action, error);
  }
}

/** Like `classified`, for the only write of an activity. If the API server refuses it, the activity has had no effect. */
export function classifiedWrite<T>(action: string, request: Promise<T>): Promise<T> {
  return request.catch((error: unknown) => {
    const failure = classifyUnlessStale(action, error);
    const refused =
      error instanceof ApiError
        ? error.status < 500 || error.byAdmission
        : error instanceof NotInstalledError || error instanceof BlockedError;
    throw refused ? notDone(failure) : failure;
  });
}

function classifyUnlessStale(action: string, error: unknown): Error {
  return error instanceof StaleError ? error : classifyError(action, error);
}

/** Returns an error whose type says what should happen next. `action` completes "could not …". */
export function classifyError(action: string, error: unknown): Error {
  const message = `could not ${action}: ${messageOf(error)}`;
  if (error instanceof NotInstalledError) return new RetryLaterError(message);
  if (error instanceof BlockedError) return new BlockedError(error.reason, message);
  if (!(error instanceof ApiError)) return new Error(message);
  // A webhook or a policy can be fixed without a change to any watched object, so the pass must retry.
  if (error.byAdmission) return new RetryLaterError(message, error.retryAfter || undefined);
  // The pass's own object is about to be deleted too, so this does not count as a failure.
  if (error.causes.includes('NamespaceTerminating')) return new StaleError(message);

  switch (error.status) {
    // The object was deleted since the pass read it, unless the 404 came from a proxy.
    case 404:
      return error.subject === undefined ? new Error(message) : new StaleError(message);
    // The object was changed or created since the pass read it.
    case 409:
      return new StaleError(message);
    case 400:
    case 413:
    case 422:
      return new BlockedError('Rejected', message);
    // RBAC, a quota or a built-in admission plugin. These too can be fixed without a change to a watched object.
    case 403:
      return new RetryLaterError(message);
    default:
      return error.retryAfter === undefined ? new Error(message) : new RetryLaterError(message, error.retryAfter);
  }
}
