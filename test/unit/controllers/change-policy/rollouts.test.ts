/** Single rollouts in the simulation, for the rules that random ones cannot pin down, and for rare orders of events. */
import { answer } from '../../../../activities/change-policy/ask.ts';
import { decide, fingerprintOf } from '../../../../activities/change-policy/decide.ts';
import { HOUR, MINUTE, SECOND } from '../../../../resources/duration.ts';
import { policyWith, START, wave } from './support/fixtures.ts';
import { disturb, relabel, release } from './support/scenarios.ts';
import { Simulation } from './support/simulation.ts';

const verify = [{ name: 'up', prometheus: 'up' }];

/** Each letter of `tracks` is a member that has the image A and wants B. Nothing has run yet. */
function rollout(tracks, ...specs) {
  const world = new Simulation(1);
  for (const spec of specs) world.addPolicy({ maxFailures: 0, ...spec });
  const members = tracks.split('').map((track) => world.addMember({ track }, 'B', 'A'));
  const status = (at = 0) => world.policies[at].parsed.status;
  /** Returns the first policy's phase and the members' images after this time. */
  function after(duration, options) {
    world.wait(duration, options);
    return `${status().phase} ${members.map(({ image }) => image).join('')}`;
  }
  return { world, members, status, after };
}

describe('a canary that has not woken yet', () => {
  test('holds a new target, although it has answered the roll call for the last one', () => {
    const { world, members, status, after } = rollout('abb', { waves: [wave('a'), wave('b', { maxConcurrent: 1 })] });
    members[1].delay = members[2].delay = MINUTE;
    after(0);
    release(world, 'C');
    world.delaySignal(members[0]);
    world.run(300);
    expect(status().message).toBe('checking whether m1 must change before the wave b');
    expect(after(HOUR)).toBe('Idle CCC');
  });

  test('holds a change that lacked only the consent of another policy when the canary joined', () => {
    const { world, status, after } = rollout('b', { waves: [wave('a')] }, { waves: [wave('b', { approval: true })] });
    after(0);
    world.delaySignal(world.addMember({ track: 'a' }, 'B', 'A'));
    world.run(100);
    world.approve();
    world.run(100);
    expect(status().message).toBe('checking whether m3 must change before the wave rest');
  });
});

describe('the way back', () => {
  const windows = [{ cron: '0 0 * * *', duration: '20m' }];

  test.each([
    ['awaits an approval', { approval: true }, undefined, 'AwaitingApproval BAA'],
    ['has halted', { maxConcurrent: 1 }, 'rejects', 'Halted BAA'],
  ])('is open to a canary that is the last to wake, if the next wave %s', (_, rules, fault, before) => {
    const { world, members, after } = rollout('abb', { windows, waves: [wave('a'), wave('b', rules)] });
    members[1].fault = members[2].fault = fault;
    expect(after(HOUR)).toBe(before);
    release(world, 'A');
    world.delaySignal(members[0]);
    expect(after(MINUTE)).toBe('Idle AAA');
  });

  test('is taken first by the member whose change is still under way, so that the limit holds', () => {
    const { world, members, after } = rollout('aa', { waves: [wave('a', { maxConcurrent: 1 })] });
    members[0].delay = members[1].delay = 10 * MINUTE;
    expect(after(11 * MINUTE)).toBe('Progressing BB');
    const [done, underWay] = members.toSorted((a, b) => a.readyAt - b.readyAt);
    release(world, 'A');
    after(SECOND);
    expect([done.image, underWay.image]).toEqual(['B', 'A']);
    expect(after(HOUR)).toBe('Idle AA');
  });
});

describe('a permit', () => {
  function runUntil(condition) {
    const { world, members } = rollout('a', { waves: [wave('a')] });
    for (let steps = 0; steps < 100 && !condition(world.policies[0].parsed, members[0].object); steps++) world.run(1);
    return [world.policies[0].parsed, members[0].object];
  }

  test('is used only by a pass that found it at its start', () => {
    const [policy, member] = runUntil((_, { verdicts }) => verdicts.p0?.permit);
    const holdWith = (found) => answer(member, [policy], { from: 'A', to: 'B', inputs: 'B', found }, START).hold;
    expect([holdWith({})?.type, holdWith(member.verdicts)]).toEqual(['turn', undefined]);
  });

  test('is not used after an edit, even one that has been taken back', () => {
    const [policy, member] = runUntil((_, { verdicts }) => verdicts.p0?.permit);
    const ask = { from: 'A', to: 'B', inputs: 'B', found: member.verdicts, generations: { m1: 3 } };
    const { hold, record } = answer(member, [policy], ask, START);
    expect([hold.type, record.request.after.p0]).toEqual(['turn', policy.status.sequence]);
    expect(record.request.id).toBeGreaterThan(member.record.request.id);
  });

  test('that is revoked on its way cannot arrive afterwards, and the policy checks which came first', () => {
    const [policy, member] = runUntil(({ status }) => status.rollout?.issuing);
    const decision = (one) => decide({ policy: one, policies: [one], members: [member], now: START });
    const [granted, revoked] = [decision(policy), decision({ ...policy, paused: true, generation: 2 })];
    const [[grant], [revocation]] = [granted.updates, revoked.updates];
    expect([grant.verdict.permit?.wave, revocation.verdict.permit]).toEqual(['a', undefined]);
    expect(fingerprintOf({ ...member, verdicts: { p0: revocation.verdict } }, 'p0')).not.toBe(grant.seen);
    expect(revoked.wakeAt).toBe(START + SECOND);
  });
});

describe('a soak', () => {
  const spec = { waves: [wave('a', { soak: '10m' })] };

  test('begins when the last member has converged', () => {
    const { members, after } = rollout('aab', spec);
    members[1].delay = MINUTE;
    expect([after(11 * MINUTE - 1), after(1)]).toEqual(['Soaking BBA', 'Idle BBB']);
  });

  test('starts over if a member does not stay converged', () => {
    const { world, members, after } = rollout('ab', spec);
    after(9 * MINUTE);
    disturb(world, members[0], { fault: 'unreachable' });
    after(SECOND);
    disturb(world, members[0], { fault: undefined });
    expect([after(10 * MINUTE - 1), after(1)]).toEqual(['Soaking BA', 'Idle BB']);
  });

  test('is not needed by a member that needs no change', () => {
    const { members, after } = rollout('ab', spec);
    members[0].image = 'B';
    expect(after(0)).toBe('Idle BB');
  });

  test('is still owed by a change that was blocked, if a later wave asks only after the rollout', () => {
    const { world, members, after } = rollout('ab', spec);
    members[0].delay = MINUTE;
    members[1].want = 'A';
    after(0);
    disturb(world, members[0], { fault: 'misconfigured' });
    after(MINUTE);
    disturb(world, members[0], { fault: undefined });
    after(SECOND);
    disturb(world, members[1], { want: 'B' });
    expect([after(MINUTE), after(9 * MINUTE)]).toEqual(['Soaking BA', 'Idle BB']);
  });
});

describe('verification', () => {
  const spec = { waves: [wave('a', { soak: '10m', verify })] };

  test.each([
    ['Passed', 'Idle BB', 'no change is pending'],
    ['Failed', 'Halted BA', 'm1 has failed verification'],
    ['NoAnswer', 'Soaking BA', 'wave a: cannot verify'],
    ['Invalid', 'Halted BA', 'wave a: '],
  ])('that has %s at the end of the soak leaves the rollout %s', (result, state, message) => {
    const { world, status, after } = rollout('ab', spec);
    after(10 * MINUTE - 1);
    world.metrics = result;
    expect([after(5 * MINUTE), status().message]).toEqual([state, expect.stringContaining(message)]);
  });

  test('runs without a soak too', () => {
    const { world, after } = rollout('ab', { waves: [wave('a', { verify })] });
    world.metrics = 'Failed';
    expect(after(0)).toBe('Halted BA');
  });

  test('halts in mid-soak, stays failed without an answer, and then has the soak start over', () => {
    const { world, after } = rollout('ab', spec);
    const states = ['Passed', 'Failed', 'NoAnswer', 'Passed'].map((result) => {
      world.metrics = result;
      return after(MINUTE);
    });
    expect(states).toEqual(['Soaking BA', 'Halted BA', 'Halted BA', 'Soaking BA']);
    expect([after(9 * MINUTE), after(MINUTE)]).toEqual(['Soaking BA', 'Idle BB']);
  });
});

describe('an approval', () => {
  const closed = [{ cron: '0 12 * * *', duration: '1h' }];

  test('shows each distinct change once, and covers no other', () => {
    const { world, members, status, after } = rollout('aaa', { waves: [wave('a', { approval: true })] });
    members[2].want = 'C';
    after(0);
    expect(status().pendingApproval.changes.map(({ to }) => to)).toEqual(['B', 'C']);
    disturb(world, members[2], { want: 'D' });
    const { id } = status().pendingApproval;
    after(0);
    world.annotate(world.policies[0], id);
    expect(after(HOUR)).toBe('AwaitingApproval AAA');
  });

  test('is used up by its rollout', () => {
    const { world, members, after } = rollout('a', { waves: [wave('a', { approval: true })] });
    expect(after(0, { approving: true })).toBe('Idle B');
    world.removeMember(members[0]);
    world.addMember({ track: 'a' }, 'B', 'A');
    expect(after(HOUR)).toBe('AwaitingApproval B');
  });

  test('covers more members than one decision can tell', () => {
    const { world, members, after } = rollout('a'.repeat(110), { waves: [wave('a', { approval: true })] });
    for (const member of members) member.image = member.key;
    after(0);
    const [policy] = world.policies;
    world.judge.approved(policy, { wave: 'a', changes: members.map(({ image }) => ({ from: image, to: 'B' })) });
    world.annotate(policy, policy.parsed.status.pendingApproval.id);
    expect(after(0)).toBe(`Idle ${'B'.repeat(110)}`);
  });

  test('stays valid when a member leaves, and through the loss of the database', () => {
    const { world, members, after } = rollout('aa', { waves: [wave('a', { approval: true })], windows: closed });
    members[1].want = 'C';
    after(0, { approving: true });
    world.removeMember(members[1]);
    world.loseDatabase();
    expect(after(12 * HOUR)).toBe('Idle BA');
  });

  test('does not follow a member into another wave', () => {
    const waves = [wave('a', { approval: true }), wave('b', { approval: true })];
    const { world, members, after } = rollout('a', { waves, windows: closed });
    expect(after(0, { approving: true })).toBe('AwaitingWindow A');
    relabel(world, members[0], { track: 'b' });
    expect(after(12 * HOUR)).toBe('AwaitingApproval A');
  });

  test('is void after another target, even one that never reached its wave', () => {
    const { world, members, after } = rollout('ab', {
      waves: [wave('a'), wave('b', { approval: true })],
      windows: closed,
    });
    members[0].image = 'B';
    after(0, { approving: true });
    release(world, 'C');
    after(0);
    release(world, 'B');
    expect(after(12 * HOUR)).toBe('AwaitingApproval BA');
  });
});

test('blocked changes take turns at a slot, and leave it to one that can work', () => {
  const { world, members, after } = rollout('aaa', { waves: [wave('a', { maxConcurrent: 1 })], maxFailures: 2 });
  for (const member of members) Object.assign(member, { fault: 'rejects', want: member === members[2] ? 'A' : 'B' });
  after(HOUR);
  disturb(world, members[2], { fault: undefined, want: 'B' });
  expect(after(0)).toBe('Progressing AAB');
  disturb(world, members[1], { fault: undefined });
  expect(after(MINUTE)).toBe('Progressing ABB');
});

test('a policy names the member for which it waits for another policy', () => {
  const { status, after } = rollout('a', { waves: [wave('a')] }, { waves: [wave('a')], paused: true });
  expect([after(0), status().message]).toEqual(['Progressing A', 'wave a: waiting for the other policies of m2']);
});

test.each([
  ['permits', {}],
  ['an approval', { approval: true }],
])('1,000 different changes that wait for %s leave the status small', (_, gates) => {
  const policy = policyWith({ waves: [{ name: 'all', ...gates }] });
  const members = Array.from({ length: 1000 }, (_, at) => {
    const [name, uid] = [`group-${at}`, String(at).padStart(36, '0')];
    const request = { from: `old-${at}`, to: `new-${at}`, id: START, after: {}, heldBy: [policy.uid] };
    const record = { uid, version: START, request, health: { phase: 'Held', since: START } };
    return { key: name, name, uid, suspended: false, record, verdicts: {} };
  });
  const { status, updates, hasMore } = decide({ policy, policies: [policy], members, now: START });
  expect(status.waves).toMatchObject([{ total: 1000 }]);
  expect(JSON.stringify(status).length).toBeLessThan(8000);
  expect([updates.length <= 100, hasMore]).toEqual([true, true]);
});
