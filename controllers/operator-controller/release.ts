/** The service that reads and changes an extension's release. */
import { defineService, HOUR, MINUTE, preview, read, write } from '../../workflows/api/index.ts';
import { errorOf, releaseWrites, type Inspection } from '../../workflows/api/release.ts';
import type { Installation } from './bundle.ts';
import type { ReleaseActivities } from './node/release/activities.ts';
import type { Availability } from './status.ts';

/** These steps may have to pull the bundle. The registry client detects a stalled registry long before this. */
const MAY_PULL = { timeout: 10 * MINUTE };

export const release = defineService<ReleaseActivities>({
  name: 'extension-release',
  role: 'helm',
  steps: {
    inspect: read(
      ({ name, bundle }) => (bundle ? `compare release ${name} with ${bundle.name}` : `inspect release ${name}`),
      {
        ...MAY_PULL,
        errorIn: ({ problem }) => errorOf(problem),
      },
    ),
    preview: preview(({ name }) => `list the changes to release ${name}`, MAY_PULL),
    explain: preview(() => 'say which bundle is chosen'),
    // A plan goes past the upkeep of what is installed, to show which bundle comes next.
    ...releaseWrites({ planGoesOn: true }),
    takeOver: write(({ name }) => `take over release ${name} from OLM`, {
      timeout: HOUR,
      planGoesOn: true,
      errorIn: errorOf,
    }),
    removeOldRelease: write(({ name }) => `delete OLM's Secrets for release ${name}`, { planGoesOn: true }),
    keepCrds: write(({ name }) => `detach the CRDs of release ${name}`, { planGoesOn: true }),
  },
});

export interface ExtensionInspection extends Inspection {
  /** The bundle of the newest revision that worked. */
  installed?: Installation | undefined;
  /** Absent if nothing is installed. */
  availability?: Availability | undefined;
  /** OLM's own release is `current` until a revision of Steward's has worked, and then `replaced` until it is deleted. */
  oldRelease?: 'current' | 'replaced' | undefined;
}
