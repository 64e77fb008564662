/**
 * Takes a rollout through its gates, in this order: failures, the pause, the earlier waves, the approval, the window,
 * and the roll call.
 *
 * A roll call makes sure that no wave slips ahead of a member that has not noticed a change yet. It gives each member
 * of the earlier waves a pass, and it covers only the requests that were made before it began. A gate that closes
 * cancels it, so a wave that has waited for days starts on fresh answers.
 */
import type { PolicyPhase } from '../../resources/change-policy/kind.ts';
import { formatDuration } from '../../resources/duration.ts';
import { missingApproval, type Offer } from './approval.ts';
import { orderConflict } from './overlap.ts';
import type { Round, WaveState } from './round.ts';
import { nameOf, type Standing } from './standing.ts';

export interface Course {
  phase: PolicyPhase;
  message: string;
  /** Set if a person must act. */
  problem?: 'ChangesFailed' | 'PolicyConflict' | 'InvalidPolicy';
  /** The first wave that is not complete. */
  current?: WaveState;
  /** Whether that wave's requests have passed every gate but the roll call. */
  isOpen?: boolean;
  offer?: Offer;
  /** What the queued members are told that they wait for. With `onlyCurrent`, those of later waves are told nothing. */
  hold?: { why: string; until?: number; onlyCurrent?: boolean };
}

export function courseOf(round: Round): Course {
  const { policy, policies, members } = round.situation;
  const current = round.waves.find((wave) => !isComplete(wave));
  voidOutdatedApproval(round);
  const failed = round.selected.filter(({ failure }) => failure);
  if (failed.length > policy.maxFailures) {
    const message = `${nameOf(failed)} ${failed[0]?.failure}`;
    const hold = { why: 'for the policy, which has halted because a change has failed' };
    return { phase: 'Halted', problem: 'ChangesFailed', message, hold, current };
  }
  const conflict = orderConflict(policy, policies, members);
  if (conflict) {
    const hold = { why: "for the policy, which has halted because its waves contradict another's" };
    return { phase: 'Halted', problem: 'PolicyConflict', message: conflict, hold, current };
  }
  if (policy.paused) {
    return { phase: 'Paused', message: 'spec.paused is true', hold: { why: 'for the policy to be resumed' }, current };
  }
  if (current) return { current, ...(current.queued.length > 0 ? gatesOf(round, current) : waitOf(current)) };

  const unheard = unheardOf(round);
  if (unheard.length === 0) return { phase: 'Idle', message: 'no change is pending' };
  return { phase: 'Progressing', message: `finishing: waiting for a pass of ${nameOf(unheard)}` };
}

/**
 * Returns the members that may still ask for a change in this rollout. If only some members have changed, the others
 * may have been the first to see that the target was taken back. So those that have changed get a last roll call,
 * while the way back is still open.
 */
export function unheardOf({ selected, rollout: { rollCall } }: Round): Standing[] {
  const isPartial = selected.some(({ changed }) => !changed || changed.uncertain);
  const lastCall = rollCall && rollCall.wave === undefined ? rollCall.id : Infinity;
  const mayGoBack = (one: Standing) => isPartial && one.changed && one.answered < lastCall;
  return selected.filter((one) => !one.member.suspended && (!one.heard || mayGoBack(one)));
}

/** Returns the members of the waves before this one. */
function membersBefore(round: Round, { index }: WaveState): Standing[] {
  return round.waves.slice(0, index).flatMap(({ members }) => members);
}

/** Returns whether a request of this wave was made before a roll call that all the earlier waves have answered. */
export function coverageOf(round: Round, current: WaveState): (standing: Standing) => boolean {
  if (membersBefore(round, current).length === 0) return () => true;
  const [{ rollCall }, { uid }] = [round.rollout, round.situation.policy];
  if (rollCall?.wave !== current.wave.name || silentOf(round, current).length > 0) return () => false;
  return ({ request }) => (request?.after[uid] ?? 0) < rollCall.id;
}

/** Returns the members that have not answered this wave's roll call yet. */
export function silentOf(round: Round, current: WaveState): Standing[] {
  const { rollCall } = round.rollout;
  if (rollCall?.wave !== current.wave.name) return [];
  return membersBefore(round, current).filter(({ answered }) => answered < rollCall.id);
}

/** Another target voids an approval at once, even if the rollout never gets back to the wave with that target. */
function voidOutdatedApproval({ situation: { policy }, rollout, waves }: Round): void {
  const approved = waves.find(({ wave }) => wave.name === rollout.approval?.wave);
  if (!approved || missingApproval(policy, rollout, approved)) rollout.approval = undefined;
}

function isComplete({ members, soak, isAwaited }: WaveState): boolean {
  const isBusy = ({ request, underWay, failure, trouble }: Standing) =>
    request !== undefined || underWay || failure !== undefined || (isAwaited && trouble !== undefined);
  return soak.isOver && !members.some(isBusy);
}

function gatesOf(round: Round, current: WaveState): Course {
  const [{ rollout, window }, { policy }, { name }] = [round, round.situation, current.wave];
  const offer = missingApproval(policy, rollout, current);
  if (offer && policy.approvals.includes(offer.id)) {
    [rollout.approval, rollout.salt] = [{ id: offer.id, wave: name, salt: rollout.salt }, round.next()];
    round.announce('Approved', `the approval ${offer.id} of the wave ${name} was given`);
  } else if (offer) {
    // Nobody is asked before the earlier waves are known to be complete.
    const isDue = offer.id === policy.status.pendingApproval?.id || current.queued.every(coverageOf(round, current));
    if (!isDue) return { phase: 'Progressing', message: `wave ${name}: checking the earlier waves`, offer };
    const hold = { why: `for an approval of the wave ${name}`, onlyCurrent: true };
    return { phase: 'AwaitingApproval', message: `wave ${name}: waiting for the approval ${offer.id}`, offer, hold };
  }

  if (!window.open) {
    const opening = `the window that opens at ${timeOf(window.opensAt)}`;
    const hold = { why: `for ${opening}`, until: window.opensAt };
    return { phase: 'AwaitingWindow', message: `wave ${name}: waiting for ${opening}`, hold };
  }
  const isMoving = current.members.some(({ isAsking, underWay }) => isAsking || underWay);
  return {
    ...(isMoving ? { phase: 'Progressing', message: `wave ${name}: changing` } : waitOf(current)),
    isOpen: true,
  };
}

/** Says what a wave waits for that has no change to start. */
function waitOf({ wave, members, soak, isAwaited }: WaveState): Course {
  const inWave = (phase: PolicyPhase, text: string): Course => ({ phase, message: `wave ${wave.name}: ${text}` });
  if (members.some(({ underWay, isAsking, failure }) => (underWay && !failure) || isAsking))
    return inWave('Progressing', 'changing');

  const { verification: { result, message } = {}, endsAt, isOver } = soak;
  const troubled = members.filter((one) => one.failure ?? (one.trouble && (isAwaited || one.request || one.changed)));
  const [first] = troubled;
  if (first || isOver || endsAt === undefined)
    return inWave('Progressing', `waiting for ${nameOf(troubled)}, which ${first?.failure ?? first?.trouble}`);
  if (result === 'Invalid') return { ...inWave('Halted', message ?? ''), problem: 'InvalidPolicy' };
  if (result === 'NoAnswer') return inWave('Soaking', `cannot verify: ${message}`);
  return inWave(
    'Soaking',
    wave.soak > 0 ? `soaking for ${formatDuration(wave.soak)}, until ${timeOf(endsAt)}` : 'verifying',
  );
}

function timeOf(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}
