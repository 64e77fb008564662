import { BlockedError } from '../../resources/errors.ts';
import type { Call } from '../call.ts';
import { parseGroupId, sameGroup, type Group, type Provider } from './group-id.ts';
import { sameImage } from './image.ts';
import { conflictWith, type CloudGroup, type ConflictingGroup, type GroupImage } from './provider.ts';

export interface CloudConfig {
  /** Without it, the shape of each `groupId` decides. */
  provider?: Provider;
  gcpEndpoint?: string;
  azureEndpoint?: string;
}

/** A cloud group, and the image that it should launch. */
export interface DesiredImage {
  groupId: string;
  image: string;
}

export interface SetGroupImage extends DesiredImage {
  /** The groups that should launch another image, each with the name of whoever wants that. Others are ignored. */
  rivals: (DesiredImage & { name: string })[];
}

export type CloudActivities = ReturnType<typeof createCloudActivities>;

export function createCloudActivities({ provider, gcpEndpoint, azureEndpoint }: CloudConfig) {
  const aws = onFirstUse(async () => (await import('./aws/index.ts')).connect());
  const gcp = onFirstUse(async () => (await import('./gcp/index.ts')).connect(gcpEndpoint));
  const azure = onFirstUse(async () => (await import('./azure/index.ts')).connect(azureEndpoint));

  async function open(group: Group, call: Call): Promise<CloudGroup> {
    switch (group.provider) {
      case 'aws':
        return (await aws())(group, call);
      case 'gcp':
        return (await gcp())(group, call);
      case 'azure':
        return (await azure())(group, call);
    }
  }

  function parse(groupId: string): Group {
    const parsed = parseGroupId(groupId, provider);
    if ('problem' in parsed) throw new BlockedError('MalformedGroupId', parsed.problem);
    return parsed;
  }

  function conflictingGroupsOf(group: Group, { image, rivals }: SetGroupImage): ConflictingGroup[] {
    return rivals
      .flatMap((conflicting) => {
        const other = parseGroupId(conflicting.groupId, provider);
        if ('problem' in other || other.provider !== group.provider) return [];
        return conflicting.image && !sameImage(group, conflicting.image, image)
          ? [{ ...conflicting, group: other }]
          : [];
      })
      .sort((a, b) => a.name.localeCompare(b.name));
  }

  return {
    async readGroupImage(desired: DesiredImage, call: Call): Promise<GroupImage> {
      const group = parse(desired.groupId);
      const reading = await (await open(group, call)).readImage();
      return { ...reading, upToDate: sameImage(group, reading.image, desired.image) };
    },

    async setGroupImage(input: SetGroupImage, call: Call): Promise<void> {
      const group = parse(input.groupId);
      const rivals = conflictingGroupsOf(group, input);
      const twin = rivals.find((conflicting) => sameGroup(conflicting.group, group));
      if (twin) throw conflictWith(twin, 'names the same group');
      await (await open(group, call)).setImage(input.image, rivals);
    },
  };
}

/** A failure is not kept: credentials that are missing now may be there for the next call. */
function onFirstUse<T>(load: () => Promise<T>): () => Promise<T> {
  let loading: Promise<T> | undefined;
  return () =>
    (loading ??= load().catch((error: unknown) => {
      loading = undefined;
      throw error;
    }));
}
