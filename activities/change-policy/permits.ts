/**
 * Shares out each wave's slots: it decides which permits stay, which are revoked, and which are issued.
 *
 * Guarantees: a slot counts as taken from the moment that the status lists its permit under `issuing`, until the
 * member itself shows that the change has ended or that the permit is revoked. So a pass that crashes or runs late
 * cannot exceed a limit.
 * Assumes: the status is written before any verdict, and a verdict only if the member is as this decision saw it.
 */
import { claimOf, type Verdict } from '../../resources/change-policy/annotations.ts';
import { coverageOf, type Course } from './course.ts';
import { isShared, othersConsent } from './overlap.ts';
import type { Round, WaveState } from './round.ts';
import type { Standing } from './standing.ts';

/** This keeps the status small, and each pass short. */
export const MAX_ISSUING = 50;

export interface Allocation {
  /** The permit that each of these members should have. An entry without one revokes it. */
  permits: Map<Standing, Pick<Verdict, 'ticket' | 'permit'>>;
  /** The members that lack only a slot, or the consent of their other policies. */
  ready: Set<Standing>;
  /** Whether the current wave has a free slot, and a request that only a new roll call can let into it. */
  needsRollCall: boolean;
  /** Whether more permits could have been issued than fit into the status. */
  hasMore: boolean;
}

interface Reservation {
  ticket: number;
  permit: NonNullable<Verdict['permit']>;
}

export function allocate(round: Round, course: Course): Allocation {
  const { policy, policies, now } = round.situation;
  const reservations = reservationsOf(round);
  const isCovered = course.current && course.isOpen ? coverageOf(round, course.current) : () => false;
  const allocation: Allocation = { permits: new Map(), ready: new Set(), needsRollCall: false, hasMore: false };
  const { permits, ready } = allocation;

  const passesGates = (one: Standing) =>
    one.isAsking && !policy.paused && (one.urgent || (course.isOpen === true && one.wave === course.current?.index));
  for (const one of round.selected.filter(passesGates)) {
    if (one.urgent || one.verdict.ready || reservations.has(one) || isCovered(one)) ready.add(one);
  }
  const mayStart = (one: Standing) => ready.has(one) && othersConsent(one.member, policy, policies);

  for (const [one, { ticket, permit }] of reservations) {
    // A blocked change keeps its permit for its retries, until another change needs the slot.
    const isRetry = !one.request && !policy.paused;
    const inTime = one.urgent || isRetry || now < (permit.notAfter ?? Infinity);
    const isValid = permit.generation === policy.generation && permit.wave === policy.waves[one.wave]?.name && inTime;
    permits.set(one, { ticket, permit: isValid && (isRetry || mayStart(one)) ? permit : undefined });
    if (!isValid && !one.urgent && !isCovered(one)) ready.delete(one);
  }

  for (const wave of round.waves) {
    const reserved = [...reservations].filter(([, { permit }]) => permit.wave === wave.wave.name).map(([one]) => one);
    const taken = reserved.length + wave.members.filter(({ underWay }) => underWay).length;
    const free = Math.max(0, wave.wave.limitFor(wave.members.length) - taken);
    const candidates = wave.members
      .filter((one) => mayStart(one) && !reservations.has(one))
      .sort((a, b) => Number(b.urgent) - Number(a.urgent));
    for (const one of candidates.slice(0, free)) allocation.hasMore ||= !issue(round, one, wave, allocation);

    const uncovered = wave.members.filter((one) => passesGates(one) && !ready.has(one));
    const retries = reserved.filter(({ request }) => !request);
    const lacking = candidates.length + uncovered.length - free;
    for (const one of retries.slice(0, Math.max(0, lacking)))
      permits.set(one, { ticket: reservations.get(one)?.ticket });
    allocation.needsRollCall ||= uncovered.length > 0 && candidates.length < free;
  }

  for (const one of ready) if (!isShared(one.member, policy, policies)) ready.delete(one);
  return allocation;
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
