import type { GroupImage } from '../../controllers/constellation/status.ts';
import { BlockedError } from '../../resources/errors.ts';
import type { Call } from '../call.ts';
import type { Group } from './group-id.ts';

export type LaunchImage = Omit<GroupImage, 'upToDate'>;

/** One group, for the length of one call. */
export interface CloudGroup {
  readImage(): Promise<LaunchImage>;

  /**
   * Returns once the group launches the image. It works out what is left to do from what is in the cloud, so
   * however often it is repeated or cut short, it makes one new template or version.
   */
  setImage(image: string, rivals: ConflictingGroup[]): Promise<void>;
}

/** A loaded SDK with its credentials. */
export type Connection<G extends Group> = (group: G, call: Call) => CloudGroup;

/** A ScalingGroup on the same cloud that wants another image. */
export interface ConflictingGroup {
  name: string;
  group: Group;
  image: string;
}

export function conflictWith(conflicting: ConflictingGroup, relation: string): BlockedError {
  return new BlockedError(
    'ImageConflict',
    `ScalingGroup ${conflicting.name} ${relation}, but wants image ${conflicting.image}`,
  );
}

export function unsupported(group: Group, setup: string): BlockedError {
  return new BlockedError('UnsupportedGroup', `Group ${group.name} ${setup}`);
}
