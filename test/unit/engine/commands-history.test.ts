import { defaultPayloadConverter, msToTs } from '@temporalio/common';
import { AwaitedPass } from '../../../cli/client/awaited-pass.ts';
import { RunReader } from '../../../cli/client/passes.ts';

const payload = (value) => defaultPayloadConverter.toPayload(value);
const labelled = (label) => ({ userMetadata: { summary: payload(label) } });
const memoOf = (passes, fields) => {
  const lastPass = { startedAt: `pass ${passes}`, causes: ['poll'], outcome: 'converged', duration: 1, ...fields };
  return { fields: { steward: payload({ passes, failures: 0, lastPass }) } };
};

const start = (memo, continuedExecutionRunId) => ({
  workflowExecutionStartedEventAttributes: { memo, continuedExecutionRunId },
});
const upsert = (passes, fields) => ({
  workflowPropertiesModifiedEventAttributes: { upsertedMemo: memoOf(passes, fields) },
});
const local = (type, label, { attempt = 1, failure } = {}) => ({
  ...labelled(label),
  markerRecordedEventAttributes: {
    markerName: 'core_local_activity',
    details: { data: { payloads: [payload({ activity_type: `${type} • ${label}`, attempt })] } },
    failure,
  },
});
const open = local('cluster.open', 'get');
const timer = (label) => ({ ...labelled(label), timerStartedEventAttributes: {} });
const activity = (label) => ({ ...labelled(label), activityTaskScheduledEventAttributes: {} });
const signal = (reason) => ({
  workflowExecutionSignaledEventAttributes: { signalName: 'reconcile', input: { payloads: [payload(reason)] } },
});

/** Event N has the ID N, and comes N seconds in. */
const numbered = (events) => events.map((event, at) => ({ ...event, eventId: at, eventTime: msToTs(at * 1000 + 1) }));
const read = (...events) => new RunReader('run', numbered(events));
const labelsOf = ({ passes }) => passes.map(({ steps }) => steps.map(({ label }) => label));

describe('a history', () => {
  test('has no pass for a memo that repeats the last one, even from the run before', () => {
    const run = read(start(memoOf(4), 'earlier'), open, upsert(4), upsert(5), upsert(5));
    expect(run.passes.map(({ startedAt }) => startedAt)).toEqual(['pass 5']);
    expect(run.previousRunId).toBe('earlier');
  });

  test('has a sleep as a step, but not the timer between passes, whatever their labels', () => {
    const fired = { timerFiredEventAttributes: { startedEventId: 2 } };
    const run = read(start(), open, timer('retry 3'), fired, upsert(1), timer('mixing'), open, upsert(2));
    expect(labelsOf(run)).toEqual([['get', 'retry 3'], ['get']]);
    expect(run.passes[0].steps[1]).toMatchObject({ type: 'sleep', result: 'done', duration: 1000 });
  });

  test('does not count the reads of a suspended object as steps of a pass', () => {
    expect(read(start(), open, open).inFlight).toBeUndefined();
    expect(labelsOf(read(start(), open, open, open, upsert(1)))).toEqual([['get']]);
  });

  test('has the attempts and the error of each step', () => {
    const { passes } = read(
      start(),
      open,
      activity('order'),
      { activityTaskStartedEventAttributes: { scheduledEventId: 2, attempt: 3 } },
      { activityTaskTimedOutEventAttributes: { scheduledEventId: 2, failure: { message: 'too slow' } } },
      local('cluster.event', 'record', { attempt: 2, failure: { message: 'forbidden' } }),
      upsert(1),
    );
    expect(passes[0].steps.slice(1)).toMatchObject([
      { label: 'order', result: 'failed', attempts: 3, error: 'too slow', duration: 2000 },
      { label: 'record', result: 'failed', attempts: 2, error: 'forbidden' },
    ]);
  });

  test('has a pass in flight until its step ends or is cancelled', () => {
    const events = [start(), open, timer('mixing')];
    expect(read(...events).inFlight).toMatchObject([{ result: 'done' }, { label: 'mixing', result: 'running' }]);
    const cancelled = read(...events, { timerCanceledEventAttributes: { startedEventId: 2 } }, upsert(1));
    expect([cancelled.inFlight, cancelled.passes[0].steps[1].result]).toEqual([undefined, 'cancelled']);
  });
});

describe('the pass that answers a signal', () => {
  const mine = { causes: ['poll', 'forced: mine'] };
  const stale = (reason) => ({ outcome: 'waiting', reason });

  test.each([
    ['has its reason among the causes', [upsert(1), upsert(2), signal('mine'), upsert(3, mine)], 'pass 3'],
    ['is not the one that was in flight', [signal('mine'), upsert(1), upsert(2, mine)], 'pass 2'],
    [
      'is not the answer to another signal',
      [signal('theirs'), upsert(1), upsert(2), signal('mine'), upsert(3)],
      undefined,
    ],
    ['is found though its cause was crowded out', [signal('mine'), upsert(1), upsert(2)], 'pass 2'],
    [
      'follows those that were cut short',
      [signal('mine'), upsert(1, { ...mine, ...stale('StaleRead') }), upsert(2, stale('Interrupted')), upsert(3)],
      'pass 3',
    ],
    [
      'is the first after a failed run',
      [signal('mine'), { workflowExecutionFailedEventAttributes: {} }, upsert(1)],
      'pass 1',
    ],
  ])('%s', (_, events, expected) => {
    const [reader, awaited] = [new RunReader('run'), new AwaitedPass('mine')];
    const answered = events.some((event) => awaited.isAnswer(event, reader.read(event)));
    expect(answered ? reader.passes.at(-1).startedAt : undefined).toBe(expected);
  });
});
