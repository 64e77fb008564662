/** Our ClusterExtension CRD beside upstream's two, each in an API group of its own, on one API server. */
import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import pMap from 'p-map';
import { admissibleCrdOf } from '../../../../activities/crd-admission/admit.ts';
import { hasStatus } from '../../../../activities/kubernetes/api-error.ts';
import { parseObject } from '../../../../activities/kubernetes/parse.ts';
import { ClusterExtension } from '../../../../controllers/operator-controller/kinds.ts';
import { useWorld } from '../../../support/world.ts';
import { upstream, upstreamPath } from '../../upstream.ts';

const OURS = ClusterExtension.group;
const [STANDARD, EXPERIMENTAL] = ['standard.example.test', 'experimental.example.test'];

function theirCrd(group) {
  const [crd] = upstream(`olm/crds/${group.split('.')[0]}/olm.operatorframework.io_clusterextensions.yaml`);
  return { ...crd, metadata: { name: `clusterextensions.${group}` }, spec: { ...crd.spec, group } };
}
const ourCrd = admissibleCrdOf(ClusterExtension, { conditions: true });
const world = useWorld({ crds: [ourCrd, theirCrd(STANDARD), theirCrd(EXPERIMENTAL)] });

const REFUSED = 'refused';
const specWith = (more, catalog) => ({
  namespace: 'operators',
  source: { sourceType: 'Catalog', catalog: { packageName: 'demo', ...catalog } },
  ...more,
});

function send(group, method, route, body, query) {
  const path = `/apis/${group}/v1/clusterextensions${route}`;
  const object = { apiVersion: `${group}/v1`, kind: 'ClusterExtension', ...body };
  return world.api.connection.json({ method, path, query, body: object }).catch((error) => {
    if (hasStatus(error, 422)) return REFUSED;
    throw error;
  });
}

const create = (group, spec) => send(group, 'POST', '', { metadata: { generateName: 'e-' }, spec });
const stored = (object, field) => (object === REFUSED ? object : object[field]);

/** Returns what our CRD stores, or that it refuses, after checking that upstream's does the same. */
async function agreedVerdict(write, theirs = STANDARD) {
  const [our, their] = await Promise.all([write(OURS), write(theirs)]);
  expect(our).toEqual(their);
  return our;
}

async function verdictOn(spec, theirs) {
  const write = async (group) => {
    const object = await create(group, spec);
    const flaw = object !== REFUSED && spec ? parseObject(ClusterExtension, object).flaw : undefined;
    expect(flaw).toBeUndefined();
    return stored(object, 'spec');
  };
  return agreedVerdict(write, theirs);
}

test("the names and columns are upstream's, with Available added", () => {
  const [ours, theirs] = [ourCrd.spec, theirCrd(STANDARD).spec];
  expect({ ...ours.names, listKind: 'ClusterExtensionList' }).toEqual(theirs.names);
  expect(ours.scope).toBe(theirs.scope);
  const columns = ours.versions[0].additionalPrinterColumns;
  expect(columns.at(-2).name).toBe('Available');
  expect(columns.toSpliced(-2, 1)).toEqual(theirs.versions[0].additionalPrinterColumns);
});

const preflight = (crdUpgradeSafety) => ({ install: { preflight: { crdUpgradeSafety } } });
const selector = { matchLabels: { a: 'b' }, matchExpressions: [{ key: 'c', operator: 'Anything' }] };

test.each([
  ['no spec', undefined],
  ['the least', specWith()],
  ['the longest names', specWith({ namespace: 'n'.repeat(63) }, { packageName: 'p'.repeat(253) })],
  ['a package with dots', specWith({}, { packageName: 'a.b-c' })],
  ['no channels', specWith({}, { channels: [] })],
  ['256 channels', specWith({}, { channels: Array(256).fill('stable-v1.2') })],
  ['a selector', specWith({}, { selector })],
  ['an empty selector', specWith({}, { selector: {} })],
  ['SelfCertified', specWith({}, { upgradeConstraintPolicy: 'SelfCertified' })],
  ['no enforcement', specWith(preflight({ enforcement: 'None' }))],
  ['an account', specWith({ serviceAccount: { name: 'a.b' } })],
  ['an unknown field', specWith({ unknown: 1 })],
])('both store the same for %s', async (_, spec) => {
  expect(await verdictOn(spec)).not.toBe(REFUSED);
});

test.each([
  ['no namespace', specWith({ namespace: undefined })],
  ...['', 'a.b', 'Upper', '-a', 'n'.repeat(64)].map((name) => [
    `the namespace "${name}"`,
    specWith({ namespace: name }),
  ]),
  ['no source', specWith({ source: undefined })],
  ['no catalog', specWith({ source: { sourceType: 'Catalog' } })],
  ['no source type', specWith({ source: { catalog: { packageName: 'demo' } } })],
  ['another source type', specWith({ source: { sourceType: 'Image', catalog: { packageName: 'demo' } } })],
  ['no package', specWith({}, { packageName: undefined })],
  ...['', 'a_b', 'A', 'a..b', 'a-', 'a\n', 'p'.repeat(254)].flatMap((name) => [
    [`the package ${JSON.stringify(name.slice(0, 9))}`, specWith({}, { packageName: name })],
    [`the channel ${JSON.stringify(name.slice(0, 9))}`, specWith({}, { channels: [name] })],
    [`the account ${JSON.stringify(name.slice(0, 9))}`, specWith({ serviceAccount: { name } })],
  ]),
  ['257 channels', specWith({}, { channels: Array(257).fill('a') })],
  ['an empty range', specWith({}, { version: '' })],
  ['a range of 65 characters', specWith({}, { version: '1'.repeat(65) })],
  ['a requirement without an operator', specWith({}, { selector: { matchExpressions: [{ key: 'a' }] } })],
  ['an unknown policy', specWith({}, { upgradeConstraintPolicy: 'Ignore' })],
  ['an empty install', specWith({ install: {} })],
  ['an empty preflight', specWith(preflight(undefined))],
  ['an empty safety check', specWith(preflight({}))],
  ['an unknown enforcement', specWith(preflight({ enforcement: 'Warn' }))],
  ['an empty account', specWith({ serviceAccount: {} })],
])('both refuse %s', async (_, spec) => {
  expect(await verdictOn(spec)).toBe(REFUSED);
});

test.each([
  [{ configType: 'Inline', inline: { watchNamespace: 'a' } }, true],
  [{ configType: 'Inline', inline: { watchNamespace: 7, other: { a: [1] } } }, true],
  [{ configType: 'Inline', inline: {} }, false],
  [{ configType: 'Inline' }, false],
  [{ inline: { watchNamespace: 'a' } }, false],
  [{ configType: 'Secret', inline: { watchNamespace: 'a' } }, false],
])('the config %j is treated as by the experimental CRD', async (config, accepted) => {
  expect((await verdictOn(specWith({ config }), EXPERIMENTAL)).config).toEqual(accepted ? config : undefined);
});

test("an object with the experimental CRD's own fields can be read", async () => {
  const object = await create(EXPERIMENTAL, specWith({ progressDeadlineMinutes: 10 }));
  const status = {
    activeRevisions: [{ name: 'a' }],
    install: { bundle: { name: 'a', version: '1.0.0', release: '2' } },
  };
  const written = await send(EXPERIMENTAL, 'PUT', `/${object.metadata.name}/status`, { ...object, status });
  expect(written).toMatchObject({ spec: { progressDeadlineMinutes: 10 }, status });
  expect(parseObject(ClusterExtension, written).object.status.install.bundle).toEqual({ name: 'a', version: '1.0.0' });
});

test.each([
  ['the namespace', { namespace: 'other' }, {}, false],
  ['the package', {}, { packageName: 'other' }, false],
  ['the account', { serviceAccount: { name: 'other' } }, {}, false],
  ['whether there is an account', { serviceAccount: undefined }, {}, true],
  ['the version, channels and selector', {}, { version: '2', channels: ['a'], selector }, true],
])('both agree on a change of %s', async (_, more, catalog, accepted) => {
  const account = { serviceAccount: { name: 'installer' } };
  const verdict = await agreedVerdict(async (group) => {
    const { metadata } = await create(group, specWith(account));
    const spec = specWith({ ...account, ...more }, catalog);
    return stored(await send(group, 'PUT', `/${metadata.name}`, { metadata, spec }), 'spec');
  });
  expect(verdict !== REFUSED).toBe(accepted);
});

const condition = {
  type: 'Installed',
  status: 'True',
  reason: 'A',
  message: '',
  lastTransitionTime: '2026-01-01T00:00:00Z',
};

test.each([
  [{ install: { bundle: { name: 'demo.v1.0.0', version: '1.0.0-rc.1+2' } }, conditions: [condition] }, true],
  [{ install: { bundle: { name: 'demo.v1.0.0+2', version: '1.0.0' } } }, false],
  [{ install: { bundle: { name: 'demo', version: 'v1' } } }, false],
  [{ install: {} }, false],
  [{ conditions: [condition, condition] }, false],
])('both agree on the status %j', async (status, accepted) => {
  const verdict = await agreedVerdict(async (group) => {
    const object = await create(group, specWith());
    const written = stored(
      await send(group, 'PUT', `/${object.metadata.name}/status`, { ...object, status }),
      'status',
    );
    // Ours also has the observedGeneration that GitOps tools read.
    return written === REFUSED ? written : { ...written, observedGeneration: undefined };
  });
  expect(verdict).toEqual(accepted ? status : REFUSED);
});

async function refusedAmong(group, ranges) {
  const isRefused = async (version) => {
    const body = { metadata: { name: 'range' }, spec: specWith({}, { version }) };
    return (await send(group, 'POST', '', body, { dryRun: 'All' })) === REFUSED;
  };
  const verdicts = await pMap(ranges, isRefused, { concurrency: 8 });
  return ranges.filter((_, at) => verdicts[at]);
}

test("of upstream's ranges, exactly those are refused that its CRD refuses", async () => {
  const { ranges } = JSON.parse(readFileSync(upstreamPath('olm/vectors.json'), 'utf8'));
  const textsOf = (some) => some.map(({ range }) => range);
  const refused = await agreedVerdict((group) => refusedAmong(group, textsOf(ranges)));
  expect(refused).toEqual(textsOf(ranges.filter(({ refusedByCrd }) => refusedByCrd)));
});

test('both refuse the same random ranges', async () => {
  const mostly = (good, bad) => fc.constantFrom(...good, ...good, ...good, ...bad);
  const part = mostly(['0', '1', '12', 'x', 'X', '*'], ['01', '|']);
  const comparison = fc.tuple(
    mostly(['', '=', '!=', '>', '<', '>=', '=>', '<=', '=<', '~', '~>', '^'], ['==', '!', '<>']),
    mostly(['', '', ' ', 'v'], ['V']),
    fc.array(part, { minLength: 1, maxLength: 3 }).map((parts) => parts.join('.')),
    mostly(['', '', '', '-rc.1', '+b-1', '-0+1'], ['-', '.4']),
  );
  const joint = mostly([' ', ',', ' , ', '||', ' || '], ['', ' - ', '|']);
  const range = fc
    .tuple(
      mostly([''], [' ']),
      comparison,
      fc.array(fc.tuple(joint, comparison), { maxLength: 2 }),
      mostly([''], [' ', ',']),
    )
    .map((pieces) => pieces.flat(3).join(''));
  const ranges = await fc.sample(range, { seed: 1, numRuns: 400 });
  const refused = await agreedVerdict((group) => refusedAmong(group, ranges));
  expect(Math.min(refused.length, ranges.length - refused.length)).toBeGreaterThan(50);
});
