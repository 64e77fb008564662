import type { GroupImage } from '../../controllers/constellation/status.ts';
import { BlockedError } from '../../resources/errors.ts';
import type { Call } from '../call.ts';
import { parseGroupId, sameGroup, type Group, type Provider } from './group-id.ts';
import { sameImage } from './image.ts';
import { conflictWith, type CloudGroup, type Rival } from './provider.ts';

export interface CloudConfig {
  /** Without it, the shape of each `groupId` decides. */
  provider?: Provider;
  gcpEndpoint?: string;
  azureEndpoint?: string;
}

/** A cloud group, and the image that it should launch. */
export interface Wish {
  groupId: string;
  image: string;
}

export interface SetGroupImage extends Wish {
  /** The ScalingGroups that want another image, by name. Any that do not are ignored. */
  rivals: (Wish & { name: string })[];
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

  function rivalsOf(group: Group, { image, rivals }: SetGroupImage): Rival[] {
    return rivals
      .flatMap((rival) => {
        const other = parseGroupId(rival.groupId, provider);
        if ('problem' in other || other.provider !== group.provider) return [];
        return rival.image && !sameImage(group, rival.image, image) ? [{ ...rival, group: other }] : [];
      })
      .sort((a, b) => a.name.localeCompare(b.name));
  }

  return {
    async readGroupImage(wish: Wish, call: Call): Promise<GroupImage> {
      const group = parse(wish.groupId);
      const reading = await (await open(group, call)).readImage();
      return { ...reading, upToDate: sameImage(group, reading.image, wish.image) };
    },

    async setGroupImage(input: SetGroupImage, call: Call): Promise<void> {
      const group = parse(input.groupId);
      const rivals = rivalsOf(group, input);
      const twin = rivals.find((rival) => sameGroup(rival.group, group));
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
