/**
 * A policy's decision: a pure function of the policy, its members and the time. It returns the policy's next status,
 * and the verdicts to write to the members afterwards.
 *
 * Guarantees: all that a later decision needs is in that status and on the members.
 * Assumes: the members are a snapshot that is no older than the one from which the policy's status was made.
 */
import { claimOf, type Verdict } from '../../resources/change-policy/annotations.ts';
import type { PolicyStatus } from '../../resources/change-policy/kind.ts';
import { truncate } from '../../resources/event.ts';
import { deepEqual, hash } from '../../resources/json.ts';
import type { Ref } from '../../resources/object.ts';
import { courseOf, silentOf, unheardOf, type Course } from './course.ts';
import type { Member } from './member.ts';
import { allocate, MAX_ISSUING, type Allocation } from './permits.ts';
import { Round, type PolicyEvent, type Situation, type WaveState } from './round.ts';
import type { Check } from './soak.ts';
import { isUnfinished, nameOf, type Standing } from './standing.ts';

const MAX_UPDATES = 2 * MAX_ISSUING;
const MAX_SHOWN_CHANGES = 10;

export interface Update extends Ref {
  /** The update is dropped unless `fingerprintOf` still gives this. */
  seen: string;
  verdict: Verdict;
}

export interface Decision extends Pick<Course, 'problem'> {
  status: PolicyStatus & Required<Pick<PolicyStatus, 'phase' | 'message'>>;
  updates: Update[];
  /** Whether another decision should follow as soon as the updates are written. */
  hasMore: boolean;
  events: PolicyEvent[];
  /** Queries to run. Decide again with their results, and act on that decision instead. */
  checks: Check[];
  /** When time alone changes the decision, in epoch milliseconds. */
  wakeAt?: number | undefined;
}

/** Hashes all that a policy knows about a member. */
export function fingerprintOf({ uid, labels, suspended, record, verdicts }: Member, policy: string): string {
  return hash([uid, labels, suspended, record?.version, verdicts[policy]]);
}

export function decide(situation: Situation): Decision {
  const { policy, members, now } = situation;
  const round = new Round(situation);
  if (!policy.status.rollout && !members.some((member) => isUnfinished(member) && policy.selects(member))) {
    return { status: restingStatus(round), updates: [], hasMore: false, events: [], checks: [] };
  }

  const course = courseOf(round);
  const allocation = allocate(round, course);
  const called = callRoll(round, course, allocation);
  followWaves(round, course, allocation);
  const updates = updatesOf(round, course, allocation, called);
  const isOver = !course.current && unheardOf(round).length === 0;
  if (isOver) round.announce('RolloutFinished', 'no change is pending any more');

  const message = truncate(standstillOf(course, allocation, [...called.keys()]) ?? course.message);
  if (course.phase === 'Halted' && policy.status.phase !== 'Halted') round.announce('Halted', message, 'Warning');
  const { rollout, sequence, events } = round;
  const status = isOver
    ? { ...restingStatus(round), sequence }
    : {
        phase: course.phase,
        message,
        waves: countsOf(round, allocation),
        pendingApproval: offerOf(course),
        rollout,
        sequence,
      };

  return {
    status,
    problem: course.problem,
    updates: updates.slice(0, MAX_UPDATES),
    hasMore: allocation.hasMore || updates.length > MAX_UPDATES,
    events,
    checks: round.waves.flatMap(({ soak }) => soak.due ?? []),
    wakeAt: isOver ? undefined : earliest([...timesOf(round, course), ...allocation.wakeAt], now),
  };
}

function restingStatus(round: Round): Decision['status'] {
  const { paused, status } = round.situation.policy;
  const waves = shownWaves(round).map(({ wave: { name }, members: { length } }) => {
    return { name, total: length, pending: 0, inProgress: 0, done: length, failed: 0 };
  });
  const state = paused
    ? ({ phase: 'Paused', message: 'spec.paused is true' } as const)
    : ({ phase: 'Idle', message: 'no change is pending' } as const);
  return { ...state, waves, sequence: status.sequence };
}

/** Starts, keeps or cancels the roll call. Returns the members that owe an answer, each with the roll call's ID. */
function callRoll(round: Round, { current, isOpen, offer, phase }: Course, { needsRollCall }: Allocation) {
  const { rollout } = round;
  const precedesOffer = offer !== undefined && phase === 'Progressing';
  const isWanted = !current || isOpen || precedesOffer;
  if (!isWanted || rollout.rollCall?.wave !== current?.wave.name) rollout.rollCall = undefined;
  // A rollout ends only when every member has had the chance to join it.
  if (!current) {
    const { id } = (rollout.rollCall ??= { id: round.next() });
    return new Map(unheardOf(round).map((one) => [one, id]));
  }

  if ((needsRollCall || precedesOffer) && silentOf(round, current).length === 0) {
    rollout.rollCall = { id: round.next(), wave: current.wave.name };
  }
  return new Map(silentOf(round, current).map((one) => [one, rollout.rollCall?.id ?? 0]));
}

/** Says what a wave waits for if its own gates are open, and yet nothing moves. */
function standstillOf({ current }: Course, { permits, ready }: Allocation, silent: Standing[]): string | undefined {
  if (!current || permits.size > 0 || current.members.some(({ underWay }) => underWay)) return undefined;
  const { name } = current.wave;
  if (silent.length > 0) return `checking whether ${nameOf(silent)} must change before the wave ${name}`;
  const shared = current.queued.filter((one) => ready.has(one));
  return shared.length > 0 ? `wave ${name}: waiting for the other policies of ${nameOf(shared)}` : undefined;
}

/** Announces the start and the end of each wave. A wave ends once the rollout is known to have moved on from it. */
function followWaves(round: Round, { current, phase }: Course, { permits }: Allocation): void {
  const { rollout } = round;
  const isStarting = current?.queued.some((one) => permits.get(one)?.permit) === true;
  const hasMovedOn = current
    ? isStarting || phase === 'AwaitingApproval' || phase === 'AwaitingWindow'
    : unheardOf(round).length === 0;
  const started = round.waves.find(({ wave }) => wave.name === rollout.wave);
  if (started && hasMovedOn && started.index < (current?.index ?? Infinity)) {
    if (started.members.some(({ changed }) => changed && !changed.uncertain) || current)
      round.announce('WaveFinished', `the wave ${rollout.wave} has finished`);
    rollout.wave = undefined;
  }
  if (current && isStarting && rollout.wave !== current.wave.name) {
    rollout.wave = current.wave.name;
    round.announce('WaveStarted', `the wave ${rollout.wave} has started`);
  }
}

/** Permits and revocations come first, because each pass writes only so many. */
function updatesOf(round: Round, course: Course, allocation: Allocation, called: ReadonlyMap<Standing, number>) {
  const { uid } = round.situation.policy;
  const changed = round.selected.flatMap((one) => {
    const rollCall = Math.max(called.get(one) ?? 0, one.verdict.rollCall ?? 0) || undefined;
    const verdict = { ...verdictFor(one, round, course, allocation), rollCall };
    // A write would interrupt the pass that makes the change.
    if (one.underWay || deepEqual({ ...verdict, request: 0 }, { ...one.verdict, request: 0 })) return [];
    const { namespace, name } = one.member;
    const goesFirst = allocation.permits.has(one) || called.has(one);
    return { goesFirst, update: { namespace, name, seen: fingerprintOf(one.member, uid), verdict } };
  });
  return changed.sort((a, b) => Number(b.goesFirst) - Number(a.goesFirst)).map(({ update }) => update);
}

function verdictFor(one: Standing, round: Round, course: Course, { permits, ready }: Allocation): Verdict {
  const { ticket = one.verdict.ticket, permit } = permits.get(one) ?? {};
  const request = claimOf(one.member.record);
  if (!one.request) return { ...one.verdict, ticket, request, permit };

  const { current, hold, offer, phase } = course;
  const isCurrent = one.wave === current?.index;
  const isApproved =
    isCurrent && current.wave.approval && !one.urgent && !offer && (course.isOpen || phase === 'AwaitingWindow');
  const approval = one.approval ?? (isApproved ? round.rollout.approval?.id : undefined);
  const isHeld = one.urgent ? round.situation.policy.paused : isCurrent || !hold?.onlyCurrent;
  return {
    ticket,
    request,
    permit,
    ready: ready.has(one) || undefined,
    approval,
    approvedIn: approval && round.waves[one.wave]?.wave.name,
    ...(isHeld && hold && { hold: one.urgent ? 'for the policy to be resumed' : hold.why, until: hold.until }),
  };
}

function offerOf({ offer, phase }: Course): PolicyStatus['pendingApproval'] {
  if (!offer || phase !== 'AwaitingApproval') return undefined;
  const changes = offer.changes.slice(0, MAX_SHOWN_CHANGES);
  return { ...offer, changes, omitted: offer.changes.length - changes.length || undefined };
}

function shownWaves({ waves }: Round): WaveState[] {
  return waves.filter(({ wave, members }) => !wave.isRest || members.length > 0);
}

function countsOf(round: Round, { permits }: Allocation): PolicyStatus['waves'] {
  function columnOf(one: Standing) {
    if (one.failure) return 'failed';
    if (one.underWay || permits.get(one)?.permit) return 'inProgress';
    return one.request || one.trouble || !one.heard ? 'pending' : 'done';
  }
  return shownWaves(round).map(({ wave, members }) => {
    const counts = { name: wave.name, total: members.length, pending: 0, inProgress: 0, done: 0, failed: 0 };
    for (const one of members) counts[columnOf(one)]++;
    return counts;
  });
}

function timesOf({ selected, waves, window }: Round, { isOpen, phase }: Course): (number | undefined)[] {
  const windowChange = window.open ? isOpen && window.closesAt : phase === 'AwaitingWindow' && window.opensAt;
  return [...selected.map((one) => one.timesOutAt), ...waves.map(({ soak }) => soak.wakeAt), windowChange || undefined];
}

function earliest(times: (number | undefined)[], now: number): number | undefined {
  const time = times.reduce<number>(
    (least, one) => (one !== undefined && one > now ? Math.min(least, one) : least),
    Infinity,
  );
  return time === Infinity ? undefined : time;
}
