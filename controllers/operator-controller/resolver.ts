import { BlockedError, defineService, MINUTE, read } from '../../workflows/api/index.ts';
import type { ResolverActivities } from './node/catalog/activities.ts';
import type { Pinned, Resolution } from './resolution.ts';

export const resolver = defineService<ResolverActivities>({
  name: 'resolver',
  role: 'registry',
  // Both clients detect a stalled server long before these timeouts.
  steps: {
    resolve: read(({ filter }) => `resolve the package ${filter.packageName}`, {
      timeout: 15 * MINUTE,
      errorIn: resolutionError,
    }),
    pin: read(({ image }) => `find the digest of ${image}`, { timeout: 5 * MINUTE, errorIn: pinError }),
  },
});

function resolutionError(result: Resolution): Error | undefined {
  if (!('failure' in result)) return undefined;
  const { reason, message } = result.failure;
  return reason === 'CatalogUnavailable' ? new Error(message) : new BlockedError(reason, message);
}

function pinError(result: Pinned): Error | undefined {
  if (!('failure' in result)) return undefined;
  const { malformed, message } = result.failure;
  return malformed ? new BlockedError('MalformedReference', message) : new Error(message);
}
