import type { CloudActivities, DesiredImage } from '../../activities/cloud/index.ts';
import {
  blocked,
  BlockedError,
  converged,
  deepEqual,
  defineController,
  defineService,
  follow,
  MINUTE,
  Patcher,
  preview,
  read,
  SECOND,
  StaleError,
  waiting,
  write,
} from '../../workflows/api/index.ts';
import type { Pass } from '../../workflows/api/index.ts';
import { NodeVersion, ScalingGroup } from './kinds.ts';
import type { ConstellationActivities } from './node/activities.ts';
import { isConfirmed, statusAfter } from './status.ts';

/** A change to a NodeVersion wakes all its groups at once, so a step may be queued behind all the others' steps. */
const patience = 5 * MINUTE;
const POLL_JITTER = 0.1;

export const cloud = defineService<CloudActivities>({
  name: 'cloud',
  role: 'cloud',
  steps: {
    readGroupImage: read(({ groupId }) => `read the image of ${shortName(groupId)}`, { patience }),
    checkRivals: preview(({ groupId }) => `check the groups that may share ${shortName(groupId)}`, { patience }),
    setGroupImage: write(({ groupId, image }) => `set ${shortName(groupId)} to ${image}`, {
      patience,
      timeout: 10 * MINUTE,
      interruptible: true,
    }),
  },
});

export const constellation = defineService<ConstellationActivities>({
  name: 'constellation',
  role: 'controller',
  steps: { findRivals: read(() => 'find groups that want another image', { local: true }) },
});

export const scalingGroup = defineController({
  name: 'scaling-group',
  kind: ScalingGroup,
  conditions: 'abnormal',
  permits: true,
  settings: (env) => ({ poll: env.duration('STEWARD_SCALING_GROUP_POLL') ?? 10 * MINUTE }),
  uses: { cloud, constellation },
  poll: (_, settings) => settings.poll,
  follows: [
    follow(NodeVersion, {
      where: (group: ScalingGroup) => group.spec?.nodeImage,
      cares: (version) => version.spec?.image,
    }),
  ],
  advice: {
    IncompleteSpec: 'Fill in the field that the message names.',
    NodeVersionMissing: 'Create that NodeVersion, or set spec.nodeImage to one that kubectl get nodeversions lists.',
    MalformedGroupId: 'Correct spec.groupId. The message shows the form that it must have.',
    GroupNotFound:
      "Check spec.groupId, and the cloud role's account and region. If the group is gone, delete this object.",
    ImageRejected: "Set the NodeVersion's spec.image to an image that exists, and that the group's account may launch.",
    RequestRejected: 'Remove the cause that the cloud gives, such as a used-up quota or a policy.',
    UnsupportedGroup: 'Change the group in the cloud so that it launches one image, which Steward can then set.',
    ImageConflict: 'Give both ScalingGroups the same spec.nodeImage, or give each its own group and launch template.',
    ImageNotApplied: "Find in the cloud's audit log what else sets the group's image, such as Terraform, and stop it.",
    UpdateInProgress: "Steward checks again by itself. If this lasts, look at the scale set's activity log in Azure.",
  },

  async reconcile(group, pass) {
    const desired = await desiredImageOf(group, pass);
    const patcher = new Patcher(pass.cluster, ScalingGroup, group);
    const readAndReport = async () => {
      const image = await pass.cloud.readGroupImage(desired);
      await patcher.setStatus(statusAfter(patcher.object.status, image, pass.now));
      return image;
    };

    let found = await readAndReport();

    if (!found.upToDate) {
      await requireUnchanged(patcher.object, desired, pass);
      const rivals = await pass.constellation.findRivals(desired);
      if (rivals.length > 0) await pass.cloud.checkRivals({ ...desired, rivals });
      await pass.permit({
        from: found.image,
        to: desired.image,
        repair: group.status?.imageReference === desired.image,
      });
      await pass.cloud.setGroupImage({ ...desired, rivals });
      found = await readAndReport();
    }

    if (!found.upToDate) {
      const message = `the group was set to ${desired.image}, but it launches ${found.image || 'no image'}`;
      return blocked('ImageNotApplied', `${message}; something else may be changing it`);
    }
    if (!isConfirmed(patcher.object.status, found)) {
      return waiting('UpdateInProgress', `the cloud is still updating to ${found.image}`, { delay: 15 * SECOND });
    }
    return converged({ pollAfter: pass.settings.poll * (1 + POLL_JITTER * Math.random()) });
  },
});

async function desiredImageOf(
  { spec: { nodeImage, groupId } = {} }: ScalingGroup,
  { cluster }: Pass,
): Promise<DesiredImage> {
  if (!nodeImage) throw new BlockedError('IncompleteSpec', 'spec.nodeImage is empty: it must name a NodeVersion');
  if (!groupId) throw new BlockedError('IncompleteSpec', "spec.groupId is empty: it must be the cloud's ID of a group");
  const version = await cluster.get(NodeVersion, nodeImage);
  if (!version) throw new BlockedError('NodeVersionMissing', `NodeVersion ${nodeImage} does not exist`);
  if (!version.spec?.image) throw new BlockedError('IncompleteSpec', `spec.image of NodeVersion ${nodeImage} is empty`);
  return { groupId, image: version.spec.image };
}

/** Reading the cloud can take minutes. Reading the group again also renews the deadline of the write that follows. */
async function requireUnchanged(group: ScalingGroup, desired: DesiredImage, pass: Pass): Promise<void> {
  const latest = await pass.cluster.get(ScalingGroup, group.metadata);
  const content = (one: ScalingGroup) => ({ ...one, metadata: { ...one.metadata, resourceVersion: undefined } });
  const unchanged = latest && deepEqual(content(latest), content(group));
  if (!unchanged || !deepEqual(await desiredImageOf(latest, pass), desired)) {
    throw new StaleError('the group or its NodeVersion changed while the cloud was being read');
  }
}

function shortName(groupId: string): string {
  return groupId.slice(groupId.lastIndexOf('/') + 1);
}
