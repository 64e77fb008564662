import type { CloudFoundryActivities } from '../../activities/cloud-foundry/index.ts';
import {
  blocked,
  converged,
  deepEqual,
  defineController,
  defineService,
  follow,
  Patcher,
  SECOND,
  waiting,
  write,
} from '../../workflows/api/index.ts';
import type { Environment, Outcome, Pass } from '../../workflows/api/index.ts';
import { APP_GUID, Image, ROLLED_OUT, StatefulSet } from './kinds.ts';
import {
  APP_CONTAINER,
  appContainerOf,
  emptyField,
  markerOf,
  overlapping,
  pendingRollout,
  processTypeOf,
} from './rollout.ts';
import type { Rollout } from './rollout.ts';

/** How long to wait for an app that may be starting: it has read its old droplet, but has no StatefulSet yet. */
const STARTUP_GRACE = 30 * SECOND;

export const cloudFoundry = defineService<CloudFoundryActivities>({
  name: 'cloudFoundry',
  role: 'cloud-foundry',
  steps: { setDropletImage: write(({ droplet, image }) => `set droplet ${droplet} to ${image}`, { planGoesOn: true }) },
});

export const WORKLOADS_NAMESPACE = { setting: 'WORKLOADS_NAMESPACE', default: 'cf-workloads' };
export const IMAGES_NAMESPACE = { setting: 'CF_IMAGES_NAMESPACE' };

const readSettings = (env: Environment) => ({
  workloadsNamespace: env.namespace(WORKLOADS_NAMESPACE.setting) ?? WORKLOADS_NAMESPACE.default,
  imagesNamespace: env.namespace(IMAGES_NAMESPACE.setting),
});
type Settings = ReturnType<typeof readSettings>;

export const kpackImage = defineController({
  name: 'kpack-image',
  kind: Image,
  conditions: 'annotation',
  permits: true,
  settings: readSettings,
  uses: { cloudFoundry },
  namespace: (settings) => settings.imagesNamespace,
  selects: (image) => image.metadata.labels?.[APP_GUID] !== undefined,
  cares: pendingRollout,
  follows: [
    follow(StatefulSet, {
      label: APP_GUID,
      namespace: (settings: Settings) => settings.workloadsNamespace,
      where: (image: Image) => pendingRollout(image)?.app,
      cares: (set) => [processTypeOf(set), appContainerOf(set)],
    }),
  ],
  advice: {
    IncompleteImage: 'Restore the label on the Image. If status.latestImage is empty, have kpack build the app again.',
    AppContainerMissing: `Restore the container ${APP_CONTAINER}, or remove the app's label from StatefulSets that do not run the app.`,
    DeployInProgress: 'The rollout goes on after the deploy. If this lasts, finish or cancel the deploy of the app.',
    DropletNotFound: "Correct the droplet's GUID in the Image's label, or delete the Image if its app is gone.",
    DropletRejected:
      "Compare the error with cf curl /v3/droplets/<guid>. If that is the wrong droplet, correct the Image's label.",
  },

  async reconcile(image, pass) {
    const rollout = pendingRollout(image);
    if (!rollout) return converged();
    const empty = emptyField(rollout);
    if (empty)
      return blocked('IncompleteImage', `the rebased image cannot be rolled out: ${empty} is missing or empty`);

    const first = await findStatefulSets(rollout, pass);
    if (first.outcome) return first.outcome;
    await requirePermit(first.sets, rollout, pass);
    const patcher = new Patcher(pass.cluster, Image, image);
    // Remove the old marker first. If this rollout is interrupted and the Image is reverted, it would hide the change.
    await patcher.setAnnotation(ROLLED_OUT, undefined);
    await setImage(first.sets, rollout, pass);
    await pass.cloudFoundry.setDropletImage({ droplet: rollout.droplet, image: rollout.image });

    if (first.sets.length === 0) {
      await pass.sleep(STARTUP_GRACE, 'the app may be starting');
      const latest = await pass.cluster.get(Image, image.metadata);
      if (latest?.metadata.uid !== image.metadata.uid || !deepEqual(pendingRollout(latest), rollout))
        return converged();
      patcher.object = latest;
      const second = await findStatefulSets(rollout, pass);
      if (second.outcome) return second.outcome;
      await requirePermit(second.sets, rollout, pass);
      await setImage(second.sets, rollout, pass);
    }

    await patcher.setAnnotation(ROLLED_OUT, markerOf(rollout));
    const message = `rolled ${rollout.image} out to app ${rollout.app} and its droplet ${rollout.droplet}`;
    await pass.cluster.event({ type: 'Normal', reason: 'StackRolledOut', message });
    return converged();
  },
});

/** Returns an `outcome` too if the StatefulSets cannot be updated now. The pass then ends with it. */
async function findStatefulSets(
  { app }: Rollout,
  { cluster, settings }: Pass<Settings>,
): Promise<{ sets: StatefulSet[]; outcome?: Outcome }> {
  const sets = await cluster.list(StatefulSet, { namespace: settings.workloadsNamespace, labels: { [APP_GUID]: app } });
  const names = (some: StatefulSet[]) => some.map((set) => set.metadata.name).join(', ');

  const deploying = overlapping(sets);
  if (deploying.length > 0) {
    return { sets, outcome: waiting('DeployInProgress', `StatefulSets ${names(deploying)} share a process type`) };
  }
  const running = sets.filter(appContainerOf);
  if (sets.length > 0 && running.length === 0) {
    const message = `no StatefulSet of app ${app} has a container named ${APP_CONTAINER}: ${names(sets)}`;
    return { sets, outcome: blocked('AppContainerMissing', message) };
  }
  return { sets: running };
}

/** An app that has no StatefulSet is not running, so nothing can disrupt it. */
async function requirePermit(sets: StatefulSet[], { image }: Rollout, { permit }: Pass<Settings>): Promise<void> {
  const outdated = sets.map((set) => appContainerOf(set)?.image ?? '').find((running) => running !== image);
  await permit({ from: outdated ?? image, to: image });
}

async function setImage(sets: StatefulSet[], { image }: Rollout, { cluster }: Pass<Settings>): Promise<void> {
  for (const set of sets.filter((candidate) => appContainerOf(candidate)?.image !== image)) {
    const patch = { spec: { template: { spec: { containers: [{ name: APP_CONTAINER, image }] } } } };
    await cluster.patch(StatefulSet, set, patch, { strategic: true });
  }
}
