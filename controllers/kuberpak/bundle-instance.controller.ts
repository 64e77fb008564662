import {
  converged,
  deepEqual,
  defineController,
  defineService,
  follow,
  messageOf,
  MINUTE,
  Patcher,
  preview,
  read,
  StaleError,
  truncate,
  withCondition,
} from '../../workflows/api/index.ts';
import type { Environment, Pass } from '../../workflows/api/index.ts';
import {
  errorOf,
  MAX_MESSAGE,
  outcomeOf,
  recordRejection,
  releaseWrites,
  settleRelease,
} from '../../workflows/api/release.ts';
import type { Problem } from '../../workflows/api/release.ts';
import { Bundle, BundleInstance, hasOurProvisioner } from './kinds.ts';
import type { HelmActivities } from './node/release/activities.ts';
import type { InstanceRef } from './node/release/state.ts';
import { bundleProblem } from './problem.ts';

const UNPACKING = 'The installation starts once the Bundle is unpacked. If this lasts, look at the Bundle.';

export const helm = defineService<HelmActivities>({
  name: 'helm',
  role: 'helm',
  steps: {
    inspect: read(({ name }) => `inspect release ${name}`, { errorIn: ({ problem }) => errorOf(problem) }),
    preview: preview(({ name }) => `compare release ${name} with its Bundle`),
    ...releaseWrites(),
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
    const { name, uid, generation } = instance.metadata;
    const { bundleName } = instance.spec;
    const unusable = bundleProblem(bundleName, await pass.cluster.get(Bundle, bundleName));
    const instanceRef = { name, uid, generation, bundleReady: !unusable };
    const patcher = new Patcher(pass.cluster, BundleInstance, instance);

    const { problem } = await settleRelease(pass, {
      kind: BundleInstance,
      patcher,
      problem: unusable,
      inspect: () => inspect(patcher, instanceRef, pass),
      preview: () => pass.helm.preview(instanceRef),
      async mayDeploy({ upgrade }) {
        if (upgrade) await pass.permit(upgrade);
        return true;
      },
      act: (action, basis) => pass.helm[action]({ ...instanceRef, basis }),
    });

    await recordRejection(patcher, problem);
    await report(patcher, problem, pass);
    return problem ? outcomeOf(problem) : converged();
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
