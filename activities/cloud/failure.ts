import { retryAfter } from '../../lib/retry-after.ts';
import { BlockedError, messageOf, RetryLaterError } from '../../resources/errors.ts';

type Cloud = 'AWS' | 'GCP' | 'Azure';

/** What a cloud's error means for the next step. */
export type FailureCategory = 'throttled' | 'denied' | 'busy' | 'transient' | 'rejected';

/** An error reply or a failed operation, in terms that all three clouds share. */
export interface Failure {
  category: FailureCategory;
  status?: number | undefined;
  code: string;
  message: string;
  retryAfter?: string | null;
}

/** Text that varies between calls. It is removed because only identical Events are counted as one. */
const NOISE = [
  /Encoded authorization failure message: \S+/g,
  /\(?\b(request|trace|correlation|activity|tracking|operation)[ -]?id\b(:|=| is)? ?'?[\w-]*\d[\w-]*'?[.,]?\)?/gi,
  /\bTimestamp: [\d-]+[ T][\d:.]+Z?/gi,
  /\(Code: '[^']*'\)/g,
  /(?<=:assumed-role\/[^/\s]+)\/\S+/g,
];

export function categoryOfStatus(status: number | undefined): FailureCategory {
  if (status === 429) return 'throttled';
  if (status === 401 || status === 403) return 'denied';
  return status === undefined || status < 400 || status === 408 || status >= 500 ? 'transient' : 'rejected';
}

/** The SDK's error is never attached as the cause, because it holds the request and its message varies by call. */
export function errorFor(cloud: Cloud, action: string, failure: Failure, reason = reasonFor(failure)): Error {
  const delay = retryAfter(failure.retryAfter);
  const message = `${cloud} could not ${action}: ${withoutNoise(failure.message) || failure.code}`;
  switch (failure.category) {
    case 'throttled':
      // The cloud's message is left out, because Azure's contains counters and times.
      return new RetryLaterError(`${cloud} could not ${action}: too many requests (${failure.code})`, delay);
    case 'denied':
    case 'busy':
      return new RetryLaterError(message, delay);
    case 'transient':
      return delay === undefined ? new Error(message) : new RetryLaterError(message, delay);
    case 'rejected':
      return new BlockedError(reason, message);
  }
}

export function noCredentials(cloud: Cloud, error: unknown): RetryLaterError {
  return new RetryLaterError(`No usable ${cloud} credentials: ${withoutNoise(messageOf(error))}`);
}

function reasonFor({ code, message }: Failure): string {
  const aboutImage = /Image|AMI/.test(code) || /sourceImage|imageReference|\simage\s|\/images\//i.test(message);
  return aboutImage ? 'ImageRejected' : 'RequestRejected';
}

function withoutNoise(message: string): string {
  return NOISE.reduce((text, noise) => text.replace(noise, ''), message)
    .replace(/\s+/g, ' ')
    .trim();
}
