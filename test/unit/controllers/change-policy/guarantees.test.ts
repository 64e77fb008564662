/**
 * The guarantees of change policies, in random worlds. `SEED` and `RUNS` choose others, and `TRACE` is the number of
 * steps that a failure shows.
 */
import * as fc from 'fast-check';
import { HOUR, MINUTE } from '../../../../resources/duration.ts';
import { Judge, waveOf } from './support/judge.ts';
import { disturb, play, repair, scenarios } from './support/scenarios.ts';

const [seed, runs] = [Number(process.env.SEED ?? 1), Number(process.env.RUNS ?? 120)];

function expectAlways(ending, numRuns) {
  const property = fc.property(scenarios, (scenario) => play(scenario, ending));
  return fc.assert(property, {
    seed,
    numRuns,
    includeErrorInReport: true,
    endOnFailure: process.env.SHRINK === undefined,
  });
}

/** Whether the waves put the pending changes into a circle. */
function hasCircle({ members, policies }) {
  const precedes = (a, b) => policies.some(({ spec }) => waveOf(spec, a) >= 0 && waveOf(spec, a) < waveOf(spec, b));
  let left = members.filter(({ image, want }) => image !== want);
  const waits = (one) => left.some((other) => precedes(other, one));
  while (!left.every(waits)) left = left.filter(waits);
  return left.length > 0;
}

test('no change starts against a guarantee, and every healthy rollout ends', async () => {
  await expectAlways((world) => {
    const finish = () => world.wait(24 * HOUR, { approving: true });
    repair(world);
    finish();
    while (world.policies.some(({ problem }) => problem === 'PolicyConflict')) {
      expect(hasCircle(world)).toBe(true);
      world.removePolicy(world.policies.at(-1));
      finish();
    }
    for (const { image, want } of world.members) expect(image).toBe(want);
    for (const { parsed, wakeAt } of world.policies) expect([parsed.status.phase, wakeAt]).toEqual(['Idle', undefined]);
  }, runs);

  for (const rule of ['order', 'soak', 'verification', 'limit', 'stop', 'way back', 'approval', 'window']) {
    expect([rule, Judge.cases[rule] > runs / 20]).toEqual([rule, true]);
  }
});

test('the way back needs no wave, soak, approval or window, and passes a halt', async () => {
  let returns = 0;
  await expectAlways((world) => {
    world.settle();
    const returning = world.members.filter((member) => {
      const { rollouts, movedAt } = world.judge.logOf(member);
      const policies = world.policies.filter(({ spec }) => waveOf(spec, member) >= 0);
      const firsts = policies.map((policy) => rollouts.get(policy)?.[0]);
      const remembers = (first, at) =>
        first && first.from === firsts[0].from && first.step > Math.max(movedAt, policies[at].editedAt);
      if (policies.length === 0 || !firsts.every(remembers)) return false;
      disturb(world, member, { want: firsts[0].from, fault: undefined });
      if (member.object.suspended) world.store(member, { suspended: false });
      return true;
    });
    // Each must have asked before the repair lets the rollout finish.
    world.settle();
    repair(world);
    world.metrics = 'Failed';
    world.wait(15 * MINUTE);
    for (const { key, image, want } of returning) expect([key, image]).toEqual([key, want]);
    returns += returning.length;
  }, runs / 2);
  expect(returns).toBeGreaterThan(runs / 20);
});

test('a change that hangs halts the policy when its time is up', async () => {
  await expectAlways((world) => {
    repair(world);
    for (const member of world.members) disturb(world, member, { want: 'D', fault: 'hangs' });
    world.wait(2 * HOUR, { approving: true });
    for (const { spec, parsed } of world.policies) {
      const isLate = (member) => waveOf(spec, member) >= 0 && member.image === 'D';
      const late = world.members.filter((one) => isLate(one) && world.judge.logOf(one).change?.at < world.now - HOUR);
      expect(late.length > spec.maxFailures && parsed.status.phase !== 'Halted').toBe(false);
    }
  }, runs / 4);
});
