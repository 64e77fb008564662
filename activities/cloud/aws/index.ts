import { SECOND } from '../../../resources/duration.ts';
import type { AwsGroup } from '../group-id.ts';
import { sameImage } from '../image.ts';
import { poll, type ConflictingGroup, type Connection, type LaunchImage } from '../provider.ts';
import { createApi, createClients } from './api.ts';
import { checkForConflicts, describeGroup, isPinned, pinGroup } from './groups.ts';
import { describeVersion, ensureVersion, madeBySteward, makeDefault } from './versions.ts';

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
      const hasImage = sameImage(group, current.LaunchTemplateData?.ImageId ?? '', image);
      // A group on $Latest launches a new version at once, even if the attempt stopped before making it the default.
      const halfDone = launch.version === '$Latest' && madeBySteward(current) && !current.DefaultVersion;
      if (hasImage && !halfDone) return;

      await checkForConflicts(api, launch, conflicts);
      const version = hasImage ? String(current.VersionNumber) : await ensureVersion(api, current, image.toLowerCase());
      const next = { templateId: launch.templateId, version };
      await (isPinned(launch) ? pinGroup(api, launch.found, next) : makeDefault(api, next));

      // Wait until the write is visible. Otherwise the pass's next read could conclude that it had no effect.
      await poll(call.signal, async () => sameImage(group, (await readImage()).image, image), CONSISTENCY_DELAY);
    }

    return { readImage, setImage };
  };
}
