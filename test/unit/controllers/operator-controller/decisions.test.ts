import { isInstalled, permitName } from '../../../../controllers/operator-controller/bundle.ts';
import { choose } from '../../../../controllers/operator-controller/choice.ts';
import { bundleToDeploy } from '../../../../controllers/operator-controller/deploy.ts';
import { troubleOf } from '../../../../controllers/operator-controller/node/release/availability.ts';
import { aboutBundle, statusFor } from '../../../../controllers/operator-controller/status.ts';

const v1 = { name: 'op.v1', version: '1.0.0', image: 'a.example/op@sha256:1' };
const v2 = { name: 'op.v2', version: '2.0.0', image: 'a.example/op@sha256:2' };
const byTag = (bundle) => ({ ...bundle, image: 'a.example/op:latest' });
const extension = (catalog = {}, status) => ({
  metadata: { name: 'op', generation: 1 },
  spec: { namespace: 'op', source: { catalog: { packageName: 'op', ...catalog } } },
  status,
});

test.each([
  ['itself', v1, v1, true],
  ['its digest in another registry', { ...v1, image: 'b.example/op@sha256:1' }, v1, true],
  ['any digest, if only a tag was recorded', v1, byTag(v1), true],
  ['another digest', { ...v1, image: v2.image }, v1, false],
  ['another name', { ...v1, name: v2.name }, v1, false],
  ['another watched namespace', { ...v1, watchNamespace: 'shop' }, v1, false],
  ['anything, if nothing is installed', v1, undefined, false],
])('what counts as installed: %s', (_, wanted, installed, expected) => {
  expect(isInstalled(wanted, installed)).toBe(expected);
});

test('a permit names the bundle, its digest and what it watches, but not its registry', () => {
  expect([v1, byTag(v1), { ...v1, watchNamespace: 'shop' }].map(permitName)).toEqual([
    'op.v1@sha256:1',
    'op.v1',
    'op.v1@sha256:1 watching shop',
  ]);
});

describe('the choice', () => {
  const gone = { failure: { message: 'connection refused', malformed: false } };
  const found = (bundle) => ({ bundle, why: 'It is the best.' });
  const failed = (reason) => ({ failure: { reason, message: 'no' } });

  test.each([
    ['a tag is pinned', {}, undefined, found(byTag(v1)), v1, v1],
    ['a moved tag is another bundle', {}, v1, found(byTag(v1)), v2, { ...v1, image: v2.image }],
    ['the installed bundle needs no registry', {}, v1, found(byTag(v1)), gone, v1],
    ['another bundle does', {}, v1, found(byTag(v2)), gone, 'PullFailed'],
    ['a malformed reference', {}, v1, found(v2), { failure: { ...gone.failure, malformed: true } }, 'InvalidImage'],
    ['no catalog, and no version', {}, v1, failed('NoCatalog'), gone, v1],
    ['no catalog, and the installed version', { version: '1.0.0' }, v1, failed('NoCatalog'), gone, v1],
    ['no catalog, and a range', { version: '1.x' }, v1, failed('NoCatalog'), gone, 'NoCatalog'],
    ['no catalog, and nothing installed', {}, undefined, failed('NoCatalog'), gone, 'NoCatalog'],
    ['a catalog without the package', {}, v1, failed('PackageNotFound'), gone, 'PackageNotFound'],
  ])('%s', async (_, filter, installed, resolution, pin, expected) => {
    const resolver = { resolve: async () => resolution, pin: async () => pin };
    const { bundle, problem } = await choose(extension(filter), installed, { resolver });
    expect(bundle ?? problem.reason).toEqual(expected);
  });
});

test.each([
  ['a first install', v1, {}, v1],
  ['an upgrade', v2, { installed: v1, content: { released: true } }, v2],
  ['nothing new', v1, { installed: v1, content: { released: true } }, undefined],
  ['Helm still runs', v2, { installed: v1, release: { state: 'pending' } }, undefined],
  ['a take-over has failed', v2, { installed: v1, oldRelease: 'current', content: { released: false } }, undefined],
  ['a take-over cannot work', v2, { installed: v1, oldRelease: 'current', problem: {} }, v2],
  ['OLM never got it installed', v2, { oldRelease: 'current' }, v2],
  ['a rollback has failed', v2, { installed: v1, release: { state: 'failed' } }, v2],
])('the bundle to deploy: %s', (_, bundle, inspection, expected) => {
  expect(bundleToDeploy({ bundle }, { inspection })).toBe(expected);
});

describe('a Deployment', () => {
  const rolledOut = { observedGeneration: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 2 };
  const late = [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' }];
  const deployment = (status, replicas = 2) => ({
    metadata: { generation: 2 },
    spec: { replicas },
    status: { ...rolledOut, ...status },
  });
  const none = { replicas: 0, updatedReplicas: 0, availableReplicas: 0 };

  test.each([
    ['that has rolled out', deployment(), undefined],
    ['that is missing', undefined, 'unavailable'],
    ["with the last generation's status", deployment({ observedGeneration: 1 }), 'unavailable'],
    ["with the last generation's deadline", deployment({ observedGeneration: 1, conditions: late }), 'unavailable'],
    ['whose old pods still serve', deployment({ replicas: 3, updatedReplicas: 1 }), 'unavailable'],
    ['whose last old pod stands in for a new one', deployment({ replicas: 3 }), 'unavailable'],
    ['with a crashed pod', deployment({ availableReplicas: 1 }), 'unavailable'],
    ['past its deadline', deployment({ availableReplicas: 0, conditions: late }), 'stalled'],
    ['that somebody scaled to zero', deployment(none, 0), 'unavailable'],
  ])('%s', (_, live, state) => {
    expect(troubleOf(live, {})?.state).toBe(state);
  });

  test('that the bundle leaves at zero is no trouble', () => {
    expect(troubleOf(deployment(none, 0), { spec: { replicas: 0 } })).toBeUndefined();
  });
});

describe('the status', () => {
  const conditionOf = (type, report, status) =>
    statusFor(extension({}, status), report, 0).conditions.find((condition) => condition.type === type);

  test('keeps the cause of a failed upgrade while that upgrade, and no other, is tried again', () => {
    const problem = aboutBundle(v2, { reason: 'UpgradeFailed', message: 'denied', remedy: 'retry' }, true);
    const failed = statusFor(extension(), { installed: v1, problem }, 0);
    const retrying = { reason: 'Retrying', message: 'bundle op.v2 could not be applied: denied' };
    expect(conditionOf('Progressing', { installed: v1, next: v2 }, failed)).toMatchObject(retrying);
    const v3 = { ...v2, name: 'op.v3' };
    expect(conditionOf('Progressing', { installed: v1, next: v3 }, failed)).toMatchObject({ reason: 'RollingOut' });
  });

  test('drops a cause that was found before any write, once the upgrade gets past it', () => {
    const problem = aboutBundle(v2, { reason: 'UpgradeFailed', message: 'it exists', remedy: 'retry' }, false);
    const refused = statusFor(extension(), { installed: v1, problem }, 0);
    expect(conditionOf('Progressing', { installed: v1, next: v2 }, refused)).toMatchObject({ reason: 'RollingOut' });
  });

  test('repeats a recorded rejection word for word', () => {
    const first = aboutBundle(v2, { message: 'it is invalid', rejected: 'digest' }, true);
    expect(aboutBundle(v2, first, false)).toEqual(first);
  });

  test('calls a bundle deprecated only once it is installed', () => {
    const deprecations = { package: [], channels: [], bundles: { 'op.v2': ['old'] } };
    const reasons = [undefined, v1, v2, { ...v1, name: 'constructor' }].map((installed) =>
      ['BundleDeprecated', 'Deprecated'].map((type) => conditionOf(type, { installed, deprecations }).reason).join(),
    );
    expect(reasons).toEqual([
      'Absent,NotDeprecated',
      'NotDeprecated,NotDeprecated',
      'Deprecated,Deprecated',
      'NotDeprecated,NotDeprecated',
    ]);
  });

  test('has messages that fit the CRD, whatever their characters', () => {
    const deprecations = { package: ['€'.repeat(40_000)], channels: [], bundles: {} };
    expect(Buffer.byteLength(conditionOf('Deprecated', { deprecations }).message)).toBeLessThanOrEqual(32_768);
  });
});
