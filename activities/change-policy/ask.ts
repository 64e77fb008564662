/**
 * The member's side of the protocol: decides whether a change may start, and what the member's record then says.
 *
 * Guarantees: a change starts only with a permit of each policy that selects the member. The pass must have found those
 * permits at its start, so everything that it has read is newer than they are.
 * Assumes: the caller writes the record only if the member is unchanged, which a revocation therefore prevents.
 */
import { claimOf, nextVersion, verdictOn } from '../../resources/change-policy/annotations.ts';
import type {
  ChangeRecord,
  Request,
  Transition,
  Verdict,
  Verdicts,
} from '../../resources/change-policy/annotations.ts';
import { POLICY_CONTROLLER } from '../../resources/change-policy/kind.ts';
import { deepEqual } from '../../resources/json.ts';
import type { Member } from './member.ts';
import { waveIndexOf, type Policy } from './policy.ts';
import { isRetryOf, isUrgent } from './urgency.ts';

export interface Ask extends Transition {
  /** The controller knows that the resource had `to`, and has drifted. */
  repair?: boolean | undefined;
  /** A hash of the desired state that the pass acts on. */
  inputs: string;
  /** The generations of the objects that hold that state, by their UIDs. */
  generations?: Record<string, number> | undefined;
  /** The verdicts that the pass found at its start. */
  found: Verdicts;
}

export interface Hold {
  /** Absent if the policies cannot be read. */
  policy?: string;
  /** Completes "it waits". */
  why: string;
  /** A wait for the change's `turn` is normal. A policy that is `undecided` may never say more, so ask it again soon. */
  type: 'turn' | 'gate' | 'undecided';
  /** When the hold ends by itself, in epoch milliseconds. */
  until?: number | undefined;
}

export interface Answer {
  /** Absent if the change may start. */
  hold?: Hold | undefined;
  /** Absent if the member needs no record. */
  record?: ChangeRecord | undefined;
}

type Draft = Omit<ChangeRecord, 'uid' | 'version' | 'health'>;

/** @param policies All the policies of the member's controller. */
export function answer(member: Member, policies: readonly Policy[], ask: Ask, now: number): Answer {
  const selecting = policies.filter((policy) => policy.selects(member));
  if (selecting.length === 0) return {};
  const { record } = member;
  const { request, change } = record ?? {};
  const version = nextVersion(record, now);
  const write = (changes: Draft, phase?: 'Held' | 'Progressing'): ChangeRecord => {
    const health = record && record.health.phase === (phase ?? record.health.phase) ? record.health : undefined;
    const next = {
      ...record,
      ...changes,
      uid: member.uid,
      health: health ?? { phase: phase ?? 'Progressing', since: now },
    };
    return record && deepEqual(next, record) ? record : { ...next, version };
  };

  const exemption = exemptionOf(record, ask);
  if (exemption === 'under way') return { record };
  if (exemption === 'repair') return { record: write({ request: undefined, reached: ask.to }, 'Progressing') };

  const isSettled = !change || change.state === 'Done';
  const isRetry = isRetryOf(change, ask.to);
  const isAsked = request ? isSameRequest(request, ask) : isRetry;
  const claim = isAsked ? claimOf(record) : undefined;
  const urgent = ({ uid, status }: Policy) => isUrgent(record, ask.to, uid, status.rollout?.id);
  const holds = selecting.flatMap(
    (policy) => holdOf(policy, member, { ...ask, claim, now, urgent: urgent(policy) }) ?? [],
  );

  if (claim !== undefined && holds.length === 0) {
    const started =
      change && isRetry
        ? { ...change, id: claim, state: 'Started' as const }
        : { ...startOf(member, selecting, ask), id: claim, startedAt: now };
    return { record: write({ request: undefined, change: started, reached: undefined }, 'Progressing') };
  }

  const { from, to, generations } = ask;
  const after = Object.fromEntries(policies.map(({ uid, status }) => [uid, status.sequence ?? 0]));
  const asked = {
    ...(isAsked && request ? request : { from, to, id: version, after, generations }),
    heldBy: selecting.map(({ uid }) => uid),
  };
  const earlier = isSettled || isRetry ? change : { ...change, state: 'Abandoned' as const, failure: undefined };
  const hold = holds.find(({ type }) => type !== 'turn') ?? holds[0];
  return { hold, record: write({ request: asked, change: earlier }, 'Held') };
}

/** Returns why no policy may hold this change, or undefined if one may. */
export function exemptionOf(record: ChangeRecord | undefined, { to, repair }: Ask): 'under way' | 'repair' | undefined {
  const { change, reached } = record ?? {};
  if (change?.state === 'Started' && change.to === to) return 'under way';
  return reached === to || (repair && (!change || change.state === 'Done')) ? 'repair' : undefined;
}

/** After an edit, the target may have been another one in between. The earlier waves may have answered about that one. */
function isSameRequest({ from, to, generations = {} }: Request, ask: Ask): boolean {
  const isEdited = Object.entries(ask.generations ?? {}).some(([uid, now]) => (generations[uid] ?? now) !== now);
  return from === ask.from && to === ask.to && !isEdited;
}

function startOf({ record, verdicts }: Member, policies: readonly Policy[], { from, to, inputs }: Ask) {
  const permits = policies.map(({ uid }) => {
    const { ticket = 0, permit } = verdicts[uid] ?? {};
    const [rollout, earlier] = [permit?.rollout ?? 0, record?.change?.permits[uid]];
    return [uid, { rollout, ticket, before: earlier?.rollout === rollout ? earlier.before : from }] as const;
  });
  return { from, to, inputs, state: 'Started' as const, permits: Object.fromEntries(permits) };
}

interface Claim extends Pick<Ask, 'found'> {
  /** The ID that a permit must be for. */
  claim: number | undefined;
  /** The change passes a halt, and needs no window. */
  urgent: boolean;
  now: number;
}

function holdOf(policy: Policy, member: Member, { claim, found, urgent, now }: Claim): Hold | undefined {
  const hold = (type: Hold['type'], why: string, until?: number): Hold => ({ policy: policy.name, type, why, until });
  if (policy.problem !== undefined) return hold('undecided', `for the policy to be corrected (${policy.problem})`);
  const wave = policy.waves[waveIndexOf(policy, member)]?.name;
  const verdict = verdictOn(claim, member.verdicts[policy.uid]);
  const { permit } = verdict;

  const isCurrent = permit?.generation === policy.generation && permit.wave === wave;
  if (isCurrent && wasFound(verdict, verdictOn(claim, found[policy.uid]))) {
    if (urgent) return undefined;
    // The policy is about to revoke this permit, unless it goes on first.
    if (policy.status.phase === 'Halted') return hold('undecided', 'for the policy, which has halted');
    if (now < (permit.notAfter ?? Infinity)) return undefined;
  }
  if (verdict.hold !== undefined) return hold('gate', verdict.hold, verdict.until);
  if (policy.isSuspended) return hold('undecided', 'for the policy, which is suspended');
  if (!policy.isObserved) return hold('undecided', `for the controller ${POLICY_CONTROLLER} to look at the policy`);
  return hold('turn', `for its turn in the wave ${wave}`);
}

function wasFound(verdict: Verdict, found: Verdict): boolean {
  return found.permit !== undefined && found.ticket === verdict.ticket;
}
