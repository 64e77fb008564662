import { BlockedError, messageOf, RetryLaterError, StaleError } from '../../resources/errors.ts';
import { ApiError } from './api-error.ts';
import { NotInstalledError } from './discovery.ts';

/**
 * Turns a failed call to the API server into an error that says what should happen next.
 * @param action Completes "could not …".
 */
export function classifyError(action: string, error: unknown): Error {
  const message = `could not ${action}: ${messageOf(error)}`;
  if (error instanceof NotInstalledError) return new RetryLaterError(message);
  if (error instanceof BlockedError) return new BlockedError(error.reason, message);
  if (!(error instanceof ApiError)) return new Error(message);
  // A webhook or a policy may be changed or mended without any object that we watch changing.
  if (error.byAdmission) return new RetryLaterError(message, error.retryAfter || undefined);
  // The pass's own object is about to go too, so this is nobody's fault.
  if (error.causes.includes('NamespaceTerminating')) return new StaleError(message);

  switch (error.status) {
    // Deleted since the pass read it, if it is the API server that says so.
    case 404:
      return error.subject === undefined ? new Error(message) : new StaleError(message);
    // Changed or created since the pass read it.
    case 409:
      return new StaleError(message);
    case 400:
    case 413:
    case 422:
      return new BlockedError('Rejected', message);
    // RBAC, a quota or a built-in admission plugin, which may be mended in the same way.
    case 403:
      return new RetryLaterError(message);
    default:
      return error.retryAfter === undefined ? new Error(message) : new RetryLaterError(message, error.retryAfter);
  }
}
