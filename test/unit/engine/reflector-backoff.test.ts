import { jest } from '@jest/globals';
import { ApiError } from '../../../activities/kubernetes/api-error.ts';
import { Check } from '../../../workers/telemetry/health.ts';
import { createLogger } from '../../../workers/telemetry/log.ts';
import { Palette } from '../../fixtures/widgets/controller.ts';

const pause = jest.fn();
jest.unstable_mockModule('../../../lib/async.ts', () => ({ pause }));
const { Reflector } = await import('../../../workers/dispatcher/reflector.ts');

test('a reflector backs off from throttling and from other errors separately', async () => {
  jest.spyOn(Math, 'random').mockReturnValue(0);
  const [down, throttled] = [new Error('connection refused'), new ApiError(429, {})];
  const errors = [down, down, down, throttled, throttled, down, throttled];
  const stop = new AbortController();
  const api = {
    pages() {
      const error = errors.shift();
      if (!error) stop.abort();
      throw error ?? down;
    },
  };
  const log = createLogger('silent');
  const context = { api, log, check: new Check('watch', log), signal: stop.signal };
  await new Reflector({ kind: Palette, store: new Map() }, context).run();
  expect(pause.mock.calls.map(([milliseconds]) => milliseconds)).toEqual([250, 500, 1000, 250, 500, 2000, 250]);
});
