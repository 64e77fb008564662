import { findCondition, isDeleting } from '../../workflows/api/index.ts';
import { isOurs, type Bundle } from './kinds.ts';
import { bundleNameProblem } from './storage.ts';

export type FailureReason = 'InstallFailed' | 'UpgradeFailed' | 'ReconcileFailed';

/** Why an instance is not installed. The reason and the message go into its condition. */
export interface Problem {
  reason:
    | FailureReason
    | `Bundle${'LookupFailed' | 'UnpackPending' | 'UnpackRunning' | 'UnpackFailing'}`
    | 'ErrorGettingReleaseState';
  message: string;
  /** `retry` is for what may be mended without a change to the instance or its Bundle. */
  remedy: 'wait' | 'retry' | 'person';
  /** How long to wait, in milliseconds. */
  delay?: number;
  /** The digest of content that the API server rejected. */
  rejected?: string;
}

/** Why nothing can be installed from a Bundle as it is now, if that is so. */
export function bundleProblem(name: string, bundle: Bundle | undefined): Problem | undefined {
  const lookup = (message: string): Problem => ({ reason: 'BundleLookupFailed', message, remedy: 'person' });
  const tooLong = bundleNameProblem(name);
  if (tooLong) return lookup(tooLong);
  if (!bundle) return lookup(`Bundle ${JSON.stringify(name)} does not exist`);
  // Its ConfigMaps are going one by one.
  if (isDeleting(bundle)) return lookup(`Bundle ${name} is being deleted`);
  if (!isOurs(bundle)) return undefined;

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
