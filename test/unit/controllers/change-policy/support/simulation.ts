/**
 * A small cluster in which the real decisions run, with every read and write as a step of its own.
 *
 * A pass is a generator, and a seeded scheduler picks the one that goes on. Nothing starts a pass but what does so in
 * Steward, and a policy gets none of the periodic passes that would hide a lost wake-up.
 */
import { answer } from '../../../../../activities/change-policy/ask.ts';
import { decide, fingerprintOf } from '../../../../../activities/change-policy/decide.ts';
import { isNews, isReleased, withoutLeftovers } from '../../../../../activities/change-policy/news.ts';
import { recordAfter } from '../../../../../resources/change-policy/report.ts';
import { MINUTE, SECOND } from '../../../../../resources/duration.ts';
import { deepEqual } from '../../../../../resources/json.ts';
import { policyWith, START } from './fixtures.ts';
import { Judge } from './judge.ts';

/** A pass yields this between two activities. One that has crashed still finishes the activity that it was in. */
const BETWEEN_ACTIVITIES = true;
const RETRY = { Blocked: 10 * MINUTE, Progressing: 5 * MINUTE, undecided: 30 * SECOND };
const MAX_STEPS_PER_MEMBER = 1000;

export class Simulation {
  now = START;
  /** Counts everything that happens, so it is both the resourceVersion and the judge's measure of "before". */
  step = 0;
  /** What Prometheus answers. */
  metrics = 'Passed';
  /** Each has `object`, which is what the API server stores, and the state of the thing that it stands for. */
  members = [];
  /** Each has `spec`, and `parsed`, which is what Steward makes of the stored object. */
  policies = [];
  judge = new Judge(this);
  trace = [];
  #seed;
  #chaos;
  #passes = [];
  #names = 0;
  /** Two replicas, each with its own watch of the members. */
  #mirrors = [0, 1].map(() => ({ members: new Map(), version: 0, backlog: [] }));

  /** @param chaos How likely each step is to be delayed. A crash is half as likely. */
  constructor(seed, chaos = 0) {
    this.#chaos = chaos;
    this.#seed = seed;
  }

  addMember(labels, want, image) {
    const key = `m${this.#names++}`;
    const member = { key, want, generation: 1, image, readyAt: 0, delay: 0, isDue: true };
    this.members.push(member);
    this.store(member, { key, name: key, uid: key, labels, suspended: false, verdicts: {} });
    return member;
  }

  removeMember(member) {
    this.members = this.members.filter((one) => one !== member);
    this.#passes = this.#passes.filter(({ owner }) => owner !== member);
    for (const { backlog } of this.#mirrors) backlog.push({ key: member.key, version: this.step });
  }

  store(member, fields) {
    const { key, object: before } = member;
    const object = (member.object = { ...before, ...fields, resourceVersion: ++this.step });
    if (fields.verdicts && !deepEqual(before?.verdicts, fields.verdicts)) member.isDue = true;
    for (const { backlog } of this.#mirrors) backlog.push({ key, object, version: this.step });
    this.note(key, fields);
  }

  addPolicy(spec) {
    const policy = { key: `p${this.#names++}`, observedVersion: 0 };
    this.policies.push(policy);
    this.editPolicy(policy, spec);
  }

  editPolicy(policy, spec) {
    const { generation = 0, status = {}, approvals = [] } = policy.parsed ?? {};
    const parsed = policyWith(spec, { name: policy.key, generation: generation + 1 });
    Object.assign(policy, { spec, editedAt: ++this.step, parsed: { ...parsed, status, approvals, isObserved: false } });
    for (const one of this.policies) one.isDue = true;
  }

  removePolicy(policy) {
    this.policies = this.policies.filter((one) => one !== policy);
    for (const one of this.policies) one.isDue = true;
  }

  annotate(policy, approval) {
    Object.assign(policy, { parsed: { ...policy.parsed, approvals: [approval] }, isDue: true });
  }

  /** Gives the approvals that are pending, and returns whether there were any. */
  approve() {
    const asking = this.policies.filter(({ parsed: { status, approvals } }) => {
      return status.pendingApproval && !approvals.includes(status.pendingApproval.id);
    });
    for (const policy of asking) {
      const { pendingApproval } = policy.parsed.status;
      this.judge.approved(policy, pendingApproval);
      this.annotate(policy, pendingApproval.id);
    }
    return asking.length > 0;
  }

  /** The member's next pass comes only after much else has happened. */
  delaySignal(member) {
    member.lagsUntil = this.step + 400;
  }

  /** Every pass ends, although what it was writing may still arrive, and every workflow starts again. */
  loseDatabase() {
    for (const pass of this.#passes) this.#crash(pass);
    for (const owner of [...this.members, ...this.policies]) owner.isDue = true;
  }

  /** Takes up to this many steps, and leaves whatever lags as it is. */
  run(steps) {
    for (let taken = 0; taken < steps; taken++) {
      if (!this.#advance(this.#moves().filter(({ actor }) => !this.#lags(actor)))) return;
    }
  }

  /** Goes on until nothing is left to do. */
  settle() {
    for (let taken = 0; taken < MAX_STEPS_PER_MEMBER * (this.members.length + 2); taken++) {
      const moves = this.#moves();
      const prompt = moves.filter(({ actor }) => !this.#lags(actor));
      if (!this.#advance(prompt.length > 0 ? prompt : moves)) return this.#requireNoLostWakeUp();
    }
    throw new Error('passes keep starting each other, although no time goes by');
  }

  /** Lets time go by, with all the passes that come due. With `approving`, a person gives each approval at once. */
  wait(duration, { approving = false } = {}) {
    const end = this.now + duration;
    for (;;) {
      do this.settle();
      while (approving && this.approve());
      const next = Math.min(...[...this.members, ...this.policies].map(({ wakeAt }) => wakeAt ?? Infinity));
      this.now = Math.min(next, end);
      if (next > end) return;
    }
  }

  note(...what) {
    this.trace.push([this.step, this.now - START, ...what]);
  }

  /** A policy that rests must have nothing to tell its members. It may only be waiting to confirm a revocation. */
  #requireNoLostWakeUp() {
    const [policies, members] = [this.#list(), this.members.map(({ object }) => object)];
    for (const { parsed: policy, wakeAt } of this.policies) {
      if (policy.problem || wakeAt <= this.now + SECOND) continue;
      const { updates } = decide({ policy, policies, members, now: this.now });
      if (updates.length > 0) throw new Error(`${policy.name} rests, but should write ${JSON.stringify(updates)}`);
    }
  }

  /** Returns all that could happen next. An `actor` is a pass, a watch, or the workflow of a member or a policy. */
  #moves() {
    const moves = this.#passes.map((pass) => ({ actor: pass, move: () => this.#resume(pass) }));
    for (const owner of [...this.members, ...this.policies]) {
      if (!owner.isDue && !(owner.wakeAt <= this.now)) continue;
      const isRunning = this.#passes.some((pass) => pass.owner === owner && !pass.hasCrashed);
      if (!isRunning) moves.push({ actor: owner, move: () => this.#start(owner) });
    }
    for (const mirror of this.#mirrors) {
      if (mirror.backlog.length > 0) moves.push({ actor: mirror, move: () => this.#deliver(mirror) });
    }
    const policies = this.#list();
    for (const member of this.members) {
      const notes = withoutLeftovers(member.object, policies);
      const isOwed = isReleased(member.object, policies) && member.releasedAt !== member.object.resourceVersion;
      if (notes || isOwed) moves.push({ actor: member, move: () => this.#release(member, notes, isOwed) });
    }
    return moves;
  }

  /** Makes one of these moves. Most races need one actor to fall far behind, which a fair choice would never cause. */
  #advance(moves) {
    if (moves.length === 0) return false;
    const { actor, move } = this.#pick(moves);
    this.step++;
    if (this.#random() < this.#chaos) actor.lagsUntil = this.step + this.#pick([20, 100, 400]);
    else if (actor.steps && this.#random() < this.#chaos / 2) this.#crash(actor);
    else move();
    return true;
  }

  #lags(actor) {
    return actor.lagsUntil > this.step;
  }

  #crash(pass) {
    if (pass.hasCrashed) return;
    pass.hasCrashed = pass.owner.isDue = true;
    pass.lagsUntil = this.step + this.#pick([0, 50, 400]);
    if (pass.isBetweenActivities) this.#end(pass);
  }

  #random() {
    this.#seed = (Math.imul(this.#seed, 1664525) + 1013904223) >>> 0;
    return this.#seed / 2 ** 32;
  }

  #pick(choices) {
    return choices[Math.floor(this.#random() * choices.length)];
  }

  #start(owner) {
    Object.assign(owner, { isDue: false, wakeAt: undefined });
    const pass = { owner, steps: owner.spec ? this.#policyPass(owner) : this.#memberPass(owner) };
    this.#passes.push(pass);
    this.#resume(pass);
  }

  #resume(pass) {
    const { done, value } = pass.steps.next();
    pass.isBetweenActivities = value;
    if (!done && !(value && pass.hasCrashed)) return;
    this.#end(pass);
    // No pass notices a record that arrives after its own has ended, so that is left to the controller's next poll.
    if (pass.hasCrashed && !pass.owner.spec) pass.owner.isDue = true;
  }

  #end(pass) {
    this.#passes = this.#passes.filter((one) => one !== pass);
  }

  #list() {
    return this.policies.map(({ parsed }) => parsed);
  }

  #deliver(mirror) {
    const { key, object, version } = mirror.backlog.shift();
    const before = mirror.members.get(key);
    if (object) mirror.members.set(key, object);
    else mirror.members.delete(key);
    mirror.version = version;
    for (const policy of this.policies) policy.isDue ||= isNews(policy.parsed, before, object);
  }

  #release(member, notes, isOwed) {
    if (notes) this.store(member, notes);
    if (isOwed) Object.assign(member, { isDue: true, releasedAt: member.object.resourceVersion });
  }

  *#policyPass(policy) {
    let read = policy.parsed;
    const isStale = () => {
      const hasChanged = policy.parsed !== read || !this.policies.includes(policy);
      policy.isDue ||= hasChanged;
      return hasChanged;
    };
    const setStatus = (status) => {
      read = policy.parsed = { ...read, status: JSON.parse(JSON.stringify(status)), isObserved: true };
      this.note(policy.key, read.status);
    };
    if (read.problem) return setStatus({ ...read.status, pendingApproval: undefined, phase: 'Halted' });

    for (let notOlderThan = 0, results; ;) {
      yield BETWEEN_ACTIVITIES;
      if (isStale()) return;
      const [policies, mirror] = [this.#list(), this.#pick(this.#mirrors)];
      const atLeast = Math.max(policy.observedVersion, notOlderThan);
      while (mirror.version < atLeast && mirror.backlog.length > 0) this.#deliver(mirror);
      const basis = { version: mirror.version, now: this.now };
      const decision = decide({
        policy: read,
        policies,
        members: [...mirror.members.values()],
        results,
        now: this.now,
      });
      yield BETWEEN_ACTIVITIES;
      if (!results && decision.checks.length > 0) {
        results = decision.checks.map(({ queries, ...check }) => ({ ...check, result: this.metrics }));
        for (const result of results) this.judge.queried(policy, result);
        continue;
      }
      results = undefined;

      yield;
      if (JSON.stringify(decision.status) !== JSON.stringify(read.status)) {
        if (isStale()) return;
        policy.observedVersion = basis.version;
        setStatus(decision.status);
        if (decision.events.some(({ reason }) => reason === 'RolloutFinished')) this.judge.finished(policy);
      } else if (policy.parsed === read && !read.isObserved) setStatus(read.status);
      policy.problem = decision.problem;
      yield BETWEEN_ACTIVITIES;

      notOlderThan = yield* this.#notify(policy, decision.updates, basis);
      yield BETWEEN_ACTIVITIES;
      policy.wakeAt = decision.wakeAt;
      if (!decision.hasMore || decision.updates.length === 0) return;
    }
  }

  *#notify(policy, updates, basis) {
    let newest = 0;
    for (const left = new Set(updates); left.size > 0;) {
      yield;
      const update = this.#pick([...left]);
      left.delete(update);
      const member = this.members.find(({ key }) => key === update.name);
      if (member && fingerprintOf(member.object, policy.key) === update.seen) {
        this.store(member, { verdicts: { ...member.object.verdicts, [policy.key]: update.verdict } });
        if (update.verdict.permit) this.judge.permitted(member, policy, basis);
      }
      newest = Math.max(newest, member?.object.resourceVersion ?? 0);
    }
    return newest;
  }

  /** A controller that sets an image, which then takes a while to work. */
  *#memberPass(member) {
    const { verdicts: found, suspended } = member.object;
    const { want: to, generation } = member;
    const readAt = this.step;
    let known = member.object.record;
    if (suspended) return;
    const write = (record) => {
      if (record === member.object.record) return true;
      if (member.object.record?.version !== known?.version) return !(member.isDue = true);
      this.store(member, { record });
      return true;
    };
    yield BETWEEN_ACTIVITIES;

    const { image: from, fault } = member;
    let phase = { misconfigured: 'Blocked', unreachable: 'Progressing' }[fault];
    let wakeAt;
    const asks = !phase && from !== to;
    if (asks) {
      const policies = this.policies.map((policy) => ({ ...policy, policy }));
      yield;
      const all = policies.map(({ parsed }) => parsed);
      const ask = { from, to, inputs: to, generations: { [member.key]: generation }, found };
      const { hold, record } = answer(member.object, all, ask, this.now);
      if (!write(record)) return;
      known = record;
      this.note(member.key, 'asks', from, to, hold ?? 'and may');
      this.judge.asked(member, { from, to, readAt, policies, isHeld: hold !== undefined });
      yield BETWEEN_ACTIVITIES;

      if (hold) [phase, wakeAt] = ['Held', hold.type === 'undecided' ? this.now + RETRY.undecided : hold.until];
      else if (member.fault === 'rejects') phase = 'Blocked';
      else {
        Object.assign(member, { image: to, readyAt: member.fault === 'hangs' ? Infinity : this.now + member.delay });
        this.judge.changed(member);
      }
    }
    phase ??= this.now >= member.readyAt ? 'Converged' : 'Progressing';
    if (RETRY[phase]) wakeAt = Math.min(this.now + RETRY[phase], member.readyAt > this.now ? member.readyAt : Infinity);
    yield BETWEEN_ACTIVITIES;

    const pass = { uid: member.key, phase, reason: phase === 'Blocked' ? 'Broken' : undefined, inputs: to };
    const after = (record) =>
      recordAfter({ record, verdicts: found }, { ...pass, wanted: asks ? to : undefined }, this.now);
    if (after(known)) {
      yield;
      if (!write(after(member.object.record) ?? member.object.record)) return;
    }
    if (!member.object.record || member.object.record.health.phase === phase) this.judge.reported(member, phase);
    yield BETWEEN_ACTIVITIES;
    member.wakeAt = wakeAt;
  }
}
