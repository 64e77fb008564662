import { BlockedError, findCondition, isDeleting, RetryLaterError } from '../../workflows/api/index.ts';
import { hasOurProvisioner, type Bundle } from './kinds.ts';
import { bundleNameProblem } from './storage.ts';

/** The longest message in an instance's condition. A refusal lists its findings there. */
export const MAX_MESSAGE = 8192;

export type FailureReason = 'InstallFailed' | 'UpgradeFailed' | 'ReconcileFailed';

/** Why an instance is not installed. The reason and the message go into its condition. */
export interface Problem {
  reason:
    | FailureReason
    | `Bundle${'LookupFailed' | 'UnpackPending' | 'UnpackRunning' | 'UnpackFailing'}`
    | 'ErrorGettingReleaseState';
  message: string;
  /** `retry`: it may be fixed without a change to the instance or its Bundle. `person`: the instance is blocked. */
  remedy: 'wait' | 'retry' | 'person';
  /** How long to wait, in milliseconds. */
  delay?: number;
  /** The digest of content that the API server rejected. */
  rejected?: string;
}

/** Returns the error that a step's problem stands for. Having to wait is not an error. */
export function errorOf(problem: Problem | undefined): Error | undefined {
  if (!problem || problem.remedy === 'wait') return undefined;
  const { reason, message, remedy } = problem;
  return remedy === 'person' ? new BlockedError(reason, message) : new RetryLaterError(message);
}

/** Returns the reason why the Bundle cannot be installed now, or undefined if it can. */
export function bundleProblem(name: string, bundle: Bundle | undefined): Problem | undefined {
  const lookup = (message: string): Problem => ({ reason: 'BundleLookupFailed', message, remedy: 'person' });
  const tooLong = bundleNameProblem(name);
  if (tooLong) return lookup(tooLong);
  if (!bundle) return lookup(`Bundle ${JSON.stringify(name)} does not exist`);
  // Its ConfigMaps are being deleted one by one, so they may be incomplete.
  if (isDeleting(bundle)) return lookup(`Bundle ${name} is being deleted`);
  if (!hasOurProvisioner(bundle)) return undefined;

  const { phase, observedGeneration, conditions } = bundle.status ?? {};
  switch (observedGeneration === bundle.metadata.generation ? phase : 'Pending') {
    case 'Unpacked':
      return undefined;
    case 'Unpacking':
      return { reason: 'BundleUnpackRunning', message: `Bundle ${name} is being unpacked`, remedy: 'wait' };
    case 'Failing': {
      const message = `Bundle ${name} cannot be unpacked: ${findCondition(conditions, 'Unpacked')?.message}`;
      return { reason: 'BundleUnpackFailing', message, remedy: 'person' };
    }
    default:
      return { reason: 'BundleUnpackPending', message: `Bundle ${name} is not unpacked yet`, remedy: 'wait' };
  }
}
