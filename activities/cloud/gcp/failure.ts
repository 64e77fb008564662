import type { protos } from '@google-cloud/compute';
import { z } from 'zod';
import { tryParseJson } from '../../../lib/json.ts';
import { messageOf } from '../../../resources/errors.ts';
import { categoryOfStatus, type Failure, type FailureCategory } from '../failure.ts';

export type Operation = protos.google.cloud.compute.v1.IOperation;

/** Replies spell a code `rateLimitExceeded`, and operations `RATE_LIMIT_EXCEEDED`. Both quotas come with status 403. */
const CATEGORIES: [RegExp, FailureCategory][] = [
  [/rate_?(limit_?)?exceeded/i, 'throttled'],
  [/quota_?exceeded/i, 'rejected'],
  [/not_?ready|already_?exists/i, 'busy'],
];

const ErrorBody = z.object({
  error: z.object({ message: z.string(), errors: z.array(z.object({ reason: z.string() })).optional() }),
});

interface HttpError extends Error {
  response?: { status: number; headers: Headers; data: unknown };
}

/** The generated clients wrap the HTTP error, and map its status to a coarser gRPC code. */
export function failureOfRequest(error: HttpError): Failure {
  const { response, message: text } = error.response ? error : ((error.cause ?? error) as HttpError);
  // The generated clients stream their replies, which leaves the body in the error's message. A proxy may have sent it.
  const body = (ErrorBody.safeParse(response?.data).data ?? ErrorBody.safeParse(tryParseJson(text)).data)?.error;
  const code = body?.errors?.[0]?.reason ?? String(response?.status);
  const message = body?.message ?? (response ? `status ${response.status}` : messageOf(error));
  return { ...failure(response?.status, code, message), retryAfter: response?.headers.get('retry-after') };
}

export function failureOfOperation({ error, httpErrorStatusCode }: Operation): Failure | undefined {
  if (!error) return undefined;
  const errors = error.errors ?? [];
  const message = errors.map((each) => each.message).join(' ');
  return failure(httpErrorStatusCode ?? undefined, errors[0]?.code ?? 'UNKNOWN', message);
}

function failure(status: number | undefined, code: string, message: string): Failure {
  const category = CATEGORIES.find(([pattern]) => pattern.test(code))?.[1] ?? categoryOfStatus(status);
  return { category, status, code, message };
}
