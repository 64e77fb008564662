/** Where each member, and each wave, stands in a policy's rollout. */
import { claimOf, verdictOn, type Request, type Verdict } from '../../resources/change-policy/annotations.ts';
import type { Rollout } from '../../resources/change-policy/kind.ts';
import { formatDuration } from '../../resources/duration.ts';
import type { Member } from './member.ts';
import { waveIndexOf, type ValidPolicy, type Wave } from './policy.ts';
import { isUrgent, isWayBack } from './urgency.ts';

export interface Standing {
  member: Member;
  /** The index of the member's wave, or -1 if the policy does not select it. */
  wave: number;
  /** What the policy has said about the change that the member may start. */
  verdict: Verdict;
  request?: Request | undefined;
  /** The ID of the approval that covers the request in the member's present wave. */
  approval?: string | undefined;
  /** The member's change is blocked, so all that it may start is another try. */
  isRetry: boolean;
  /** The request is for the way back, or retries a blocked change. It needs only a slot. */
  urgent: boolean;
  /** The last pass has asked for the request, so the next one is likely to use a permit. */
  isAsking: boolean;
  underWay: boolean;
  /** Completes "<member> …", if its change has failed. */
  failure?: string | undefined;
  /** When the change fails unless it has converged. */
  timesOutAt?: number | undefined;
  /** Completes "<member> …", unless it is known to have converged or has never reported. */
  trouble?: string | undefined;
  /** Set if the member has made a change in this rollout that has to soak. */
  changed?: { id: number; ticket: number; since: number; uncertain: boolean } | undefined;
  /** The ID of the last roll call that the member has answered, or 0. */
  answered: number;
  /** A pass has reported since the rollout began. */
  heard: boolean;
}

export interface WaveStanding {
  wave: Wave;
  index: number;
  members: Standing[];
  /** The members whose requests have to go through the wave's gates. */
  queued: Standing[];
  /** Whether a later wave has such members. */
  isAwaited: boolean;
}

export function standingOf(member: Member, policy: ValidPolicy, rollout: Rollout, now: number): Standing {
  const { request, change, health } = member.record ?? {};
  const answered = member.record?.answered?.[policy.uid] ?? 0;
  const permit = change?.permits[policy.uid];
  // A change that began before the policy selected its member has no permit, or one of an earlier rollout.
  const inRollout = permit?.rollout === rollout.id || (change?.endedAt ?? Infinity) > rollout.startedAt;
  // An uncertain change may have outlived its rollout without a soak, because no wave was waiting for it then.
  const owesSoak = change?.state === 'Done' && (inRollout || change.uncertain);
  const soaks = owesSoak && !isWayBack(member.record, change.to, policy.uid, rollout.id);
  const wave = waveIndexOf(policy, member);
  const verdict = verdictOn(claimOf(member.record), member.verdicts[policy.uid]);

  return {
    member,
    wave,
    verdict,
    approval: verdict.approvedIn === policy.waves[wave]?.name ? verdict.approval : undefined,
    isRetry: change?.state === 'Blocked',
    request,
    urgent: request !== undefined && isUrgent(member.record, request.to, policy.uid, rollout.id),
    isAsking: request !== undefined && health?.phase === 'Held' && !member.suspended,
    underWay: change?.state === 'Started',
    ...outcomeOf(member, inRollout, policy.timeout, now),
    trouble: troubleOf(member),
    changed:
      soaks && !request && health
        ? { id: change.id, ticket: permit?.ticket ?? 0, since: health.since, uncertain: change.uncertain === true }
        : undefined,
    answered,
    heard: request !== undefined || (change !== undefined && inRollout) || answered >= rollout.id,
  };
}

export function waveStandings({ waves }: ValidPolicy, standings: readonly Standing[]): WaveStanding[] {
  const byWave = Map.groupBy(standings, ({ wave }) => wave);
  const isQueued = ({ request, urgent }: Standing) => request !== undefined && !urgent;
  const lastQueued = waves.findLastIndex((_, index) => byWave.get(index)?.some(isQueued));
  return waves.map((wave, index) => {
    const members = byWave.get(index) ?? [];
    return { wave, index, members, queued: members.filter(isQueued), isAwaited: index < lastQueued };
  });
}

/** Whether the member needs a rollout, even if none has begun. */
export function isUnfinished({ record }: Member): boolean {
  return record?.request !== undefined || (record?.change !== undefined && record.change.state !== 'Done');
}

/** Names the first of these members, for a message. */
export function nameOf([first, ...others]: readonly Standing[]): string {
  return `${first?.member.key}${others.length > 0 ? ` (and ${others.length} more)` : ''}`;
}

function outcomeOf({ record }: Member, inRollout: boolean, timeout: number, now: number) {
  const { request, change, health } = record ?? {};
  if (!change || !health || change.state === 'Abandoned') return {};
  if (change.failure !== undefined) return { failure: `is blocked with ${change.failure}` };
  if (change.state === 'Done' && (!inRollout || request || health.phase === 'Converged')) return {};
  if (health.phase === 'Blocked') return { failure: `is blocked with ${health.reason}` };

  const timesOutAt = (change.state === 'Done' ? health.since : change.startedAt) + timeout;
  return now < timesOutAt ? { timesOutAt } : { failure: `has not converged within ${formatDuration(timeout)}` };
}

function troubleOf({ suspended, record }: Member): string | undefined {
  if (suspended) return 'is suspended';
  if (record?.health.phase === 'Blocked') return `is blocked with ${record.health.reason}`;
  return record && record.health.phase !== 'Converged' ? 'has not converged' : undefined;
}
