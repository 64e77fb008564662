import type { GroupImage } from '../../activities/cloud/provider.ts';
import { withCondition } from '../../workflows/api/index.ts';
import type { ScalingGroup } from './kinds.ts';

type Status = NonNullable<ScalingGroup['status']>;

const UP_TO_DATE = {
  type: 'Outdated',
  status: 'False',
  reason: 'ScalingGroupNodeImageUpToDate',
  message: 'Scaling group will use the latest image when creating new nodes',
} as const;

const OUT_OF_DATE = {
  type: 'Outdated',
  status: 'True',
  reason: 'ScalingGroupNodeImageOutOfDate',
  message: 'Scaling group will not use the latest image when creating new nodes',
} as const;

/** The cloud also reports an update while a group scales, so an image that was confirmed earlier stays confirmed. */
export function isConfirmed(status: Status | undefined, found: GroupImage): boolean {
  return !found.provisional || found.image === status?.imageReference;
}

/** Constellation replaces nodes as soon as `imageReference` is the desired image, so only a confirmed one goes in. */
export function statusAfter(status: Status | undefined, found: GroupImage, now: number): Status {
  const confirmed = isConfirmed(status, found);
  return {
    imageReference: confirmed ? found.image : status?.imageReference,
    conditions: withCondition(status?.conditions, confirmed && found.upToDate ? UP_TO_DATE : OUT_OF_DATE, now),
  };
}
