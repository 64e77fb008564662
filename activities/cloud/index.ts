/**
 * Reads and sets the image from which a scaling group on AWS, GCP or Azure launches new machines.
 *
 * Guarantees: `setGroupImage` can be repeated or interrupted at any point, and still creates at most one template or
 * version. It blocks instead of changing a group in `rivals`. A cloud's SDK is loaded only on first use.
 * Assumes: the SDK's default credential chain finds credentials. A loopback GCP or Azure endpoint is a simulator.
 */
import type { PlannedStep } from '../../resources/changes.ts';
import { BlockedError } from '../../resources/errors.ts';
import type { Call } from '../call.ts';
import { parseGroupId, sameGroup, type Group, type Provider } from './group-id.ts';
import { sameImage } from './image.ts';
import { conflictWith, type CloudGroup, type ConflictingGroup, type GroupImage } from './provider.ts';

interface CloudConfig {
  /** Default: inferred from the format of each `groupId`. */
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
  /** Other groups' desired images, each with the object that asks for it. Those that want this image are ignored. */
  rivals: (DesiredImage & Pick<ConflictingGroup, 'kind' | 'name'>)[];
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

  /** Throws if a rival names this very group. */
  function conflictingGroupsOf(group: Group, { image, rivals }: SetGroupImage): ConflictingGroup[] {
    const conflicts = rivals.flatMap((candidate) => {
      const other = parseGroupId(candidate.groupId, provider);
      if ('problem' in other || other.provider !== group.provider) return [];
      return candidate.image && !sameImage(group, candidate.image, image) ? [{ ...candidate, group: other }] : [];
    });
    conflicts.sort((a, b) => a.name.localeCompare(b.name));
    const duplicate = conflicts.find((conflicting) => sameGroup(conflicting.group, group));
    if (duplicate) throw conflictWith(duplicate, 'names the same group');
    return conflicts;
  }

  return {
    async readGroupImage(desired: DesiredImage, call: Call): Promise<GroupImage> {
      const group = parse(desired.groupId);
      const current = await (await open(group, call)).readImage();
      return { ...current, upToDate: sameImage(group, current.image, desired.image) };
    },

    /** Blocks a plan where the rivals would block `setGroupImage`. */
    async checkRivals(input: SetGroupImage, call: Call): Promise<PlannedStep[]> {
      const group = parse(input.groupId);
      const conflicts = conflictingGroupsOf(group, input);
      await (await open(group, call)).checkConflicts?.(conflicts);
      return [];
    },

    async setGroupImage(input: SetGroupImage, call: Call): Promise<void> {
      const group = parse(input.groupId);
      const conflicts = conflictingGroupsOf(group, input);
      await (await open(group, call)).setImage(input.image, conflicts);
    },
  };
}

/** A failure is not cached, because credentials that are missing now may be available for the next call. */
function onFirstUse<T>(load: () => Promise<T>): () => Promise<T> {
  let loading: Promise<T> | undefined;
  return () =>
    (loading ??= load().catch((error: unknown) => {
      loading = undefined;
      throw error;
    }));
}
