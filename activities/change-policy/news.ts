/** Tells which changes of a member are worth a pass of a policy, and what a policy has left behind on a member. */
import type { MemberNotes } from '../../resources/change-policy/annotations.ts';
import { deepEqual } from '../../resources/json.ts';
import type { Member } from './member.ts';
import { concerns, type Policy } from './policy.ts';

/**
 * Any change of a member may alter a decision, and so may the policy's own verdict, which a decision may have missed.
 * The exceptions are the two steps that every change takes: a permit arrives, and is used. The policy has counted the
 * slot already, and looks again in time to see a timeout.
 */
export function isNews(policy: Policy, before: Member | undefined, after: Member | undefined): boolean {
  if (![before, after].some((member) => member && concerns(policy, member))) return false;
  if (!before || !after) return true;

  const [old, own] = [before.verdicts[policy.uid], after.verdicts[policy.uid]];
  const hasGotPermit = own?.permit !== undefined && own.ticket !== old?.ticket;
  const { request, change } = after.record ?? {};
  const hasUsedPermit = !request && change?.state === 'Started' && change.id === before.record?.request?.id;
  if (before.record?.version !== after.record?.version && !hasUsedPermit) return true;
  const facts = ({ uid, labels, suspended, verdicts }: Member) => [
    uid,
    labels,
    suspended,
    hasGotPermit ? { ...verdicts, [policy.uid]: undefined } : verdicts,
  ];
  return !deepEqual(facts(before), facts(after));
}

/**
 * Returns the member's notes without what belongs to policies that no longer select it, or undefined if there is
 * nothing to remove. A change that is under way keeps its record, in case its policy comes back.
 */
export function withoutLeftovers(member: Member, policies: readonly Policy[]): MemberNotes | undefined {
  if (!member.record && Object.keys(member.verdicts).length === 0) return undefined;
  const selecting = policies.filter((policy) => policy.selects(member)).map(({ uid }) => uid);
  const verdicts = Object.fromEntries(Object.entries(member.verdicts).filter(([uid]) => selecting.includes(uid)));
  const record = selecting.length > 0 || member.record?.change?.state === 'Started' ? member.record : undefined;
  const isSame = record === member.record && Object.keys(member.verdicts).every((uid) => uid in verdicts);
  return isSame ? undefined : { record, verdicts };
}

/** Whether the member waits for a policy that has been deleted, or that no longer selects it. */
export function isReleased(member: Member, policies: readonly Policy[]): boolean {
  const stillHolds = (uid: string) => policies.some((policy) => policy.uid === uid && policy.selects(member));
  return member.record?.request?.heldBy.some((uid) => !stillHolds(uid)) === true;
}
