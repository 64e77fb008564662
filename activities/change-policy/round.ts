/** The state that the parts of one decision share. */
import type { Rollout } from '../../resources/change-policy/kind.ts';
import type { Event } from '../../resources/event.ts';
import type { Member } from './member.ts';
import { concerns, type Policy, type ValidPolicy } from './policy.ts';
import { soakOf, type CheckResult, type Soak } from './soak.ts';
import { standingOf, waveStandings, type Standing, type WaveStanding } from './standing.ts';
import { windowStateAt, type WindowState } from './windows.ts';

export interface Situation {
  policy: ValidPolicy;
  /** All the policies of the same controller, in the order of their names. */
  policies: readonly Policy[];
  /** All the resources that the controller manages, but those that are being deleted. */
  members: readonly Member[];
  /** The results of the queries that the last decision found due. */
  results?: readonly CheckResult[] | undefined;
  /** Epoch milliseconds. */
  now: number;
}

export type PolicyEvent = Pick<Event, 'type' | 'reason' | 'message'>;
export type WaveState = WaveStanding & { soak: Soak };

export class Round {
  readonly situation: Situation;
  /** A copy of the status's, which the decision edits. */
  readonly rollout: Rollout;
  /** Sorted by the members' keys. It includes former members that still have a verdict of the policy. */
  readonly standings: Standing[];
  readonly waves: WaveState[];
  readonly window: WindowState;
  readonly events: PolicyEvent[] = [];
  sequence: number;

  constructor(situation: Situation) {
    const { policy, members, results = [], now } = situation;
    this.situation = situation;
    // Starting from the time keeps a policy whose status was wiped from repeating a number.
    this.sequence = policy.status.sequence ?? now;
    this.rollout = structuredClone(policy.status.rollout) ?? { id: this.next(), startedAt: now, salt: this.sequence };
    this.window = windowStateAt(policy.windows, now);
    this.standings = members
      .filter((member) => concerns(policy, member))
      .map((member) => standingOf(member, policy, this.rollout, now))
      .sort((a, b) => (a.member.key < b.member.key ? -1 : 1));

    this.waves = waveStandings(policy, this.standings).map((standing) => {
      const isOfWave = ({ wave }: { wave: string }) => wave === standing.wave.name;
      const soak = soakOf(standing, this.rollout.verifications?.find(isOfWave), results.find(isOfWave), now);
      for (const member of soak.failed) member.failure ??= `has failed verification: ${soak.verification?.message}`;
      return { ...standing, soak };
    });
    const verifications = this.waves.flatMap(({ soak }) => soak.verification ?? []);
    this.rollout.verifications = verifications.length > 0 ? verifications : undefined;
  }

  /** The standings of the members that the policy selects. */
  get selected(): Standing[] {
    return this.waves.flatMap(({ members }) => members);
  }

  next(): number {
    return ++this.sequence;
  }

  announce(reason: string, message: string, type: PolicyEvent['type'] = 'Normal'): void {
    this.events.push({ type, reason, message });
  }
}
