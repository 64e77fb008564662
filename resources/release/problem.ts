import { BlockedError, RetryLaterError } from '../errors.ts';

/** The longest message in a condition about a release. A refusal lists its findings there. */
export const MAX_MESSAGE = 8192;

export type FailureReason = 'InstallFailed' | 'UpgradeFailed' | 'ReconcileFailed';

/** Why a release is not as it should be. The reason and the message go into its owner's status. */
export interface Problem {
  reason: string;
  message: string;
  /** `retry`: it may be fixed without a change to the owner or its bundle. `person`: the owner is blocked. */
  remedy: 'wait' | 'retry' | 'person';
  /** How long to wait, in milliseconds. */
  delay?: number | undefined;
  /** The digest of content that the API server rejected. */
  rejected?: string;
}

/** Returns the error that a step's problem stands for. Having to wait is not an error. */
export function errorOf(problem: Problem | undefined): Error | undefined {
  if (!problem || problem.remedy === 'wait') return undefined;
  const { reason, message, remedy } = problem;
  return remedy === 'person' ? new BlockedError(reason, message) : new RetryLaterError(message);
}
