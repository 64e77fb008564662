import { findCondition, isDeleting } from '../../workflows/api/index.ts';
import type { Problem } from '../../workflows/api/release.ts';
import { hasOurProvisioner, type Bundle } from './kinds.ts';
import { bundleNameProblem } from './storage.ts';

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
