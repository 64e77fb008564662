import {
  blocked,
  controlledBy,
  controllerOf,
  converged,
  defineController,
  defineService,
  follow,
  messageOf,
  MINUTE,
  Patcher,
  read,
  StaleError,
  truncate,
  withCondition,
  write,
} from '../../workflows/api/index.ts';
import type { Environment, Pass } from '../../workflows/api/index.ts';
import { Bundle, BUNDLE_LABEL, ConfigMap, hasOurProvisioner } from './kinds.ts';
import type { BundleActivities } from './node/unpack/activities.ts';
import { bundleNameProblem, isComplete, readStorageNamespace } from './storage.ts';

/** The ConfigMaps are written after the download, so `patience`, the deadline for writes, is as long as the step. */
const UNPACKING = { timeout: 5 * MINUTE, patience: 5 * MINUTE, interruptible: true };

export const bundles = defineService<BundleActivities>({
  name: 'bundles',
  role: 'registry',
  steps: {
    resolve: read(({ image }) => `resolve ${image}`),
    unpack: write(({ pinned }) => `unpack ${pinned} into ConfigMaps`, UNPACKING),
  },
});

const readSettings = (env: Environment) => ({ namespace: readStorageNamespace(env) });
type Settings = ReturnType<typeof readSettings>;
type Status = NonNullable<Bundle['status']>;

const REASONS = {
  Pending: 'UnpackPending',
  Unpacking: 'Unpacking',
  Failing: 'UnpackFailed',
  Unpacked: 'UnpackSuccessful',
} as const;

type Phase = keyof typeof REASONS;

export const bundle = defineController({
  name: 'bundle',
  kind: Bundle,
  permits: false,
  conditions: 'abnormal',
  settings: readSettings,
  uses: { bundles },
  selects: hasOurProvisioner,
  follows: [
    follow(ConfigMap, {
      label: BUNDLE_LABEL,
      namespace: (settings: Settings) => settings.namespace,
      where: (object: Bundle) => object.metadata.name,
      cares: () => undefined,
    }),
  ],
  advice: {
    [REASONS.Failing]:
      'Correct spec.image, so that it names a valid bundle image. If the name is too long, recreate the Bundle.',
  },

  async reconcile(object, pass) {
    const { name } = object.metadata;
    const patcher = new Patcher(pass.cluster, Bundle, object);
    const enter = (phase: Phase, message: string, result?: Status) =>
      patcher.setStatus({ ...statusFor(phase, message, patcher.object, pass.now), ...result });
    const tooLong = bundleNameProblem(name);
    if (tooLong) {
      await enter('Failing', tooLong);
      return blocked(REASONS.Failing, tooLong);
    }

    const { phase, digest } = currentStatus(object);
    if (phase === 'Unpacked' && isComplete(object, await listConfigMaps(object, pass))) return converged();

    // A retry stays in `Failing`. Otherwise each retry would write three statuses and wake every instance.
    const announce = phase === 'Failing' ? async () => {} : enter;
    const { image, imagePullSecrets: secrets = [] } = object.spec;
    try {
      if (!digest) await announce('Pending', `resolving ${image}`);
      const pinned = digest ?? (await pass.bundles.resolve({ image, secrets }));
      await announce('Unpacking', `unpacking ${pinned}`);
      const into = { namespace: pass.settings.namespace, owner: controlledBy(object) };
      const info = await pass.bundles.unpack({ image, secrets, pinned, ...into });
      await enter('Unpacked', `unpacked ${pinned}`, { digest: pinned, info });
    } catch (error) {
      if (!(error instanceof StaleError)) await enter('Failing', messageOf(error));
      throw error;
    }
    if (isComplete(patcher.object, await listConfigMaps(object, pass))) return converged();
    throw new StaleError(`the ConfigMaps of Bundle ${name} changed while they were written`);
  },
});

/** Returns the status only if it describes the current generation. */
function currentStatus({ metadata, status }: Bundle): Status {
  return status && status.observedGeneration === metadata.generation ? status : {};
}

/** Leaves out the ConfigMaps of an earlier Bundle with this name, which are about to be garbage-collected. */
async function listConfigMaps({ metadata }: Bundle, { cluster, settings }: Pass<Settings>) {
  const labels = { [BUNDLE_LABEL]: metadata.name };
  const maps = await cluster.list(ConfigMap, { namespace: settings.namespace, labels });
  return maps.filter((map) => controllerOf(map)?.uid === metadata.uid);
}

function statusFor(phase: Phase, message: string, object: Bundle, now: number): Status {
  const observedGeneration = object.metadata.generation;
  const condition = { type: 'Unpacked', reason: REASONS[phase], message: truncate(message), observedGeneration };
  const status = phase === 'Unpacked' ? 'True' : 'False';
  const conditions = withCondition(object.status?.conditions, { ...condition, status }, now);
  return { ...currentStatus(object), phase, observedGeneration, conditions };
}
