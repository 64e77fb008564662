import { HOUR, MINUTE, SECOND } from '../../../resources/duration.ts';
import { BlockedError, RetryLaterError, StaleError } from '../../../resources/errors.ts';
import { blocked, converged, waiting } from '../../../workflows/api/outcome.ts';
import { decideRequeue, idleStateOf, requeueAfterReport, resultOfError } from '../../../workflows/lifecycle/requeue.ts';

const decide = (result, { poll, changed, ...state } = {}) =>
  decideRequeue({ passes: 0, failures: 0, ...state }, result, { now: 0, poll, changed });
const after = (result, before) => decide(result, before).state;
const delayOf = ({ nextPassAt }) => nextPassAt && Date.parse(nextPassAt);
const failure = resultOfError(new Error('broken'));

test.each([
  ['converged without a poll', converged(), undefined, 'Converged', undefined],
  ['converged with a poll', converged(), HOUR, 'Converged', HOUR],
  ['converged with a delay of its own', converged({ pollAfter: MINUTE }), HOUR, 'Converged', MINUTE],
  ['waiting with a delay', waiting('R', 'm', { delay: SECOND }), undefined, 'Waiting', SECOND],
  ['waiting with too long a delay', waiting('R', 'm', { delay: HOUR }), undefined, 'Waiting', 10 * MINUTE],
  ['blocked', blocked('R', 'm'), HOUR, 'Blocked', 10 * MINUTE],
  ['blocked with a short poll', resultOfError(new BlockedError('R', 'm')), MINUTE, 'Blocked', MINUTE],
  ['failed with a named delay', resultOfError(new RetryLaterError('m', 20 * MINUTE)), MINUTE, 'Retrying', 20 * MINUTE],
  ['failed with a named delay of zero', resultOfError(new RetryLaterError('m', 0)), undefined, 'Retrying', 250],
  ['failed with an absurd named delay', resultOfError(new RetryLaterError('m', 1e18)), undefined, 'Retrying', HOUR],
])('%s', (_, result, poll, phase, delay) => {
  const state = after(result, { poll });
  expect([state.phase, delayOf(state)]).toEqual([phase, delay]);
});

test.each([waiting('Soaking', 'm', { expected: true }), waiting('AwaitingRollout', 'm')])(
  'the time without converging goes on during $reason, and starts over after it',
  (wait) => {
    const before = { ...after(wait), since: '1969-12-28T00:00:00.000Z' };
    expect(after(wait, before).since).toBe(before.since);
    expect(after(failure, before).since).toBe(new Date(0).toISOString());
  },
);

test('an expected wait lasts as long as it says, whatever the poll', () => {
  const days = 3 * 24 * 3_600_000;
  expect(delayOf(after(waiting('Closed', 'm', { delay: days, expected: true }), { poll: 1000 }))).toBe(days);
});

test('a forced pass whose change is held is followed by a forced one, unlike any other wait', () => {
  const forcedAfter = (reason) => after(waiting(reason, 'm'), { forced: true }).forced;
  expect(['AwaitingRollout', 'Other'].map(forcedAfter)).toEqual([true, undefined]);
});

test('a poll beyond what a date can hold is no poll', () => {
  expect(after(converged(), { poll: 1e18 }).nextPassAt).toBeUndefined();
});

test.each([
  [0, undefined, 250],
  [1, undefined, 500],
  [5, undefined, 8 * SECOND],
  [5000, undefined, 5 * MINUTE],
  [5000, MINUTE, MINUTE],
])(
  'after %i earlier failures and with a poll of %s, the backoff is up to %i ms, with jitter',
  (failures, poll, most) => {
    const delays = Array.from({ length: 50 }, () => delayOf(after(failure, { failures, poll })));
    expect(Math.max(...delays)).toBeLessThanOrEqual(most);
    expect(Math.min(...delays)).toBeGreaterThanOrEqual(most * 0.8);
    expect(new Set(delays).size).toBeGreaterThan(1);
  },
);

test('the time since which a resource has not converged lasts through other phases, until it converges', () => {
  const since = '1969-12-31T00:00:00.000Z';
  expect(after(blocked('R', 'm')).since).toBe('1970-01-01T00:00:00.000Z');
  expect(after(failure, { phase: 'Blocked', since }).since).toBe(since);
  expect(after(converged(), { since }).since).toBeUndefined();
});

test.each([
  ['incident 42', 'Suspended'],
  ['true', 'Suspended'],
  ['', 'Suspended'],
  ['false alarm', 'Suspended'],
  ['false', undefined],
  ['False', undefined],
  ['FALSE', undefined],
])('the suspend annotation %j gives the phase %s', (value, phase) => {
  expect(idleStateOf({}, { metadata: { annotations: { 'kube-steward.io/suspend': value } } })?.phase).toBe(phase);
});

describe('a result that could not be shown on the object', () => {
  const reported = (state, outcome) => ({ ...state, ...requeueAfterReport(state, outcome, 0) });

  test('is reported again, after a backoff, even if the resource has converged', () => {
    const first = reported(after(converged()), 'failed');
    expect(delayOf(first)).toBeLessThanOrEqual(SECOND);
    expect(delayOf(reported(after(converged(), first), 'failed'))).toBeGreaterThan(SECOND);
    expect(reported(after(converged(), first), 'reported')).toMatchObject({
      nextPassAt: undefined,
      unreported: undefined,
    });
  });

  test.each([
    ['after a refusal, no sooner than a blocked resource is checked', converged(), 'refused', 10 * MINUTE],
    ['with a pass that is due sooner anyway', converged({ pollAfter: MINUTE }), 'refused', MINUTE],
    ['no sooner than an outside system asked for', resultOfError(new RetryLaterError('m', HOUR)), 'failed', HOUR],
  ])('is reported again %s', (_, result, outcome, delay) => {
    expect(delayOf(reported(after(result), outcome))).toBe(delay);
  });
});

describe('a stale pass', () => {
  const stale = resultOfError(new StaleError('conflict'));

  test('is no failure, and runs again at once', () => {
    expect(decide(stale, { restarts: 2, forced: true })).toMatchObject({
      again: true,
      state: { failures: 0, forced: true },
    });
  });

  test('backs off if that keeps happening', () => {
    const { again, state } = decide(stale, { restarts: 3 });
    expect([again, state.phase, delayOf(state) > 0]).toEqual([undefined, 'Waiting', true]);
  });

  test('fails in the end, unless edits explain it', () => {
    expect(decide(stale, { restarts: 8 })).toMatchObject({
      outcome: 'failed',
      state: { phase: 'Retrying', restarts: 9, message: 'conflict' },
    });
    expect(decide(stale, { restarts: 8, changed: true }).outcome).toBe('waiting');
  });
});
