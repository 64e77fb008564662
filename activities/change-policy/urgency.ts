/** The changes that need only a slot: they wait for no wave, soak, approval or window, and they pass a halt. */
import type { ChangeRecord } from '../../resources/change-policy/annotations.ts';

/** Whether a change to `to` is such a change in this rollout of this policy. */
export function isUrgent(record: ChangeRecord | undefined, to: string, policy: string, rollout: number | undefined) {
  return isRetryOf(record?.change, to) || isWayBack(record, to, policy, rollout);
}

/** Whether a change to `to` is another try of this change, which is blocked. */
export function isRetryOf(change: ChangeRecord['change'], to: string): boolean {
  return change?.state === 'Blocked' && change.to === to;
}

/** Whether a change to `to` returns the member to what it had before this rollout of this policy. */
export function isWayBack(record: ChangeRecord | undefined, to: string, policy: string, rollout: number | undefined) {
  const permit = record?.change?.permits[policy];
  return permit !== undefined && permit.rollout === rollout && permit.before === to;
}
