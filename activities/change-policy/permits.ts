/**
 * Shares out each wave's slots: it decides which permits stay, which are revoked, and which are issued.
 *
 * Guarantees: a slot counts as taken from the moment that the status lists its permit under `issuing`, until the
 * member itself shows that the change has ended or that the permit is revoked. So a pass that crashes or runs late
 * cannot exceed a limit.
 * Assumes: the status is written before any verdict, and a verdict only if the member is as this decision saw it.
 */
import { claimOf, type Verdict } from '../../resources/change-policy/annotations.ts';
import { MINUTE, SECOND } from '../../resources/duration.ts';
import { coverageOf, type Course } from './course.ts';
import { isShared, othersConsent } from './overlap.ts';
import type { Round, WaveState } from './round.ts';
import type { Standing } from './standing.ts';

/** This keeps the status small, and each pass short. */
export const MAX_ISSUING = 50;
/** Revoking a permit makes a blocked member ask again at once, so without this wait two of them would never rest. */
const RETRY_TURN = MINUTE;
/** A revocation is dropped if the member has just got or used its permit, and neither of those is news. */
const CONFIRM_AFTER = SECOND;

export interface Allocation {
  /** The permit that each of these members should have. An entry without one revokes it. */
  permits: Map<Standing, Pick<Verdict, 'ticket' | 'permit'>>;
  /** The members that lack only a slot, or the consent of their other policies. */
  ready: Set<Standing>;
  /** Whether the current wave has a free slot, and a request that only a new roll call can let into it. */
  needsRollCall: boolean;
  /** Whether more permits could have been issued than fit into the status. */
  hasMore: boolean;
  /** The times at which the slots need another look, even without news. */
  wakeAt: number[];
}

interface Reservation {
  ticket: number;
  permit: NonNullable<Verdict['permit']>;
}

export function allocate(round: Round, course: Course): Allocation {
  const { policy, policies, now } = round.situation;
  const reservations = reservationsOf(round);
  const isCovered = course.current && course.isOpen ? coverageOf(round, course.current) : () => false;
  const passesGates = (one: Standing) =>
    one.isAsking && !policy.paused && (one.urgent || (course.isOpen === true && one.wave === course.current?.index));
  // A valid permit was covered by a roll call when it was issued.
  const hasValidPermit = (one: Standing) => isValid(reservations.get(one)?.permit, one, round);
  const ready = new Set(
    round.selected.filter((one) => passesGates(one) && (one.urgent || hasValidPermit(one) || isCovered(one))),
  );
  const mayStart = (one: Standing) => ready.has(one) && othersConsent(one.member, policy, policies);
  const allocation: Allocation = { permits: new Map(), ready, needsRollCall: false, hasMore: false, wakeAt: [] };

  for (const [one, { ticket, permit }] of reservations) {
    // A blocked change has no request. It keeps its permit for its retries, until another change needs the slot.
    const keeps = hasValidPermit(one) && (!one.request || mayStart(one));
    allocation.permits.set(one, { ticket, permit: keeps ? permit : undefined });
  }

  for (const state of round.waves) {
    const { wave, index, members } = state;
    const reserved = [...reservations].flatMap(([one, { permit }]) =>
      one.wave === index || permit.wave === wave.name ? one : [],
    );
    const taken = reserved.length + members.filter(({ underWay }) => underWay).length;
    const free = Math.max(0, wave.limitFor(members.length) - taken);
    const candidates = members
      .filter((one) => mayStart(one) && !reservations.has(one))
      .sort((a, b) => rankOf(a) - rankOf(b));
    for (const one of candidates.slice(0, free)) allocation.hasMore ||= !issue(round, one, state, allocation);

    const uncovered = members.filter((one) => passesGates(one) && !ready.has(one));
    allocation.needsRollCall ||= uncovered.length > 0 && candidates.length < free;

    const blocked = reserved.filter(({ request }) => !request);
    if (blocked.length === 0) continue;
    const turns = [...candidates, ...uncovered]
      .slice(free)
      .map((one) => (one.isRetry ? heldSince(one) + RETRY_TURN : now));
    for (const one of blocked.slice(0, turns.filter((turn) => turn <= now).length)) {
      allocation.permits.set(one, { ticket: reservations.get(one)?.ticket });
    }
    allocation.wakeAt.push(...turns);
  }

  // Using a permit is not news, so nothing else would notice that the change has timed out.
  for (const { permit } of allocation.permits.values()) {
    allocation.wakeAt.push(now + (permit ? policy.timeout : CONFIRM_AFTER));
  }
  for (const one of ready) if (!isShared(one.member, policy, policies)) ready.delete(one);
  return allocation;
}

function isValid(permit: Verdict['permit'], one: Standing, { situation: { policy, now } }: Round): boolean {
  if (permit?.generation !== policy.generation || permit.wave !== policy.waves[one.wave]?.name) return false;
  return one.urgent || one.isRetry || now < (permit.notAfter ?? Infinity);
}

/**
 * A member that has abandoned a change goes first, because that change may still be taking effect. The way back is next.
 * Retries go last and take turns, so that a change that stays blocked starves no other.
 */
function rankOf(one: Standing): number {
  if (one.isRetry) return heldSince(one);
  if (one.member.record?.change?.state === 'Abandoned') return 0;
  return one.urgent ? 1 : 2;
}

function heldSince({ member }: Standing): number {
  return member.record?.health.since ?? 0;
}

/** Returns the permits that are out and unused, and removes from `issuing` those that have arrived or are void. */
function reservationsOf(round: Round): Map<Standing, Reservation> {
  const { rollout, standings } = round;
  const reservations = new Map<Standing, Reservation>();
  const issuing = new Map(rollout.issuing?.map((entry) => [entry.uid, entry]));
  rollout.issuing = undefined;

  for (const one of standings) {
    const [{ ticket = 0, permit }, entry] = [one.verdict, issuing.get(one.member.uid)];
    if (entry && one.wave >= 0 && entry.request === claimOf(one.member.record) && ticket < entry.ticket) {
      (rollout.issuing ??= []).push(entry);
      const { wave, generation } = entry;
      reservations.set(one, { ticket: entry.ticket, permit: { ...permitFor(round, wave), generation } });
    } else if (permit) reservations.set(one, { ticket, permit });
  }
  return reservations;
}

function issue(round: Round, one: Standing, { wave }: WaveState, { permits }: Allocation): boolean {
  const issuing = (round.rollout.issuing ??= []);
  if (issuing.length >= MAX_ISSUING || !one.request) return false;
  const [ticket, permit] = [round.next(), permitFor(round, wave.name)];
  issuing.push({
    uid: one.member.uid,
    request: one.request.id,
    ticket,
    wave: wave.name,
    generation: permit.generation,
  });
  permits.set(one, { ticket, permit });
  return true;
}

function permitFor({ rollout, window, situation }: Round, wave: string): Reservation['permit'] {
  const notAfter = window.open ? window.closesAt : situation.now;
  return { rollout: rollout.id, generation: situation.policy.generation, wave, notAfter };
}
