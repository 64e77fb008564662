/** The two ways in which a pass settles a release: it keeps what is installed, and then deploys what was chosen. */
import {
  isCancellation,
  messageOf,
  StaleError,
  type Pass,
  type Patcher,
  type Resource,
} from '../../workflows/api/index.ts';
import { DELETE_CRDS, settleRelease, type Problem, type ReleaseDriver } from '../../workflows/api/release.ts';
import { isInstalled, permitName, type Installation } from './bundle.ts';
import type { Choice } from './choice.ts';
import { ClusterExtension } from './kinds.ts';
import type { ExtensionInspection, release } from './release.ts';
import { aboutBundle, lastFailure, statusFor, statusIfUnreadable } from './status.ts';

type Body = Pick<ClusterExtension, 'spec' | 'status'>;
export type ExtensionPatcher = Patcher<Body>;
type ReleasePass = Pass<unknown, { release: typeof release }>;

export interface Settled {
  inspection: ExtensionInspection;
  problem?: Problem | undefined;
}

/** Recovers from a crash, takes over from OLM and undoes drift. It needs no catalog and no registry. */
export function keepInstalled(patcher: ExtensionPatcher, pass: ReleasePass): Promise<Settled> {
  return settle(patcher, undefined, async ({ oldRelease }) => oldRelease === 'current', pass);
}

/** Protects the CRDs without reading the release. OLM makes the extension their owner, so they would be deleted with it. */
export async function keepCrds({ metadata: { name, uid, annotations } }: Resource, pass: ReleasePass): Promise<void> {
  if (annotations?.[DELETE_CRDS] !== 'true') await pass.release.keepCrds({ name, uid });
}

/** Returns undefined if the release needs no new revision, or cannot get one now. */
export function bundleToDeploy({ bundle }: Choice, inspection: ExtensionInspection): Installation | undefined {
  const { release: last, installed, oldRelease, content } = inspection;
  // Only a revision of Steward's own can be rolled back to, so a take-over has to work before any upgrade.
  if (last?.state === 'pending' || (installed && oldRelease === 'current')) return undefined;
  if (bundle && !isInstalled(bundle, installed)) return bundle;
  // The installed bundle needs a new revision after a rollback has failed, or if the extension was created again.
  return content?.released === false ? installed : undefined;
}

export async function deploy(
  patcher: ExtensionPatcher,
  bundle: Installation,
  { resolved }: Choice,
  pass: ReleasePass,
): Promise<Settled> {
  let postponed: Problem | undefined;

  async function mayDeploy({ installed, availability, upgrade }: ExtensionInspection): Promise<boolean> {
    // A rollback changes the operator's availability, which wakes the extension. That must not cut the backoff short.
    const failure = pass.woken && lastFailure(patcher.object, bundle);
    if (failure) postponed = { reason: 'UpgradeFailed', message: failure, remedy: 'retry' };
    const from = installed ? permitName(installed) : upgrade?.from;
    if (postponed || from === undefined) return !postponed;

    // A permit that is withheld ends the pass, so the status has to be written first.
    const report = { installed, availability, deprecations: resolved?.deprecations, next: bundle };
    await patcher.setStatus(statusFor(patcher.object, report, pass.now));
    await pass.permit({ from, to: permitName(bundle) });
    return true;
  }

  const { inspection, problem = postponed } = await settle(patcher, bundle, mayDeploy, pass);
  return { inspection, problem: problem && aboutBundle(bundle, problem) };
}

/** @param bundle Default: the installed bundle, as its stored manifest has it. */
async function settle(
  patcher: ExtensionPatcher,
  bundle: Installation | undefined,
  mayDeploy: ReleaseDriver<Body, ExtensionInspection>['mayDeploy'],
  pass: ReleasePass,
): Promise<Settled> {
  const { name, uid, generation } = patcher.object.metadata;
  const input = { name, uid, generation, bundle };

  async function reportUnreadable(error: unknown): Promise<never> {
    if (isCancellation(error) || error instanceof StaleError) throw error;
    await patcher.setStatus(statusIfUnreadable(patcher.object, messageOf(error), pass.now));
    await keepCrds(patcher.object, pass);
    throw error;
  }

  const settled = await settleRelease(pass, {
    kind: ClusterExtension,
    patcher,
    inspect: () => pass.release.inspect(input).catch(reportUnreadable),
    preview: () => pass.release.preview(input),
    mayDeploy,
    act: (action, basis) => pass.release[action]({ ...input, basis }),
  });
  if (settled.inspection.oldRelease === 'replaced') await pass.release.removeOldRelease(input);
  return settled;
}
