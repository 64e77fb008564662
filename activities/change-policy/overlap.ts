/** What a policy must know about the other policies that select its members. */
import { claimOf, verdictOn } from '../../resources/change-policy/annotations.ts';
import type { Member } from './member.ts';
import { waveIndexOf, type Policy, type ValidPolicy } from './policy.ts';
import { isUrgent } from './urgency.ts';

export function isShared(member: Member, policy: Policy, all: readonly Policy[]): boolean {
  return all.some((other) => other.uid !== policy.uid && other.selects(member));
}

/**
 * Whether the member's other policies let this one reserve a slot for it. Slots are reserved in the order of the
 * policies' names, and only once all their gates are open. So no two changes can each hold a slot that the other needs.
 */
export function othersConsent(member: Member, policy: Policy, all: readonly Policy[]): boolean {
  const position = all.findIndex(({ uid }) => uid === policy.uid);
  return all.every((other, at) => {
    if (at === position || !other.selects(member)) return true;
    const { ready, permit } = verdictOn(claimOf(member.record), member.verdicts[other.uid]);
    return at < position ? permit !== undefined : ready === true;
  });
}

/** Returns a message if the policies put pending changes into orders that contradict each other. */
export function orderConflict(policy: ValidPolicy, all: readonly Policy[], members: readonly Member[]) {
  const policies = all.filter((one) => one.problem === undefined);
  if (policies.length < 2) return undefined;
  let stuck = members.flatMap((member) => {
    const { request } = member.record ?? {};
    return request ? { member, places: placesOf(member, request.to, policies) } : [];
  });

  // Take away the changes that no other has to precede, until none is left or all that are left wait for each other.
  for (let before = Infinity; stuck.length < before;) {
    before = stuck.length;
    const firstWaves = new Map<ValidPolicy, number>();
    for (const { of, wave } of stuck.flatMap(({ places }) => places))
      firstWaves.set(of, Math.min(wave, firstWaves.get(of) ?? Infinity));
    stuck = stuck.filter(({ places }) => places.some(({ of, wave, waits }) => waits && wave !== firstWaves.get(of)));
  }

  const ours = stuck.filter(({ member }) => policy.selects(member));
  if (ours.length === 0) return undefined;
  const names = [...new Set(stuck.flatMap(({ places }) => places.map(({ of }) => of.name)))].sort();
  const keys = ours.slice(0, 3).map(({ member }) => member.key);
  return `the waves of the policies ${names.join(', ')} contradict each other, so none of these changes can go first: ${keys.join(', ')}`;
}

function placesOf(member: Member, to: string, policies: readonly ValidPolicy[]) {
  return policies.flatMap((of) => {
    const wave = waveIndexOf(of, member);
    return wave < 0 ? [] : { of, wave, waits: !isUrgent(member.record, to, of.uid, of.status.rollout?.id) };
  });
}
