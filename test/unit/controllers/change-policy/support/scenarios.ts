/** Random policies, members and events, and what each event does to a simulation. */
import * as fc from 'fast-check';
import { MINUTE, SECOND } from '../../../../../resources/duration.ts';
import { wave } from './fixtures.ts';
import { Simulation } from './simulation.ts';

const oneOf = fc.constantFrom;
const sometimes = (...values) => oneOf(undefined, undefined, ...values);
const image = oneOf('B', 'C', 'A');
const labels = fc.record({ track: oneOf('a', 'b', 'c'), env: oneOf('prod', 'prod', 'prod', 'dev') });

const gates = fc.record({
  soak: sometimes('1m', '20m'),
  verify: sometimes([{ name: 'up', prometheus: 'up' }]),
  approval: sometimes(true),
  maxConcurrent: oneOf(undefined, 1, 1, 2, '50%'),
});
const spec = fc.record({
  selector: sometimes({ matchLabels: { env: 'prod' } }),
  waves: fc
    .tuple(oneOf('ab', 'abc', 'ab*', 'a*', 'a', '*', '*', 'ba'), fc.tuple(gates, gates, gates))
    .map(([names, all]) =>
      names.split('').map((name, at) => (name === '*' ? { name: 'all', ...all[at] } : wave(name, all[at]))),
    ),
  maxFailures: oneOf(0, 0, 1, 2),
  timeout: sometimes('2m'),
  windows: sometimes(undefined, [{ cron: '0 * * * *', duration: '20m' }]),
});
const member = fc.record({ labels, delay: oneOf(0, 10 * SECOND, MINUTE) });

/** Each event has a weight, a value, and an effect on the world or on a member or policy `m` or `p` of it. */
const EVENTS = {
  release: [3, image, release],
  releaseUnevenly: [3, image, (world, to, m) => [release(world, to), world.delaySignal(m)]],
  retarget: [2, image, (world, want, m) => disturb(world, m, { want })],
  drift: [1, image, (world, to, m) => drift(world, m, to)],
  break: [
    4,
    oneOf('rejects', 'rejects', 'hangs', 'misconfigured', 'unreachable'),
    (world, fault, m) => disturb(world, m, { fault }),
  ],
  breakAll: [
    1,
    oneOf('rejects', 'hangs'),
    (world, fault) => world.members.forEach((m) => disturb(world, m, { fault })),
  ],
  heal: [2, oneOf(0), (world, _, m) => heal(world, m)],
  suspend: [1, fc.boolean(), (world, suspended, m) => edit(world, m, { suspended })],
  relabel: [2, labels, (world, to, m) => relabel(world, m, to)],
  join: [1, member, (world, fields, m) => join(world, fields, m.want)],
  leave: [1, oneOf(0), (world, _, m) => leave(world, m)],
  metrics: [2, oneOf('Failed', 'NoAnswer', 'Passed'), (world, result) => (world.metrics = result)],
  approve: [6, oneOf(0), (world) => world.approve()],
  pause: [1, fc.boolean(), (world, paused, _, p) => world.editPolicy(p, { ...p.spec, paused })],
  rewrite: [1, spec, (world, to, _, p) => world.editPolicy(p, to)],
  spoil: [1, oneOf('0', undefined, undefined), (world, timeout, _, p) => world.editPolicy(p, { ...p.spec, timeout })],
  replace: [1, spec, (world, to, _, p) => [world.removePolicy(p), world.addPolicy(to)]],
  loseDatabase: [2, oneOf(0), (world) => world.loseDatabase()],
  stall: [6, oneOf(SECOND, MINUTE, MINUTE, 20 * MINUTE), (world, duration) => (world.now += duration)],
  wait: [3, oneOf(0, 15 * SECOND, 3 * MINUTE, 21 * MINUTE), (world, duration) => world.wait(duration)],
};

/** With every kind of event and gate at once, few rollouts would get far. So each scenario has only some of them. */
function scenariosWith(kinds, gatesLeftOut) {
  const event = fc.oneof(
    ...['release', 'releaseUnevenly', 'approve', 'stall', ...kinds].map((name) => {
      const [weight, value] = EVENTS[name];
      const steps = oneOf(0, 10, 30, 60, 100, 300);
      return { weight, arbitrary: fc.record({ name: oneOf(name), value, target: fc.nat(11), steps }) };
    }),
  );
  const without = (fields) => ({ ...fields, ...Object.fromEntries(gatesLeftOut.map((gate) => [gate, undefined])) });
  const policy = spec.map((one) => without({ ...one, waves: one.waves.map(without) }));
  return fc.record({
    seed: fc.nat(),
    chaos: oneOf(0.02, 0.05, 0.1),
    policies: oneOf(1, 1, 1, 2, 2, 3).chain((length) => fc.array(policy, { minLength: length, maxLength: length })),
    members: fc.array(member, { minLength: 2, maxLength: 6 }),
    events: fc.array(event, { minLength: 5, maxLength: 30, size: 'max' }),
  });
}

export const scenarios = fc
  .tuple(fc.subarray(Object.keys(EVENTS)), fc.subarray(['soak', 'verify', 'approval', 'windows']))
  .chain(([kinds, gatesLeftOut]) => scenariosWith(kinds, gatesLeftOut));

/** Starts a rollout from A to B, lets the events happen, and hands the world to `ending`. */
export function play({ seed, chaos, policies, members, events }, ending) {
  const world = new Simulation(seed, chaos);
  try {
    for (const one of policies) world.addPolicy(one);
    for (const one of members) join(world, one, 'B');
    for (const { name, value, target, steps } of events) {
      world.run(steps);
      world.step++;
      world.note(name, value, target);
      const [m, p] = [world.members, world.policies].map((all) => all[target % all.length]);
      EVENTS[name][2](world, value, m, p);
    }
    ending(world);
  } catch (error) {
    const lastSteps = world.trace.slice(-Number(process.env.TRACE ?? 40)).map((line) => JSON.stringify(line));
    throw new Error([error.message, ...lastSteps].join('\n'));
  }
}

/** Takes away all that rightly holds a rollout for ever, apart from approvals. It wakes only what it changes. */
export function repair(world) {
  world.metrics = 'Passed';
  for (const one of world.members) {
    if (one.fault || one.readyAt === Infinity) heal(world, one);
    if (one.object.suspended) edit(world, one, { suspended: false });
  }
  for (const one of world.policies) {
    if (one.spec.paused || one.parsed.problem) world.editPolicy(one, { ...one.spec, paused: false, timeout: '2m' });
  }
}

export function disturb(world, one, fields) {
  Object.assign(one, fields, { isDue: true });
  if ('want' in fields) one.generation++;
  world.judge.disturbed(one);
}

export function release(world, want) {
  for (const one of world.members) disturb(world, one, { want });
}

function heal(world, one) {
  disturb(world, one, { fault: undefined, readyAt: one.readyAt === Infinity ? world.now : one.readyAt });
}

function drift(world, one, to) {
  disturb(world, one, { image: to });
  world.judge.logOf(one).written = undefined;
}

function edit(world, one, fields) {
  world.store(one, fields);
  disturb(world, one, {});
}

export function relabel(world, one, to) {
  edit(world, one, { labels: to });
  world.judge.moved(one);
}

function join(world, { labels: own, ...traits }, want) {
  world.judge.moved(Object.assign(world.addMember(own, want, 'A'), traits));
}

function leave(world, one) {
  if (world.members.length === 1) return;
  world.removeMember(one);
  world.judge.moved(one);
}
