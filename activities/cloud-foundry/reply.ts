import { STATUS_CODES } from 'node:http';
import { retryAfter } from '../../lib/retry-after.ts';
import { SECOND } from '../../resources/duration.ts';
import { RetryLaterError } from '../../resources/errors.ts';

const MAX_QUOTE = 400;
/** Any current Unix time is far above this value, which was reached in 2001. Any real delay is far below it. */
const UNIX_TIME_THRESHOLD = 1e9 * SECOND;

export interface Reply {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  /** Undefined if the body is not JSON. */
  json: unknown;
}

/**
 * Returns the status and the API's own `explanation`, with the `secrets` redacted. Error pages from routers and proxies
 * are never quoted, because their request IDs would make each attempt a new Event.
 */
export function describeReply({ status, headers }: Reply, explanation: string | undefined, secrets: string[]): string {
  const routerError = headers['x-cf-routererror'];
  // The router may append a socket's addresses to its one-word reason.
  const routerReason = typeof routerError === 'string' ? /^\w+/.exec(routerError)?.[0] : undefined;
  let text = explanation ?? (routerReason ? `from the router: ${routerReason}` : STATUS_CODES[status]) ?? '';
  for (const secret of secrets.toSorted((a, b) => b.length - a.length)) text = text.replaceAll(secret, '[redacted]');
  return `${status} ${text.replace(/\s+/g, ' ').slice(0, MAX_QUOTE)}`.trim();
}

/** The error for a reply that means the same from UAA and the CF API. `setting` names the server's URL setting. */
export function commonError(reply: Reply, message: string, setting: string): Error {
  if (reply.status === 429 || reply.status === 503) return new RetryLaterError(message, delayOf(reply));
  return new Error(reply.status >= 500 ? message : `${message}; check ${setting}`);
}

function delayOf({ headers }: Reply): number | undefined {
  const given = retryAfter(headers['retry-after']) ?? 0;
  // The CF API's rate limiter sends the Unix time of its next window, where HTTP has a number of seconds to wait.
  const delay = given > UNIX_TIME_THRESHOLD ? given - Date.now() : given;
  // With a clock that runs ahead of the server's, retrying at once would be a busy loop.
  return delay > 0 ? delay : undefined;
}
