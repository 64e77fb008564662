import { entriesOf } from '../../../../controllers/operator-controller/node/catalog/entries.ts';
import { ReadError } from '../../../../controllers/operator-controller/node/catalog/read-error.ts';
import { resolve } from '../../../../controllers/operator-controller/node/catalog/resolve.ts';
import { bundle, channel, deprecations } from './support/catalogs.ts';

const bundles = (...versions) => versions.map((version) => bundle('db', version));

const DB = [
  ...bundles('1.0.0', '1.1.0', '1.2.0', '2.0.0', '2.1.0', '3.0.0-rc.1'),
  channel(
    'db',
    'stable',
    '1.0.0',
    ['1.1.0', { replaces: '1.0.0', skipRange: 'not a range' }],
    ['1.2.0', { replaces: '1.1.0', skips: ['1.0.0'] }],
  ),
  channel('db', 'fast', ['2.0.0', { skipRange: '>=1.2.0 <2.0.0' }], ['2.1.0', { replaces: '2.0.0' }]),
];

/** Each catalog is its documents, or those with more fields. */
function resolveIn(catalogs, { installed, ...filter } = {}) {
  const all = Object.entries(catalogs).map(([name, value]) => ({
    name,
    labels: {},
    priority: 0,
    available: true,
    served: { base: '', image: '' },
    ...(Array.isArray(value) ? { documents: value } : value),
  }));
  const input = {
    filter: { packageName: 'db', ...filter },
    installed: installed && { name: `db.v${installed}`, version: installed },
  };
  return resolve(input, all, async ({ documents, error }) =>
    error ? Promise.reject(error) : documents.flatMap(entriesOf),
  );
}

test.each([
  [{}, '3.0.0-rc.1'],
  [{ version: '*' }, '2.1.0'],
  [{ channels: ['stable', 'absent'] }, '1.2.0'],
  [{ installed: '1.0.0' }, '1.2.0'],
  [{ installed: '1.0.0', version: '<1.2' }, '1.1.0'],
  [{ installed: '1.2.0' }, '2.0.0'],
  [{ installed: '1.5.0' }, '2.0.0'],
  [{ installed: '1.2.0', channels: ['stable'] }, '1.2.0'],
  [{ installed: '2.1.0', version: '1.0.0', upgradeConstraintPolicy: 'SelfCertified' }, '1.0.0'],
])('%j resolves to %s', async (filter, version) => {
  expect((await resolveIn({ main: DB }, filter)).bundle).toEqual({
    name: `db.v${version}`,
    version,
    image: `registry.example/db:${version}`,
  });
});

test.each([
  [{ installed: '1.0.0', version: '<2.1' }, 'db.v2.0.0'],
  [{ installed: '1.2.0', version: '<2.1' }, undefined],
  [{ installed: '1.0.0', upgradeConstraintPolicy: 'SelfCertified' }, undefined],
  [{}, undefined],
])('the hops after the next one lead from %j to %s', async (filter, name) => {
  expect((await resolveIn({ main: DB }, filter)).destination?.name).toBe(name);
});

test('a rebuild of the installed version needs an edge too', async () => {
  const main = bundles('1.0.0+2', '1.0.0+10', '1.0.0');
  expect((await resolveIn({ main })).bundle.version).toBe('1.0.0+10');
  expect((await resolveIn({ main }, { installed: '1.0.0+2' })).bundle.version).toBe('1.0.0+2');
});

test('a deprecated bundle is passed over, and the result has only the deprecations that concern the extension', async () => {
  const messages = {
    package: 'Use db2.',
    'channel stable': 'Slow.',
    'channel fast': 'Fast.',
    'bundle db.v1.0.0': 'Old.',
    'bundle db.v1.2.0': 'Broken.',
  };
  const main = [...DB, deprecations('db', messages)];
  const result = await resolveIn({ main }, { channels: ['stable'], installed: '1.0.0' });
  expect(result.deprecations).toEqual({
    package: ['Use db2.'],
    channels: ['Slow.'],
    bundles: { 'db.v1.0.0': ['Old.'] },
  });
  expect(result.why).toBe(
    'db.v1.1.0 is the highest successor of db.v1.0.0 in the channel stable that is not deprecated, and comes from the catalog main.',
  );
  expect((await resolveIn({ main })).deprecations.channels).toEqual(['Slow.', 'Fast.']);
});

describe('between catalogs', () => {
  const old = { documents: bundles('0.1.0'), priority: 5, labels: { tier: 'gold' } };

  test('priority wins, whatever the versions', async () => {
    expect(await resolveIn({ main: DB, old })).toMatchObject({
      catalog: 'old',
      why: expect.stringContaining('wins by its priority of 5'),
    });
  });

  test('a deprecated candidate loses, whatever the priority', async () => {
    const documents = [...old.documents, deprecations('db', { 'bundle db.v0.1.0': 'Old.' })];
    expect((await resolveIn({ main: DB, old: { ...old, documents } })).catalog).toBe('main');
  });

  test('one that is unavailable or not selected does not count, even if it does not serve', async () => {
    const silent = { ...old, served: undefined };
    const selector = { matchExpressions: [{ key: 'tier', operator: 'DoesNotExist' }] };
    expect((await resolveIn({ main: DB, old: { ...silent, available: false } })).catalog).toBe('main');
    expect((await resolveIn({ main: DB, old: silent }, { selector })).catalog).toBe('main');
  });
});

test('keys ignore case and null is absent, as in Go', async () => {
  const properties = [{ Type: 'olm.package', Value: { Version: '4.0.0' } }];
  const main = [
    { Schema: 'olm.bundle', Name: 'four', Image: 'registry.example/db:4', Properties: properties },
    { schema: 'olm.channel', name: 'c', entries: [{ name: 'four', skips: null, skiprange: '<4.0.0' }] },
  ];
  expect((await resolveIn({ main }, { installed: '1.0.0' })).bundle.name).toBe('four');
});

const expression = (operator) => ({ selector: { matchExpressions: [{ key: 'a', operator }] } });
const needy = bundle('db', '9.0.0', { type: 'olm.gvk.required', value: {} });
const main = DB;

test.each([
  ['NoCatalog', {}, {}, /There is no ClusterCatalog/],
  ['NoCatalog', { main }, expression('Exists'), /matches .*selector; the cluster has the catalog main/],
  ['InvalidFilter', { main }, expression('Near'), /matchExpressions\[0\].operator: expected one of In,/],
  ['InvalidFilter', { main }, expression('In'), /In takes at least one value/],
  ['InvalidFilter', {}, { version: '1.0.0-01' }, /"1.0.0-01" is not a version range/],
  ['CatalogUnavailable', { main, b: { served: undefined, trouble: 'no tag' } }, {}, /b is not serving \(no tag\)/],
  ['CatalogUnavailable', { main, b: { error: new ReadError('it broke') } }, {}, /b cannot be read: it broke/],
  ['PackageNotFound', { a: { available: false } }, {}, /Unavailable in the catalog a\. Set it to Available/],
  ['PackageNotFound', { a: [], b: [] }, {}, /"db" in the catalogs a, b\. .*steward catalog search/],
  [
    'ChannelNotFound',
    { main },
    { channels: ['beta'], installed: '1.0.0' },
    /channel beta\. It has the channels stable, fast/,
  ],
  ['VersionNotFound', { main }, { version: '0.9' }, /"0.9"\. The nearest versions are 1.0.0, 1.1.0, 1.2.0\./],
  ['VersionNotFound', { main }, { version: '3.x' }, /3.0.0-rc.1\. A prerelease matches only/],
  ['VersionNotFound', { main }, { version: '2.x', channels: ['stable'] }, /or use the channel fast\./],
  [
    'NoUpgradeEdge',
    { main },
    { version: '2.1.0', installed: '1.0.0' },
    /db.v1.0.0 .* to 2.1.0\. Its successors are 1.2.0, 1.1.0\..*SelfCertified/,
  ],
  ['NoUpgradeEdge', { main }, { channels: ['fast'], installed: '1.1.0' }, /successors, 1.2.0, are in other channels/],
  ['NoUpgradeEdge', { main }, { version: '1.0.0', installed: '2.1.0' }, /It has no successors/],
  [
    'AmbiguousCatalogs',
    { a: DB, b: DB, c: { documents: DB, priority: -1 } },
    {},
    /catalogs a, b each .* priority of 0/,
  ],
  ['UnsupportedBundle', { a: [...DB, needy] }, {}, /db.v9.0.0 .* dependency \(olm.gvk.required\)/],
  ['UnsupportedBundle', { a: [{ ...DB[0], image: '' }] }, {}, /db.v1.0.0 .* has no image/],
  ['InvalidCatalog', { a: [...DB, bundle('db', '1.0')] }, {}, /olm.bundle "db.v1.0": "1.0" is not a semantic version/],
  ['InvalidCatalog', { a: [{ ...DB[0], properties: [] }] }, {}, /no olm.package property/],
  [
    'InvalidCatalog',
    { a: [{ ...DB.at(-1), entries: [{ skips: 'x' }] }] },
    {},
    /"fast": entries\[0\].skips: expected array/,
  ],
])('%s names the cause (%#)', async (reason, catalogs, filter, message) => {
  expect(await resolveIn(catalogs, filter)).toEqual({ failure: { reason, message: expect.stringMatching(message) } });
});

test('a message keeps its way out, however large the package is', async () => {
  const versions = Array.from({ length: 500 }, (_, at) => `2.${at}.0-${'a'.repeat(200)}`);
  const edges = versions.map((version) => [version, { replaces: '1.0.0' }]);
  const large = [
    ...bundles(...versions, ...versions.map((one) => one.replace('2', '3'))),
    channel('db', 'c', ...edges),
  ];
  const { failure } = await resolveIn({ large }, { installed: '1.0.0', version: '>=3.0.0-0' });
  expect(failure.message).toMatch(/and 488 more.*SelfCertified to go there without an edge\.$/);
  expect(failure.message.length).toBeLessThanOrEqual(2048);
});
