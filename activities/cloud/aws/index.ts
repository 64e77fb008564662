import { SECOND } from '../../../resources/duration.ts';
import { BlockedError } from '../../../resources/errors.ts';
import type { AwsGroup } from '../group-id.ts';
import { isSsmParameter, sameImage } from '../image.ts';
import { poll, unsupported, type ConflictingGroup, type Connection, type LaunchImage } from '../provider.ts';
import { createApi, createClients } from './api.ts';
import { checkForConflicts, describeGroup, isPinned, pinGroup } from './groups.ts';
import { describeVersion, ensureVersion, findVersion, madeBySteward, makeDefault } from './versions.ts';

/** How long a write may take to show in reads. */
const CONSISTENCY_DELAY = 15 * SECOND;

export async function connect(): Promise<Connection<AwsGroup>> {
  const clients = await createClients();

  return (group, call) => {
    const api = createApi(clients, call);

    async function readImage(): Promise<LaunchImage> {
      const version = await describeVersion(api, await describeGroup(api, group));
      return { image: version.LaunchTemplateData?.ImageId ?? '' };
    }

    async function setImage(image: string, conflicts: ConflictingGroup[]): Promise<void> {
      const launch = await describeGroup(api, group);
      const current = await describeVersion(api, launch);
      const currentImage = current.LaunchTemplateData?.ImageId ?? '';
      const hasImage = sameImage(group, currentImage, image);
      // A group on $Latest launches a new version at once, even if the attempt stopped before making it the default.
      const halfDone = launch.version === '$Latest' && madeBySteward(current) && !current.DefaultVersion;
      if (hasImage && !halfDone) return;

      requireAmiIds(group, currentImage, image);
      await checkForConflicts(api, launch, conflicts);
      const version = hasImage ? String(current.VersionNumber) : await ensureVersion(api, current, image.toLowerCase());
      const next = { templateId: launch.templateId, version };
      if (isPinned(launch)) {
        // Auto Scaling reports a version that is not visible yet as an invalid request.
        await poll(call.signal, async () => Boolean(await findVersion(api, next)), CONSISTENCY_DELAY);
        await pinGroup(api, launch.found, next);
      } else {
        await makeDefault(api, next);
      }

      // Wait until the write is visible. Otherwise the pass's next read could conclude that it had no effect.
      await poll(call.signal, async () => sameImage(group, (await readImage()).image, image), CONSISTENCY_DELAY);
    }

    async function checkConflicts(conflicts: ConflictingGroup[]): Promise<void> {
      await checkForConflicts(api, await describeGroup(api, group), conflicts);
    }

    return { readImage, setImage, checkConflicts };
  };
}

/** Whoever writes a parameter decides the image, so Steward neither takes a group off one nor puts a group on one. */
function requireAmiIds(group: AwsGroup, current: string, desired: string): void {
  if (isSsmParameter(desired)) {
    throw new BlockedError('ImageRejected', `Image ${desired} is a Systems Manager parameter: use the AMI ID it holds`);
  }
  if (isSsmParameter(current)) {
    const remedy = 'to let Steward set the image, put an AMI ID in its launch template';
    throw unsupported(group, `takes its image from the Systems Manager parameter ${current}: ${remedy}`);
  }
}
