import { SECOND } from '../../resources/duration.ts';
import { isRecord } from '../../resources/json.ts';

/**
 * Only the wording tells a denial from a failed validation, since a webhook chooses the code and the reason itself.
 * A policy's denial is worded as `forbidden` whatever its code.
 */
const DENIAL = /admission webhook "[^"]*" denied the request|\S+(?: "[^"]*")? is forbidden: .*? denied request/;
const WEBHOOK_FAILURE = /Internal error occurred: failed calling webhook "/;
const ADMISSION = `(?:${DENIAL.source}|${WEBHOOK_FAILURE.source})`;
const [ADMISSION_AT_START, ADMISSION_ANYWHERE] = [new RegExp(`^${ADMISSION}`), new RegExp(ADMISSION)];

/** A refusal by the API server, or by whatever stands in front of it. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly status: number;
  /** The name of the object or namespace that it is about. A 404 without one says nothing of any object. */
  readonly subject: string | undefined;
  /** A webhook or a policy denied the request, or a webhook could not be called. The status then means nothing. */
  readonly byAdmission: boolean;
  /** Such as `NamespaceTerminating`. */
  readonly causes: unknown[];
  /** In milliseconds. */
  readonly retryAfter: number | undefined;

  /** @param reply A `Status` object, or text from whatever stands in front of the API server. */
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

/** False for a refusal by admission, whose 404 or 409 does not mean that the object is gone or has changed. */
export function hasStatus(error: unknown, status: number): error is ApiError {
  return error instanceof ApiError && error.status === status && !error.byAdmission;
}

/** Whether the API server has said that the object of this name does not exist. */
export function isNotFound(error: unknown, name: string): boolean {
  return hasStatus(error, 404) && error.subject === name;
}

/** Whether another program's output, such as Helm's, quotes a refusal by admission. */
export function mentionsAdmission(output: string): boolean {
  return ADMISSION_ANYWHERE.test(output);
}
