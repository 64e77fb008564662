/**
 * A wave's approval. Its ID is a hash of the changes that it is for, and each member's verdict records it, so that it
 * stays valid for those changes when other members come and go.
 *
 * Guarantees: an ID is granted at most once. No request is covered by an approval that did not show its `from` and `to`.
 */
import { hash } from 'node:crypto';
import { byteOrder } from '../../lib/byte-order.ts';
import type { Transition } from '../../resources/change-policy/annotations.ts';
import type { Rollout } from '../../resources/change-policy/kind.ts';
import type { ValidPolicy } from './policy.ts';
import type { Standing, WaveStanding } from './standing.ts';

export interface Offer {
  id: string;
  wave: string;
  /** Distinct, and in order. */
  changes: Transition[];
}

/** Returns the approval that the wave lacks, or undefined if each of its requests is covered by one. */
export function missingApproval(policy: ValidPolicy, rollout: Rollout, { wave, members, queued }: WaveStanding) {
  const unmarked = queued.filter(({ approval }) => approval === undefined);
  if (!wave.approval || unmarked.length === 0) return undefined;
  const offerFor = (salt: number, changes: Transition[]): Offer => {
    const distinct = distinctChanges(changes);
    const text = JSON.stringify([policy.uid, salt, wave.name, distinct]);
    return { id: hash('sha256', text).slice(0, 16), wave: wave.name, changes: distinct };
  };
  const wanted = unmarked.flatMap(({ request }) => request ?? []);

  // The members are marked in batches, and a pass may end between two of them.
  const { approval } = rollout;
  const marked = approval ? members.flatMap((one) => approvedChange(one, policy, approval.id) ?? []) : [];
  if (approval && offerFor(approval.salt, [...wanted, ...marked]).id === approval.id) return undefined;
  return offerFor(rollout.salt, wanted);
}

function approvedChange({ member }: Standing, { uid }: ValidPolicy, approval: string): Transition | undefined {
  const [{ request, change } = {}, verdict] = [member.record, member.verdicts[uid]];
  return verdict?.approval === approval ? [request, change].find((one) => one?.id === verdict.request) : undefined;
}

function distinctChanges(changes: readonly Transition[]): Transition[] {
  const byText = new Map(changes.map(({ from, to }) => [JSON.stringify([from, to]), { from, to }]));
  return [...byText].sort(([a], [b]) => byteOrder(a, b)).map(([, change]) => change);
}
