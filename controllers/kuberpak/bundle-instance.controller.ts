import {
  blocked,
  converged,
  deepEqual,
  defineController,
  defineService,
  follow,
  HOUR,
  messageOf,
  MINUTE,
  Patcher,
  preview,
  read,
  RetryLaterError,
  StaleError,
  truncate,
  waiting,
  withCondition,
  write,
} from '../../workflows/api/index.ts';
import type { Environment, Outcome, Pass } from '../../workflows/api/index.ts';
import { basisOf, decide, formatRejection, hasChanges, parseRejection, type Action } from './decision.ts';
import { Bundle, BundleInstance, hasOurProvisioner, REJECTED } from './kinds.ts';
import type { HelmActivities, ReleaseActionInput } from './node/release/activities.ts';
import type { InstanceRef } from './node/release/state.ts';
import { bundleProblem, errorOf, MAX_MESSAGE, type Problem } from './problem.ts';

/** This can be generous: STEWARD_HELM_TIMEOUT limits Helm itself, and missed heartbeats reveal a dead worker. */
const RUNS_HELM = { timeout: HOUR };
/** More than the longest real sequence: recovering from a crashed upgrade, upgrading, failing and rolling back. */
const MAX_ACTIONS = 10;
const UNPACKING = 'The installation starts once the Bundle is unpacked. If this lasts, look at the Bundle.';

const releaseWrite = (text: string, options?: { timeout: number }) =>
  write(({ name }: ReleaseActionInput) => `${text} ${name}`, { ...options, errorIn: errorOf });

export const helm = defineService<HelmActivities>({
  name: 'helm',
  role: 'helm',
  steps: {
    inspect: read(({ name }) => `inspect release ${name}`, { errorIn: ({ problem }) => errorOf(problem) }),
    preview: preview(({ name }) => `compare release ${name} with its Bundle`),
    secure: releaseWrite('secure the CRDs and Secrets of release'),
    abandon: releaseWrite('mark as failed the pending revision of release'),
    discard: releaseWrite('remove what is left of release'),
    rollBack: releaseWrite('roll back release', RUNS_HELM),
    install: releaseWrite('install release', RUNS_HELM),
    upgrade: releaseWrite('upgrade release', RUNS_HELM),
    repair: releaseWrite('restore the objects of release', { timeout: 5 * MINUTE }),
  },
});

const readSettings = (env: Environment) => ({ poll: env.duration('STEWARD_BUNDLE_POLL') ?? 5 * MINUTE });
type InstancePass = Pass<ReturnType<typeof readSettings>, { helm: typeof helm }>;
type InstancePatcher = Patcher<Pick<BundleInstance, 'spec' | 'status'>>;

export const bundleInstance = defineController({
  name: 'bundle-instance',
  kind: BundleInstance,
  conditions: 'abnormal',
  permits: true,
  settings: readSettings,
  uses: { helm },
  selects: hasOurProvisioner,
  poll: (_, settings) => settings.poll,
  follows: [
    follow(Bundle, {
      where: (instance: BundleInstance) => instance.spec.bundleName,
      cares: (bundle) => [
        bundle.metadata.generation,
        bundle.status?.digest,
        bundleProblem(bundle.metadata.name, bundle),
      ],
    }),
  ],
  advice: {
    BundleLookupFailed: 'Create the Bundle, or set spec.bundleName to one that kubectl get bundles lists.',
    BundleUnpackFailing: 'Fix the Bundle, or set spec.bundleName to another one. Whatever is installed keeps running.',
    BundleUnpackPending: UNPACKING,
    BundleUnpackRunning: UNPACKING,
    ErrorGettingReleaseState: 'Let Helm finish. Steward takes over a pending revision once its time limit has passed.',
    InstallFailed:
      'Follow the message, or set spec.bundleName to a corrected Bundle. Rejected content is retried only if forced.',
    UpgradeFailed: 'Follow the message, or set spec.bundleName to the previous Bundle or to a corrected one.',
  },

  async reconcile(instance, pass) {
    const { name, uid, generation, annotations } = instance.metadata;
    const { bundleName } = instance.spec;
    let problem = bundleProblem(bundleName, await pass.cluster.get(Bundle, bundleName));
    const instanceRef = { name, uid, generation, bundleReady: !problem };
    const rejection = pass.forced ? undefined : parseRejection(annotations?.[REJECTED]);
    const patcher = new Patcher(pass.cluster, BundleInstance, instance);
    const done: { action: Action; basis: string }[] = [];

    while (done.length < MAX_ACTIONS) {
      const inspection = await inspect(patcher, instanceRef, pass);
      const basis = basisOf(inspection);
      const tried = done.filter((step) => step.basis === basis).map((step) => step.action);
      const { action, ...decision } = decide(inspection, { tried, problem, rejection });
      if (hasChanges(inspection)) await pass.helm.preview(instanceRef);
      if (!action) return conclude(patcher, decision.problem, pass);

      if (action === 'upgrade' && inspection.upgrade) await pass.permit(inspection.upgrade);
      if (action === 'install' || action === 'upgrade') {
        for (const message of inspection.crdWarnings ?? []) {
          await pass.cluster.event({ type: 'Warning', reason: 'IncompatibleCrdChange', message });
        }
      }
      const failure = await pass.helm[action]({ ...instanceRef, basis });
      done.push({ action, basis });
      // A failed rollback must not block the upgrade that would fix the release.
      if (action !== 'rollBack') problem ??= failure;
      else if (failure)
        await pass.cluster.event({ type: 'Warning', reason: 'RollbackFailed', message: failure.message });
      patcher.object = await reread(instance, pass);
    }
    throw new RetryLaterError(`release ${name} keeps changing: is something else running Helm on it?`);
  },
});

async function inspect(patcher: InstancePatcher, instanceRef: InstanceRef, pass: InstancePass) {
  try {
    return await pass.helm.inspect(instanceRef);
  } catch (error) {
    if (error instanceof StaleError) throw error;
    await report(patcher, { reason: 'ErrorGettingReleaseState', message: messageOf(error) }, pass);
    throw error;
  }
}

/** Helm can take minutes, and the next write needs a recent read. */
async function reread({ metadata }: BundleInstance, { cluster }: InstancePass): Promise<BundleInstance> {
  const latest = await cluster.get(BundleInstance, metadata);
  if (latest?.metadata.uid === metadata.uid && latest.metadata.generation === metadata.generation) return latest;
  throw new StaleError(`BundleInstance ${metadata.name} changed during the pass`);
}

async function conclude(patcher: InstancePatcher, problem: Problem | undefined, pass: InstancePass): Promise<Outcome> {
  const rejection = problem?.rejected && formatRejection({ digest: problem.rejected, message: problem.message });
  if (rejection || !problem) await patcher.setAnnotation(REJECTED, rejection || undefined);
  await report(patcher, problem, pass);

  if (!problem) return converged();
  const { reason, message, remedy, delay } = problem;
  if (remedy === 'retry') throw new RetryLaterError(message);
  return remedy === 'wait' ? waiting(reason, message, { delay }) : blocked(reason, message);
}

async function report(
  patcher: InstancePatcher,
  problem: Pick<Problem, 'reason' | 'message'> | undefined,
  { now }: InstancePass,
): Promise<void> {
  const { spec, status, metadata } = patcher.object;
  const state = problem
    ? ({ status: 'False', reason: problem.reason, message: truncate(problem.message, MAX_MESSAGE) } as const)
    : ({ status: 'True', reason: 'InstallationSucceeded', message: `installed Bundle ${spec.bundleName}` } as const);
  const condition = { type: 'Installed', observedGeneration: metadata.generation, ...state };
  const conditions = withCondition(status?.conditions, condition, now);
  // Upstream's older CRD prunes `installedBundleName`, so compare only the condition, which names the Bundle too.
  if (deepEqual(conditions, status?.conditions)) return;
  await patcher.setStatus({ ...status, conditions, ...(!problem && { installedBundleName: spec.bundleName }) });
}
