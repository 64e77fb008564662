import { steward } from '../../../controllers/index.ts';
import { configure } from '../../../workers/config/configure.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { STARTED_AT } from '../../../workers/runtime/identity.ts';
import { shouldPublish } from '../../../workers/temporal/deployment.ts';

const recordOf = (options, env = {}) => configure(steward, options, readEnvironment(env)).deployment;

test('a dispatcher alone describes the whole deployment, and publishes no credentials', () => {
  const env = { KEPTN_NAMESPACE: 'keptn', UAA_CLIENT_SECRET: 'hunter2', TEMPORAL_API_KEY: 'hunter2' };
  const controllers = ['keptn-workload', 'kpack-image'];
  const record = recordOf({ controllers, roles: ['dispatcher'] }, env);
  expect(record).toEqual(recordOf({ controllers }, env));
  expect([record.roles, record.variables]).toEqual([
    ['dispatcher', 'controller', 'cloud-foundry'],
    { KEPTN_NAMESPACE: 'keptn' },
  ]);
  expect(JSON.stringify(record)).not.toContain('hunter2');
});

test.each([
  ['leaves an equal record', { startedAt: -1, age: 1e9, observeOnly: undefined }, false],
  ["replaces an older dispatcher's record", { startedAt: -1, age: 0, observeOnly: true }, true],
  [
    "leaves a newer dispatcher's record during a rolling update",
    { startedAt: 1, age: 60_000, observeOnly: true },
    false,
  ],
  [
    'replaces it later, since the newer one may have been rolled back',
    { startedAt: 1, age: 180_000, observeOnly: true },
    true,
  ],
])('a dispatcher %s', (_, { startedAt, age, observeOnly }, expected) => {
  const options = { controllers: ['keptn-workload'] };
  const deployment = JSON.parse(JSON.stringify(recordOf({ ...options, observeOnly })));
  expect(shouldPublish(recordOf(options), { deployment, dispatcherStartedAt: STARTED_AT + startedAt, age })).toBe(
    expected,
  );
});
