/**
 * Checks the guarantees 1 to 6 whenever a change starts. It keeps its own log of what has really happened, and shares no
 * code with the decisions.
 *
 * No distributed system can react to an edit that is still on its way. So a rule about another member applies if that
 * member was last disturbed before the change was asked for, or before the snapshot from which its permit was made.
 */
import { HOUR, MINUTE, parseDuration } from '../../../../../resources/duration.ts';

const matches = (selector, { object }) =>
  Object.entries(selector?.matchLabels ?? {}).every(([key, value]) => object.labels[key] === value);

/** Returns -1 for a resource that is no member, and the number of waves for the wave `rest`. */
export function waveOf({ selector, waves }, member) {
  if (!matches(selector, member)) return -1;
  const index = waves.findIndex((wave) => matches(wave.selector, member));
  return index < 0 ? waves.length : index;
}

export class Judge {
  /** How often each rule has had something to judge. */
  static cases = {};
  #world;
  #logs = new Map();
  #lastMoves = [];

  constructor(world) {
    this.#world = world;
  }

  /** A member's `change` is its last one, and `rollouts` has what it had before each change, by policy. */
  logOf(owner) {
    const empty = { disturbedAt: 0, movedAt: 0, permits: new Map(), rollouts: new Map(), approvals: [], queries: [] };
    if (!this.#logs.has(owner)) this.#logs.set(owner, empty);
    return this.#logs.get(owner);
  }

  disturbed(member) {
    this.logOf(member).disturbedAt = this.#world.step;
  }

  /** The member has joined, has left, or has other labels. */
  moved(member) {
    this.disturbed(member);
    this.#lastMoves.push((this.logOf(member).movedAt = this.#world.step));
  }

  approved(policy, { wave, changes }) {
    this.logOf(policy).approvals.push(...changes.map(({ from, to }) => `${wave} ${from} ${to}`));
  }

  queried(policy, { wave, result }) {
    this.logOf(policy).queries.push({ wave, result, at: this.#world.now });
  }

  permitted(member, policy, basis) {
    this.logOf(member).permits.set(policy, basis);
  }

  finished(policy) {
    this.logOf(policy).approvals = [];
    for (const { rollouts } of this.#logs.values()) rollouts.delete(policy);
  }

  changed(member) {
    const log = this.logOf(member);
    log.written = log.change?.state === 'under way' ? log.change : undefined;
  }

  reported(member, phase) {
    const log = this.logOf(member);
    if (phase === 'Converged') log.request = undefined;
    if (phase === 'Converged' && log.change) Object.assign(log.change, { state: 'ended', failedAt: undefined });
    if (phase === 'Blocked' && log.change?.state === 'under way') {
      Object.assign(log.change, { state: 'blocked', failedAt: log.change.failedAt ?? this.#world.step });
    }
  }

  asked(member, { from, to, readAt, policies, isHeld }) {
    const log = this.logOf(member);
    const { change } = log;
    const isSame = change?.to === to;
    if (log.request?.from !== from || log.request.to !== to) log.request = { from, to, readAt };
    if (change && !isSame && change.state !== 'ended')
      Object.assign(change, { state: 'abandoned', failedAt: undefined });
    if (isHeld) return;

    const { request } = log;
    const selecting = policies.filter(({ spec }) => waveOf(spec, member) >= 0);
    log.request = undefined;
    if (selecting.length === 0) return void (log.change = undefined);
    // The rest of a change that is under way is never held, and neither is the repair of drift.
    if (isSame && (change.state === 'under way' || change.state === 'ended')) return;

    const isRetry = isSame && change.state === 'blocked';
    const { step, now } = this.#world;
    const started = { to, step, at: now, under: new Map() };
    log.change = Object.assign(isRetry ? change : started, { state: 'under way' });
    for (const read of selecting) {
      const isWayBack = this.isWayBack(member, read.policy, to);
      if (!isRetry) {
        started.under.set(read.policy, { isWayBack });
        log.rollouts.set(read.policy, [...(log.rollouts.get(read.policy) ?? []), { from, step }]);
      }
      this.#judge(member, request, read, isRetry || isWayBack);
    }
  }

  /** A member that has been away from the policy may have forgotten the start of the rollout. */
  isWayBack(member, policy, to) {
    const { rollouts, movedAt } = this.logOf(member);
    const [first, ...later] = rollouts.get(policy) ?? [];
    const hasBeenAway = Math.max(movedAt, policy.editedAt) > first?.step;
    return first?.from === to || (hasBeenAway && later.some(({ from }) => from === to));
  }

  #judge(member, request, { policy, spec, parsed }, needsOnlyASlot) {
    const index = waveOf(spec, member);
    const wave = spec.waves[index] ?? { name: 'rest' };
    const basis = this.logOf(member).permits.get(policy);
    const rule = (name, holds, detail = '') => {
      Judge.cases[name] = (Judge.cases[name] ?? 0) + 1;
      if (!holds) throw new Error(`${member.key} has started ${request.to} against ${policy.key}'s ${name} ${detail}`);
    };

    rule('consent', basis && !parsed.problem && !spec.paused);
    if (wave.maxConcurrent && policy.spec === spec) rule('limit', this.#fitsLimit(member, policy, index, basis));
    if (needsOnlyASlot) return rule('way back', true);

    rule('stop', parsed.status.phase !== 'Halted' && this.#failures(policy, spec, basis) <= spec.maxFailures);
    if (wave.approval) {
      rule('approval', this.logOf(policy).approvals.includes(`${wave.name} ${request.from} ${request.to}`));
    }
    if (spec.windows) rule('window', this.#world.now % HOUR < parseDuration(spec.windows[0].duration));
    for (const other of this.#world.members) {
      const earlier = waveOf(spec, other);
      if (earlier < 0 || earlier >= index || this.logOf(other).disturbedAt >= request.readAt) continue;
      this.#judgeOrder(other, policy, spec.waves[earlier], (name, holds) => rule(name, holds, `at ${other.key}`));
    }
  }

  #judgeOrder(other, policy, { name, soak = '0', verify }, rule) {
    const { now } = this.#world;
    const isHealthy = !other.object.suspended && !['misconfigured', 'unreachable'].includes(other.fault);
    rule('order', isHealthy && other.image === other.want && other.readyAt <= now);

    const { written, movedAt } = this.logOf(other);
    const under = written?.under.get(policy);
    if (!under || under.isWayBack || Math.max(movedAt, policy.editedAt) > written.step) return;
    const endsAt = other.readyAt + parseDuration(soak);
    if (soak !== '0') rule('soak', now >= endsAt);
    const hasPassed = ({ wave, result, at }) => wave === name && result === 'Passed' && at >= endsAt;
    if (verify) rule('verification', this.logOf(policy).queries.some(hasPassed));
  }

  #fitsLimit(member, policy, index, basis) {
    const members = this.#world.members.filter((one) => waveOf(policy.spec, one) === index);
    const underWay = members.filter((one) => {
      const { change, movedAt } = this.logOf(one);
      return one === member || (change?.state === 'under way' && change.under.has(policy) && movedAt < change.step);
    });
    const { maxConcurrent } = policy.spec.waves[index];
    const total = members.length + this.#lastMoves.filter((step) => step >= basis.version).length;
    const limit = typeof maxConcurrent === 'number' ? maxConcurrent : (parseInt(maxConcurrent) * total) / 100;
    return underWay.length <= Math.ceil(limit);
  }

  #failures(policy, spec, basis) {
    const timeout = spec.timeout ? parseDuration(spec.timeout) : 30 * MINUTE;
    return this.#world.members.filter((one) => {
      const { change, movedAt } = this.logOf(one);
      if (waveOf(spec, one) < 0 || !change || Math.max(movedAt, policy.editedAt) > change.step) return false;
      const isLate = change.state === 'under way' && change.step <= basis.version && change.at + timeout <= basis.now;
      return isLate || change.failedAt <= basis.version;
    }).length;
  }
}
