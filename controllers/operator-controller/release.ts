/** The steps of a pass that read and change an extension's release. */
import { defineService, MINUTE, preview, read, write, type Pass, type Patcher } from '../../workflows/api/index.ts';
import { errorOf, releaseWrites, settleRelease, type Inspection, type Problem } from '../../workflows/api/release.ts';
import type { Installation } from './bundle.ts';
import { ClusterExtension } from './kinds.ts';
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

export interface Settled {
  inspection: ExtensionInspection;
  problem?: Problem | undefined;
}

export type ExtensionPatcher = Patcher<Pick<ClusterExtension, 'spec' | 'status'>>;
type ReleasePass = Pass<unknown, { release: typeof release }>;

/**
 * Brings the release to a bundle. Without one, it keeps the stored manifest applied, and needs no catalog or registry.
 * @param mayDeploy Called before an install or an upgrade.
 */
export async function settle(
  patcher: ExtensionPatcher,
  bundle: Installation | undefined,
  mayDeploy: (inspection: ExtensionInspection) => Promise<boolean>,
  pass: ReleasePass,
): Promise<Settled> {
  const { name, uid, generation } = patcher.object.metadata;
  const input = { name, uid, generation, bundle };
  const settled = await settleRelease(pass, {
    kind: ClusterExtension,
    patcher,
    inspect: () => pass.release.inspect(input),
    preview: () => pass.release.preview(input),
    mayDeploy,
    act: (action, basis) => pass.release[action]({ ...input, basis }),
  });
  if (settled.inspection.oldRelease === 'replaced') await pass.release.removeOldRelease(input);
  return settled;
}
