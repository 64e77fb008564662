import { SECOND } from '../../resources/duration.ts';
import { isRecord } from '../../resources/json.ts';

/**
 * Only the wording distinguishes an admission denial from a failed validation, because a webhook chooses its own code
 * and reason. A policy's denial says `forbidden` whatever its code is.
 */
const DENIAL = /admission webhook "[^"]*" denied the request|\S+(?: "[^"]*")? is forbidden: .*? denied request/;
const WEBHOOK_FAILURE = /Internal error occurred: failed calling webhook "/;
const ADMISSION = `(?:${DENIAL.source}|${WEBHOOK_FAILURE.source})`;
const [ADMISSION_AT_START, ADMISSION_ANYWHERE] = [new RegExp(`^${ADMISSION}`), new RegExp(ADMISSION)];

/** An error response from the API server, or from a proxy in front of it. */
export class ApiError extends Error {
  /** @internal */
  override readonly name = 'ApiError';
  /** The HTTP status code. */
  readonly status: number;
  /** The name of the object or namespace that the error is about. A 404 without it does not prove that one is gone. */
  readonly subject: string | undefined;
  /** True if a webhook or policy denied the request, or a webhook could not be called. Ignore `status` in that case. */
  readonly byAdmission: boolean;
  /** The `reason` of each cause that the API server listed, such as `NamespaceTerminating`. */
  readonly causes: unknown[];
  /** How many milliseconds the server asked the client to wait, if it did. */
  readonly retryAfter: number | undefined;

  /** `reply` is the parsed body, normally a `Status` object. `delay` is the `Retry-After` header in milliseconds. */
  constructor(status: number, reply: unknown, delay?: number) {
    super(isRecord(reply) && typeof reply.message === 'string' ? reply.message : `the API server answered ${status}`);
    this.status = status;
    const details = isRecord(reply) && isRecord(reply.details) ? reply.details : {};
    const { name, causes, retryAfterSeconds } = details;
    this.subject = typeof name === 'string' && name !== '' ? name : undefined;
    this.byAdmission = ADMISSION_AT_START.test(this.message);
    this.causes = Array.isArray(causes) ? causes.filter(isRecord).map(({ reason }) => reason) : [];
    this.retryAfter = delay ?? (typeof retryAfterSeconds === 'number' ? retryAfterSeconds * SECOND : undefined);
  }
}

/** Returns false for an admission error, whose 404 or 409 does not mean that the object is gone or has changed. */
export function hasStatus(error: unknown, status: number): error is ApiError {
  return error instanceof ApiError && error.status === status && !error.byAdmission;
}

/** Whether the API server has said that the object of this name does not exist. */
export function isNotFound(error: unknown, name: string): boolean {
  return hasStatus(error, 404) && error.subject === name;
}

/** Whether another program's output, such as Helm's, quotes an admission error. */
export function mentionsAdmission(output: string): boolean {
  return ADMISSION_ANYWHERE.test(output);
}
