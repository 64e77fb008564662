import { messageOf } from '../../../resources/errors.ts';
import { categoryOfStatus, type Failure, type FailureCategory } from '../failure.ts';

export interface SdkError extends Error {
  statusCode?: number;
  code?: string;
  response?: { headers: { get(name: string): string | undefined } };
}

interface AzureFailure extends Failure {
  /** True if a long-running operation failed, as opposed to a single request. */
  ended?: boolean;
}

const CATEGORIES: [RegExp, FailureCategory][] = [
  [/TooManyRequests|Throttl/, 'throttled'],
  [/^Conflict|InProgress$|Preempted|Canceled|AllocationFailed$/, 'busy'],
  [/Internal|Retryable|Time(d)?Out/i, 'transient'],
];

export function failureOf(error: SdkError): AzureFailure {
  // The SDK's poller reports how an operation ended only in its error message.
  const failed = /^The long-running operation has failed(?:\. (\S+)\. (.*))?/s.exec(error.message);
  if (failed ?? error.message === 'Operation was canceled') {
    const [, code = failed ? 'InternalError' : 'Canceled', message = error.message] = failed ?? [];
    return { category: categoryOfCode(code) ?? 'rejected', code, message, ended: true };
  }
  const { statusCode: status, code = String(status) } = error;
  return {
    category: status === 429 ? 'throttled' : (categoryOfCode(code) ?? categoryOfStatus(status)),
    status,
    code,
    message: messageOf(error),
    retryAfter: error.response?.headers.get('retry-after'),
  };
}

function categoryOfCode(code: string): FailureCategory | undefined {
  return CATEGORIES.find(([pattern]) => pattern.test(code))?.[1];
}
