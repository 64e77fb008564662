/** Ranges and resolutions, against the answers of OLM's operator-controller. */
import { globSync, readFileSync } from 'node:fs';
import { loadAll } from 'js-yaml';
import { NAME_LABEL } from '../../../../controllers/catalogd/kinds.ts';
import { entriesOf, packageOf } from '../../../../controllers/operator-controller/node/catalog/entries.ts';
import { parseRange } from '../../../../controllers/operator-controller/node/catalog/range.ts';
import { resolve } from '../../../../controllers/operator-controller/node/catalog/resolve.ts';
import { parseSkipRange } from '../../../../controllers/operator-controller/node/catalog/skip-range.ts';
import { parseVersion } from '../../../../controllers/operator-controller/node/catalog/version.ts';
import { upstreamPath } from '../../upstream.ts';

const { versions, ranges, skipRanges, resolutions } = JSON.parse(
  readFileSync(upstreamPath('olm/vectors.json'), 'utf8'),
);

const matching = (holds) => holds && versions.filter((version) => holds(parseVersion(version)));

test.each(ranges)('the range $range', ({ range, matches, malformed }) => {
  expect(matching(parseRange(range)?.holds)).toEqual(malformed ? undefined : matches);
});

test.each(skipRanges)('the skipRange $range', ({ range, matches, malformed }) => {
  expect(matching(parseSkipRange(range))).toEqual(malformed ? undefined : matches);
});

function documentsIn(dir) {
  return globSync('**/*.{yaml,yml,json}', { cwd: upstreamPath(dir) })
    .sort()
    .flatMap((file) => {
      const text = readFileSync(upstreamPath(dir, file), 'utf8');
      // A JSON file is a stream of objects, each of which starts a line.
      return file.endsWith('.json') ? text.split(/^(?=\{)/m).map((one) => JSON.parse(one)) : loadAll(text);
    });
}

const loaded = new Map();

async function read({ served: { base } }, name) {
  if (!loaded.has(base)) loaded.set(base, Map.groupBy(documentsIn(base), packageOf));
  return (loaded.get(base).get(name) ?? []).flatMap(entriesOf);
}

const catalogOf = ({ name, dir, priority = 0, labels, unavailable, notServing }) => ({
  name,
  priority,
  labels: { ...labels, [NAME_LABEL]: name },
  available: !unavailable,
  served: notServing || unavailable ? undefined : { base: dir, image: '' },
});

const REASONS = {
  none: ['NoCatalog', 'PackageNotFound', 'ChannelNotFound', 'VersionNotFound', 'NoUpgradeEdge'],
  ambiguous: ['AmbiguousCatalogs'],
  dependency: ['UnsupportedBundle'],
  notServing: ['CatalogUnavailable'],
};

/** The messages of the conditions that are True once the chosen bundle is installed. */
function conditionsOf({ bundle, deprecations }) {
  const parts = {
    PackageDeprecated: deprecations.package,
    ChannelDeprecated: deprecations.channels,
    BundleDeprecated: deprecations.bundles[bundle.name] ?? [],
  };
  const all = Object.entries({ ...parts, Deprecated: Object.values(parts).flat() });
  return Object.fromEntries(
    all.filter(([, lines]) => lines.length > 0).map(([type, lines]) => [type, lines.join('\n')]),
  );
}

const cases = resolutions.map((one, at) => ({ ...one, at }));
const resolved = ({ spec, installed, catalogs }) => resolve({ filter: spec, installed }, catalogs.map(catalogOf), read);

test.each(cases.filter(({ error }) => !error))('resolution $at chooses $bundle', async (one) => {
  const result = await resolved(one);
  expect(result).toMatchObject({ bundle: { name: one.bundle, version: one.version } });
  expect(one.deprecated && conditionsOf(result)).toEqual(one.deprecated);
});

test.each(cases.filter(({ error }) => error))('resolution $at of $spec.packageName fails: $error', async (one) => {
  expect(await resolved(one)).toMatchObject({
    failure: { reason: expect.stringMatching(REASONS[one.error].join('|')) },
  });
});
