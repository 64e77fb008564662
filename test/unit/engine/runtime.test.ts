import { performance } from 'node:perf_hooks';
import { jest } from '@jest/globals';
import * as fc from 'fast-check';
import { z } from 'zod';
import { salvage } from '../../../activities/kubernetes/salvage.ts';
import { Admission } from '../../../workers/runtime/admission.ts';
import { FailureBudget } from '../../../workers/runtime/failure-budget.ts';
import { fingerprintOf, isOldReplica, STARTED_AT, workerIdentity } from '../../../workers/runtime/identity.ts';
import { RateLimiter } from '../../../workers/runtime/rate-limiter.ts';
import { WorkflowSlots } from '../../../workers/runtime/slots.ts';
import { taskFailureIn } from '../../../workers/temporal/executions.ts';
import { WorkflowClient } from '../../../workers/temporal/workflows.ts';
import { parseChange, parseInput } from '../../../workflows/lifecycle/messages.ts';
import { workflowId } from '../../../workflows/lifecycle/protocol.ts';
import { TriggerQueue } from '../../../workflows/lifecycle/trigger-queue.ts';

afterEach(() => jest.restoreAllMocks().useRealTimers());

/** Fakes the time, of which the event loop is idle for this share. */
function idleFor(share) {
  jest.useFakeTimers();
  jest.spyOn(performance, 'eventLoopUtilization').mockImplementation(() => ({ idle: Date.now() * share }));
}

describe('the rate limiter', () => {
  const reserve = (limiter, group, count, now = 0) =>
    Array.from({ length: count }, (_, index) => limiter.reserve(`${group}-${index}`, group, now, now));

  test('lets a second of reservations through at once, and spreads the rest evenly', () => {
    expect(reserve(new RateLimiter(2), 'herd', 6)).toEqual([0, 0, 1000, 1500, 2000, 2500]);
    expect(reserve(new RateLimiter(0.5), 'herd', 3)).toEqual([0, 2000, 4000]);
  });

  test('does not make another group wait behind a herd', () => {
    const limiter = new RateLimiter(5);
    reserve(limiter, 'herd', 300);
    expect(limiter.reserve('one', 'other', 10_500, 0)).toBe(10_500);
  });

  test('keeps one reservation for a resource, however often changes make it fail and reserve again', () => {
    const limiter = new RateLimiter(1);
    for (let failure = 0; failure < 1000; failure++) limiter.reserve('restless', 'group', 60_000, 0);
    expect(limiter.reserve('neighbour', 'group', 60_000, 0)).toBe(61_000);
    limiter.release('restless', 0);
    expect(limiter.reserve('another', 'group', 60_000, 0)).toBe(60_000);
  });

  test('never gives more than twice the rate in a second, however many groups there are', async () => {
    const requests = fc.array(fc.record({ group: fc.nat(30), after: fc.nat(100) }), { size: 'large' });
    const property = fc.property(requests, (all) => {
      const limiter = new RateLimiter(3);
      let now = 0;
      const seconds = all.map(({ group, after }, index) =>
        Math.floor(limiter.reserve(`${index}`, `${group}`, (now += after) + group * 100, now) / 1000),
      );
      return [...Map.groupBy(seconds, (second) => second).values()].every(({ length }) => length <= 6);
    });
    await fc.assert(property, { seed: 1 });
  });
});

test('a budget covers 20 failures at once, none while they keep coming faster than its rate, and all that come slower', () => {
  jest.useFakeTimers();
  const budget = new FailureBudget(1);
  const covered = (count, gap) =>
    Array.from({ length: count }, () => (jest.advanceTimersByTime(gap), budget.spend())).filter(Boolean).length;
  expect([covered(50, 0), covered(50, 500), covered(50, 2000)]).toEqual([20, 0, 50]);
});

test('the retries of a namespace are put off while its resources keep beginning to fail, and only those', () => {
  jest.useFakeTimers();
  const admission = new Admission({
    configs: new Map(),
    settings: { backgroundRate: 3 },
    metrics: { deferrals: { observe() {} } },
    slots: { running: 0 },
  });
  function admits(namespace, cause) {
    const timer = cause && { cause, bookedFor: Date.now() };
    return !admission.admit({ controller: 'c', ref: { namespace, name: 'one' }, timer }).declined;
  }
  function fail(cause) {
    for (let index = 0; index < 50; index++) {
      admission.reserve({ controller: 'c', ref: { namespace: 'herd', name: `${index}` }, cause, at: Date.now() });
      jest.advanceTimersByTime(100);
    }
  }

  fail('retry 1');
  expect(admits('herd', 'retry 2')).toBe(false);
  expect([admits('herd'), admits('herd', 'poll'), admits('other', 'retry 2')]).toEqual([true, true, true]);
  fail('retry 2');
  expect(admits('herd', 'retry 2')).toBe(true);
});

test('a workflow task stops counting while its local activity is overdue, and a crowd of those is capped by group', async () => {
  idleFor(1);
  const slots = new WorkflowSlots(8);
  const [hanging, healthy] = ['a', 'b'].map((namespace) => ({ step: 'create', namespace }));
  while (slots.tryReserveSlot()) slots.markSlotUsed();
  const { promise, resolve } = Promise.withResolvers();
  const calls = ['a', 'a', 'b'].map((runId) => slots.track(runId, hanging, () => promise));
  const reserved = slots.reserveSlot({}, new AbortController().signal);

  await jest.advanceTimersByTimeAsync(250);
  await reserved;
  expect([slots.available, slots.shouldHoldBack(hanging), slots.shouldHoldBack(healthy)]).toEqual([2, true, false]);

  calls.push(
    ...['c', 'd', 'e'].map((namespace) => slots.track(namespace, { step: 'create', namespace }, () => promise)),
  );
  await jest.advanceTimersByTimeAsync(250);
  expect([slots.shouldHoldBack(healthy), slots.shouldHoldBack({ ...healthy, step: 'patch' })]).toEqual([true, false]);
  resolve();
  await Promise.all(calls);
  expect([slots.available, slots.shouldHoldBack(hanging)]).toEqual([0, false]);
});

test.each([
  [0, 6],
  [10, 10],
  [40, 16],
])(
  'a worker that has just finished %d workflow tasks takes %d, and six again half a second later',
  (finished, taken) => {
    jest.useFakeTimers();
    const slots = new WorkflowSlots(100);
    for (let task = 0; task < finished; task++) {
      slots.markSlotUsed();
      slots.releaseSlot({ slotInfo: {} });
    }
    expect(slots.available).toBe(taken);
    jest.advanceTimersByTime(500);
    expect(slots.available).toBe(6);
  },
);

test.each([
  [1 / 4, 1000],
  [0, 2000],
])('on a worker that is idle for %d of the time, a local activity is overdue after %d ms', async (share, time) => {
  idleFor(share);
  const slots = new WorkflowSlots(8);
  while (slots.tryReserveSlot()) slots.markSlotUsed();
  void slots.track('a', { step: 'create' }, () => new Promise(() => {}));
  await jest.advanceTimersByTimeAsync(time - 100);
  expect(slots.available).toBe(0);
  await jest.advanceTimersByTimeAsync(200);
  expect(slots.available).toBe(1);
});

describe('a workflow task', () => {
  const failed = { workflowTaskFailedEventAttributes: { cause: 14, failure: { message: 'a bug' } } };
  const timedOut = { workflowTaskTimedOutEventAttributes: { timeoutType: 1 } };
  const completed = { workflowTaskCompletedEventAttributes: {} };

  test.each([
    ['fails, in its third attempt', [failed], 3, false],
    ['fails, in its fourth attempt', [failed], 4, true],
    ['times out, in its fourth attempt, which is the first to get more time', [timedOut], 4, false],
    ['times out, in its fourth attempt since it left the sticky queue', [timedOut, timedOut], 4, false],
    ['times out, in its fifth attempt', [timedOut], 5, true],
    ['has timed out three times between signals', [timedOut, timedOut, timedOut, completed, timedOut], 1, false],
    ['has timed out four times between signals', [timedOut, timedOut, timedOut, timedOut], 1, true],
  ])('is stuck or not: one that %s', (_, events, attempt, expected) => {
    expect(taskFailureIn(events, attempt) !== undefined).toBe(expected);
  });

  test('has more time if its run may be long, and so take long to replay', async () => {
    const seconds = [];
    const signalWithStartWorkflowExecution = (start) => seconds.push(Number(start.workflowTaskTimeout.seconds));
    const client = { workflowService: { signalWithStartWorkflowExecution }, options: {} };
    const program = { name: 'p', controllers: [{ name: 'short' }, { name: 'long', keepsLongRuns: () => true }] };
    for (const { name } of program.controllers) {
      const workflows = new WorkflowClient({ call: (action) => action(client) }, name, program);
      await workflows.signal({ workflowId: `${name}/a`, key: 'a', causes: [] }, { revision: '1' });
    }
    expect(seconds).toEqual([3, 10]);
  });
});

describe('a replica', () => {
  const fingerprint = (setup, choice = {}) =>
    fingerprintOf(new Map([['c', { settings: 1, missing: [], ...setup }]]), choice);

  test('has the same fingerprint whichever roles it runs, and another if it manages otherwise', () => {
    expect(fingerprint({ missing: ['CF_API_HOST'] })).toBe(fingerprint());
    const others = [
      fingerprint({ settings: 2 }),
      fingerprint({ observeOnly: true }),
      fingerprint({}, { selector: 'a' }),
    ];
    expect(new Set([fingerprint(), ...others]).size).toBe(4);
  });

  test.each([
    ['this very one', workerIdentity('ours'), false],
    ['an earlier one with another configuration', `1@pod/theirs/${STARTED_AT - 1}`, true],
    ['an earlier one with ours', `1@pod/ours/${STARTED_AT - 1}`, false],
    ['a later one with another', `1@pod/theirs/${STARTED_AT + 1}`, false],
    ['one of version 0.1.0', '1@pod', true],
  ])('is old or not: %s', (_, identity, expected) => expect(isOldReplica(identity, 'ours')).toBe(expected));
});

test('no signal and no input makes the workflow throw, or manage another object than its ID names', async () => {
  const fields = ['causes', 'object', 'uid', 'revision', 'followed', 'kind', 'ref', 'name', 'carried', 'recent', 'due'];
  const key = fc.constantFrom(...fields);
  const junk = fc.anything({ key, maxKeys: 8, maxDepth: 4, values: [fc.string(), fc.integer(), fc.constant(null)] });
  const property = fc.property(junk, (value) => {
    const [triggers, change, input] = [new TriggerQueue(), parseChange(value), parseInput('c', 'c/ns/a', value)];
    if (change) triggers.notify(change);
    if (input.carried?.due) triggers.add(input.carried.due);
    return (
      workflowId('c', input) === 'c/ns/a' &&
      (triggers.peek('handled')?.causes ?? []).every((cause) => typeof cause === 'string')
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

describe('what is salvaged of a malformed object', () => {
  const schema = z.object({
    spec: z.object({ a: z.string(), b: z.array(z.number()).optional(), c: z.object({ d: z.string() }).optional() }),
  });

  test.each([
    [{ a: 'x', b: [1, 'two'], secret: 's' }, { a: 'x' }, ['spec.b']],
    [{ c: { d: 1 } }, { c: {} }, ['spec.a', 'spec.c.d']],
    ['text', undefined, ['spec']],
  ])('%j', (spec, usable, paths) => {
    const { body, malformed } = salvage(schema, { spec });
    expect([body, malformed.map((path) => path.join('.'))]).toEqual([{ spec: usable }, paths]);
  });

  test('is nothing if only a rule about the whole is broken', () => {
    expect(
      salvage(
        schema.refine(() => false),
        { spec: { a: 'x' } },
      ),
    ).toBeUndefined();
  });
});
