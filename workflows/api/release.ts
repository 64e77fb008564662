/** What the built-in controllers that install Helm releases share in their workflows. It is not public. */
import { HOUR, MINUTE } from '../../resources/duration.ts';
import { RetryLaterError, StaleError } from '../../resources/errors.ts';
import type { Kind } from '../../resources/kind.ts';
import type { Resource } from '../../resources/object.ts';
import { REJECTED } from '../../resources/release/annotations.ts';
import { basisOf, decide, formatRejection, needsPreview, parseRejection } from '../../resources/release/decision.ts';
import type { Action, Inspection } from '../../resources/release/decision.ts';
import { errorOf, type Problem } from '../../resources/release/problem.ts';
import type { Pass } from './controller.ts';
import { blocked, waiting, type Outcome } from './outcome.ts';
import type { Patcher } from './patcher.ts';
import { write, type StepOptions } from './service.ts';

export * from '../../resources/release/annotations.ts';
export * from '../../resources/release/problem.ts';
export { followAll } from './controller.ts';
export type { Action, Inspection };

/** This can be generous: STEWARD_HELM_TIMEOUT limits Helm itself, and missed heartbeats reveal a dead worker. */
const RUNS_HELM = { timeout: HOUR };
/** More than the longest real sequence: recovering from a crashed upgrade, upgrading, failing and rolling back. */
const MAX_ACTIONS = 10;

/**
 * Declares a step for each action on a release.
 * @param upkeep More options for the two steps that leave the release's revisions as they are.
 */
export function releaseWrites(upkeep: StepOptions = {}) {
  const step = (text: string, options?: StepOptions) =>
    write(({ name }: { name: string }) => `${text} ${name}`, { ...options, errorIn: errorOf });
  return {
    secure: step('secure the CRDs and Secrets of release', upkeep),
    abandon: step('mark as failed the pending revision of release'),
    discard: step('remove what is left of release'),
    rollBack: step('roll back release', RUNS_HELM),
    install: step('install release', RUNS_HELM),
    upgrade: step('upgrade release', RUNS_HELM),
    repair: step('restore the objects of release', { ...upkeep, timeout: 5 * MINUTE }),
  } satisfies Record<Action, unknown>;
}

/** How one pass reaches one release. */
export interface ReleaseDriver<Body extends { status?: object | undefined }, Found extends Inspection> {
  kind: Kind<Body>;
  /** Holds the release's owner. */
  patcher: Patcher<Body>;
  /** A problem that the pass has already met. The release is then only secured and recovered. */
  problem?: Problem | undefined;
  inspect(): Promise<Found>;
  preview(): Promise<unknown>;
  /** Called before an install or an upgrade. If it returns false, the release is left as it is. */
  mayDeploy(inspection: Found): Promise<boolean>;
  act(action: Action, basis: string): Promise<Problem | undefined>;
}

/** Inspects the release and takes the next action, until none is left. Returns the last inspection. */
export async function settleRelease<Body extends { status?: object | undefined }, Found extends Inspection>(
  { cluster, forced }: Pick<Pass, 'cluster' | 'forced'>,
  driver: ReleaseDriver<Body, Found>,
): Promise<{ inspection: Found; problem?: Problem | undefined }> {
  const { kind, patcher } = driver;
  const { name, uid, generation, annotations } = patcher.object.metadata;
  const rejection = forced ? undefined : parseRejection(annotations?.[REJECTED]);
  const done: { action: Action; basis: string }[] = [];
  let { problem } = driver;

  /** Helm can take minutes, and the next write needs a recent read. */
  async function reread(): Promise<Resource<Body>> {
    const latest = await cluster.get(kind, name);
    if (latest?.metadata.uid === uid && latest.metadata.generation === generation) return latest;
    throw new StaleError(`${kind.kind} ${name} changed during the pass`);
  }

  while (done.length < MAX_ACTIONS) {
    const inspection = await driver.inspect();
    const basis = basisOf(inspection);
    const tried = done.filter((step) => step.basis === basis).map((step) => step.action);
    const { action, ...decision } = decide(inspection, { tried, problem, rejection });
    if (needsPreview(inspection) && tried.length === 0) await driver.preview();
    if (!action) return { inspection, problem: decision.problem };

    if (action === 'install' || action === 'upgrade') {
      if (!(await driver.mayDeploy(inspection))) return { inspection };
      for (const message of inspection.crdWarnings ?? []) {
        await cluster.event({ type: 'Warning', reason: 'IncompatibleCrdChange', message });
      }
    }
    const failure = await driver.act(action, basis);
    done.push({ action, basis });
    // A failed rollback must not block the upgrade that would fix the release.
    if (action !== 'rollBack') problem ??= failure;
    else if (failure) await cluster.event({ type: 'Warning', reason: 'RollbackFailed', message: failure.message });
    patcher.object = await reread();
  }
  throw new RetryLaterError(`release ${name} keeps changing: is something else running Helm on it?`);
}

/** Remembers rejected content so that it is tried only once, until a pass ends without a problem. */
export async function recordRejection(patcher: Pick<Patcher<object>, 'setAnnotation'>, problem: Problem | undefined) {
  const rejection = problem?.rejected && formatRejection({ digest: problem.rejected, message: problem.message });
  if (rejection || !problem) await patcher.setAnnotation(REJECTED, rejection || undefined);
}

/** Throws if the pass has failed. */
export function outcomeOf({ reason, message, remedy, delay }: Problem): Outcome {
  if (remedy === 'retry') throw new RetryLaterError(message, delay);
  return remedy === 'wait' ? waiting(reason, message, { delay }) : blocked(reason, message, { delay });
}
