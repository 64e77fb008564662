import { jest } from '@jest/globals';

const pause = jest.fn();
jest.unstable_mockModule('../../../lib/async.ts', () => ({ pause }));
const { Pacer } = await import('../../../workers/temporal/pacer.ts');

test('a pacer pauses four times as long as the last part took, within limits', async () => {
  jest.useFakeTimers();
  pause.mockImplementation((time) => jest.advanceTimersByTime(time));
  const { signal } = new AbortController();
  const pacer = new Pacer(signal);
  for (const took of [300, 1, 30_000, 100, 0]) {
    await pacer.next();
    jest.advanceTimersByTime(took);
  }
  expect(pause.mock.calls).toEqual([1200, 250, 5000, 400].map((time) => [time, signal]));
});
