import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../resources/duration.ts';
import { BlockedError } from '../../resources/errors.ts';
import type { Call } from '../call.ts';
import type { Group } from './group-id.ts';

/** The worker keeps heartbeating for a call that hangs, so only this timeout ends such a request. */
export const REQUEST_TIMEOUT = 60 * SECOND;
const FIRST_PAUSE = 100;
const LONGEST_PAUSE = 5 * SECOND;

/** A group's image as the cloud reports it. */
export interface GroupImage {
  /** The image that the group would launch now. Empty if its template names no image. */
  image: string;
  upToDate: boolean;
  /** An update is in progress. If it fails, the cloud reverts the image. */
  provisional?: true;
}

export type LaunchImage = Omit<GroupImage, 'upToDate'>;

/** One group, for the duration of one activity call. */
export interface CloudGroup {
  readImage(): Promise<LaunchImage>;

  /** Returns once the group launches the image. It derives the remaining work from the cloud's current state. */
  setImage(image: string, conflicts: ConflictingGroup[]): Promise<void>;

  /** Only reads, and throws if `setImage` would change one of these other groups too. Absent if that cannot happen. */
  checkConflicts?(conflicts: ConflictingGroup[]): Promise<void>;
}

/** A loaded SDK with its credentials. */
export type Connection<G extends Group> = (group: G, call: Call) => CloudGroup;

/** A group on the same cloud that should launch a different image. `kind` and `name` identify its object. */
export interface ConflictingGroup {
  /** Absent in calls from version 0.1.0. */
  kind?: string;
  name: string;
  group: Group;
  image: string;
}

export function conflictWith({ kind = 'Group', name, image }: ConflictingGroup, relation: string): BlockedError {
  return new BlockedError('ImageConflict', `${kind} ${name} ${relation}, but wants image ${image}`);
}

export function unsupported(group: Group, setup: string): BlockedError {
  return new BlockedError('UnsupportedGroup', `Group ${group.name} ${setup}`);
}

/** Calls `done` until it returns true, with growing pauses. Returns false if `timeout` milliseconds pass first. */
export async function poll(signal: AbortSignal, done: () => Promise<boolean>, timeout = Infinity): Promise<boolean> {
  const end = Date.now() + timeout;
  for (let pause = FIRST_PAUSE; !(await done()); pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    if (Date.now() >= end) return false;
    await sleep(pause, undefined, { signal });
  }
  return true;
}
