/** The two ways in which a pass settles a release: it keeps what is installed, and then deploys what was chosen. */
import {
  isCancellation,
  messageOf,
  SECOND,
  StaleError,
  type Pass,
  type Patcher,
  type Resource,
} from '../../workflows/api/index.ts';
import { DELETE_CRDS, settleRelease, type Problem, type ReleaseDriver } from '../../workflows/api/release.ts';
import { isInstalled, permitName, type Installation } from './bundle.ts';
import { destinationOf, type Choice, type ResolverPass } from './choice.ts';
import { ClusterExtension } from './kinds.ts';
import type { ExtensionInspection, release } from './release.ts';
import { aboutBundle, lastFailure, prefixed, statusFor, statusIfUnreadable } from './status.ts';

type Body = Pick<ClusterExtension, 'spec' | 'status'>;
export type ExtensionPatcher = Patcher<Body>;
type ReleasePass = Pass<unknown, { release: typeof release }>;

const RESTORE_DELAY = 20 * SECOND;

export interface Settled {
  inspection: ExtensionInspection;
  problem?: Problem | undefined;
}

/**
 * Recovers from a crash, takes over from OLM and undoes drift. It applies the stored manifest as a new revision if a
 * rollback has failed, or if the extension was created again. None of this needs a catalog, a registry or a permit.
 */
export async function keepInstalled(patcher: ExtensionPatcher, pass: ReleasePass): Promise<Settled> {
  // A plan only describes a take-over, so its next inspection would ask for it again.
  let attempts = 0;
  const { inspection, problem } = await settle(patcher, undefined, async () => attempts++ === 0, pass);
  if (!problem || inspection.oldRelease !== 'current') return { inspection, problem };
  return { inspection, problem: prefixed('taking over from OLM: ', problem) };
}

/** Protects the CRDs without reading the release. OLM makes the extension their owner, so they would be deleted with it. */
export async function keepCrds({ metadata: { name, uid, annotations } }: Resource, pass: ReleasePass): Promise<void> {
  if (annotations?.[DELETE_CRDS] !== 'true') await pass.release.keepCrds({ name, uid });
}

/** Returns undefined if the chosen bundle is installed, or cannot be deployed now. */
export function bundleToDeploy({ bundle }: Choice, { inspection, problem }: Settled): Installation | undefined {
  const { release: last, installed, oldRelease } = inspection;
  if (!bundle || isInstalled(bundle, installed) || last?.state === 'pending') return undefined;
  // Only a revision of Steward's own can be rolled back to, so an upgrade waits for a take-over that may still work.
  const mayStillWork = inspection.problem === undefined && problem?.rejected === undefined;
  return installed && oldRelease === 'current' && mayStillWork ? undefined : bundle;
}

export async function deploy(
  patcher: ExtensionPatcher,
  bundle: Installation,
  choice: Choice,
  pass: ReleasePass & ResolverPass,
): Promise<Settled> {
  let postponed: Problem | undefined;
  let isApplying = false;

  async function mayDeploy({ installed, availability, upgrade }: ExtensionInspection): Promise<boolean> {
    postponed = stillBackingOff(patcher.object, bundle, pass);
    if (postponed) return false;
    const from = installed ? permitName(installed) : upgrade?.from;
    if (from !== undefined) {
      // A permit that is withheld ends the pass, so the status has to be written first.
      const report = { installed, availability, deprecations: choice.resolved?.deprecations, next: bundle };
      await patcher.setStatus(statusFor(patcher.object, report, pass.now));
      // All hops are one change. Otherwise a policy could leave an operator on a version that no earlier wave has run.
      await pass.permit({ from, to: permitName(await destinationOf(bundle, choice, pass)) });
    }
    return (isApplying = true);
  }

  const { inspection, problem } = await settle(patcher, bundle, mayDeploy, pass);
  return { inspection, problem: problem ? aboutBundle(bundle, problem, isApplying) : postponed };
}

/** The operator may be half upgraded, so even a blocked extension soon gets a pass that tries to restore it. */
export function withFailedRollback(problem: Problem, { release: last, installed }: ExtensionInspection): Problem {
  if (last?.state !== 'failed' || !installed) return problem;
  const suffix = `; the rollback to ${installed.name} has failed too, as a RollbackFailed Event explains`;
  // A retry that is postponed repeats the last pass's message.
  const message = problem.message.endsWith(suffix) ? problem.message : problem.message + suffix;
  return { ...problem, message, ...(problem.remedy === 'person' && { delay: RESTORE_DELAY }) };
}

/** A rollback changes the operator's availability, which wakes the extension. That must not move the next attempt. */
function stillBackingOff(extension: ClusterExtension, bundle: Installation, pass: ReleasePass): Problem | undefined {
  const [message, delay] = [lastFailure(extension, bundle), (pass.retryDueAt ?? 0) - pass.now];
  return message && delay > 0 ? { reason: 'UpgradeFailed', message, remedy: 'retry', delay } : undefined;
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
    act: (action, basis) => pass.release[action === 'install' && !bundle ? 'takeOver' : action]({ ...input, basis }),
  });
  if (settled.inspection.oldRelease === 'replaced') await pass.release.removeOldRelease(input);
  return settled;
}
