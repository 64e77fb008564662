/** Rendering, against what OLM's operator-controller made of published bundles and of bundles that test one rule. */
import { globSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { loadAll } from 'js-yaml';
import { limitsWithDefaults } from '../../../../activities/registry/limits.ts';
import { readBundle } from '../../../../controllers/operator-controller/node/render/bundle.ts';
import {
  permissionJson,
  roleName,
  servingNames,
} from '../../../../controllers/operator-controller/node/render/names.ts';
import { renderBundle } from '../../../../controllers/operator-controller/node/render/render.ts';
import { watchNamespaceOf } from '../../../../controllers/operator-controller/watch-namespace.ts';
import { Cleanup, unpackInMemory } from '../../../support/image-fixtures.ts';
import { upstream, upstreamPath } from '../../upstream.ts';

const cleanup = new Cleanup();
afterEach(() => cleanup.closeAll());

const readJson = (file) => JSON.parse(readFileSync(upstreamPath('olm', file), 'utf8'));
const vectors = readJson('vectors.json');

function filesIn(folder) {
  const names = globSync('{manifests,metadata}/*', { cwd: upstreamPath(folder) });
  return Object.fromEntries(names.map((name) => [name, readFileSync(upstreamPath(folder, name), 'utf8')]));
}

async function render(files, { namespace, config }) {
  const bundle = await readBundle(cleanup.add(await unpackInMemory([files], cleanup.folder())), limitsWithDefaults());
  const watched = watchNamespaceOf({ metadata: {}, spec: { config: { inline: config } } });
  expect(watched).not.toHaveProperty('problem');
  return renderBundle(bundle, { namespace, ...watched });
}

const UNITS = { '': 1, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30 };

/** Drops empty values, which Go writes or omits by its own rules, and reads quantities as numbers. */
function normal(value, at = '') {
  if (Array.isArray(value)) return value.length > 0 ? value.map((item) => normal(item) ?? null) : undefined;
  if (!value) return undefined;
  if (typeof value === 'object') {
    const entries = Object.entries(value).map(([key, inner]) => [key, normal(inner, `${at}.${key}`)]);
    const kept = entries.filter(([, inner]) => inner !== undefined);
    return kept.length > 0 ? Object.fromEntries(kept) : undefined;
  }
  if (!/\.(resources\.(limits|requests)\.[^.]+|sizeLimit|divisor)$/.test(at)) return value;
  const [, number, unit] = /^([\d.]+)(\w*)$/.exec(value);
  return Math.round(number * UNITS[unit] * 1000) || undefined;
}

const keyOf = (kind, { namespace = '', name }) => `${kind} ${namespace}/${name}`;
const byKey = (objects) => Object.fromEntries(objects.map((one) => [keyOf(one.kind, one.metadata), normal(one)]));

function shippedIn(files) {
  const texts = Object.entries(files).flatMap(([name, text]) => (name.startsWith('manifests/') ? [text] : []));
  return texts.flatMap((text) => loadAll(text, { json: true })).flatMap((one) => one?.items ?? one ?? []);
}

/** One published ClusterRole has no `apiVersion`. A v1beta1 CRD is read as v1, and so loses what v1 lacks. */
function asDecoded(object) {
  if (object.kind === 'ClusterRole') return { apiVersion: 'rbac.authorization.k8s.io/v1', ...object };
  if (object.apiVersion !== 'apiextensions.k8s.io/v1beta1') return object;
  const { version, validation, subresources, additionalPrinterColumns, ...spec } = object.spec;
  return { ...object, spec };
}

/** Of an object that upstream lists twice, Steward keeps the shipped one if it is an account, or else the generated. */
function expectedObjects(files, listed) {
  const shipped = shippedIn(files);
  return [...Map.groupBy(listed, (one) => keyOf(one.kind, one)).values()].map((same) => {
    const isWanted = ({ kind, generated }) => (kind === 'ServiceAccount') === !generated;
    const { kind, namespace, name, generated, annotations, conversion } = same.find(isWanted) ?? same[0];
    if (generated) return generated;
    const own = asDecoded(shipped.find((one) => one.kind === kind && one.metadata.name === name));
    const metadata = { ...own.metadata, namespace, ...(conversion && { annotations }) };
    return { ...own, metadata, ...(conversion && { spec: { ...own.spec, conversion } }) };
  });
}

const cases = [
  ...readdirSync(upstreamPath('olm/expected')).flatMap((file) => {
    const { bundle, cases } = readJson(`expected/${file}`);
    const files = filesIn(bundle);
    return cases.map((one, index) => ({ ...one, files, name: `${path.basename(file, '.json')}, case ${index}` }));
  }),
  ...vectors.tinyBundles.map((one) => ({
    ...one,
    files: Object.fromEntries(Object.entries(one.files).map(([name, value]) => [name, JSON.stringify(value)])),
  })),
];

test.each(cases.filter(({ objects }) => objects))("the objects are upstream's: $name", async (one) => {
  const [objects, expected] = [await render(one.files, one), expectedObjects(one.files, one.objects)];
  expect(byKey(objects)).toEqual(byKey(expected));
  expect(objects).toHaveLength(expected.length);
});

/** For each of upstream's wordings, the words that show that Steward refuses for the same cause. */
const CAUSES = [
  [/not support AllNamespaces|"watchNamespace" is missing/, /cannot watch all namespaces/],
  [/"watchNamespace"/, /cannot watch (its own|the) namespace/],
  [/must support at least one/, /none of the install modes/],
  [/subdirectories/, /is a folder/],
  [/no ClusterServiceVersion/, /holds no ClusterServiceVersion/],
  [/package name is empty/, /does not name a package/],
  [/apiServiceDefintions/, /owns the API service/],
  [/unsupported resource/, /may not ship that kind/],
  [/RFC 1123/, /is not a DNS subdomain/],
  [/duplicate/, /more than one/],
  [/forbidden rule/, /may not have a rule/],
  [/preserveUnknownFields/, /preserveUnknownFields/],
];

test.each(cases.filter(({ error }) => error))('it is refused, as upstream refuses it: $name', async (one) => {
  const [, words] = CAUSES.find(([theirs]) => theirs.test(one.error));
  await expect(render(one.files, one)).rejects.toMatchObject({
    message: expect.stringMatching(words),
    ...(one.reason && { reason: one.reason }),
  });
});

/** Upstream made its fixtures with no certificate provider, so they keep the bundle's own volume, `webhook-certs`. */
function withoutCertificates(objects) {
  const isCertificate = (item) =>
    /^(webhook|apiservice)-certs?$/.test(item?.name) || item?.apiVersion === 'cert-manager.io/v1';
  return JSON.parse(JSON.stringify(objects), (key, value) => {
    if (key === 'cert-manager.io/inject-ca-from') return undefined;
    return Array.isArray(value) ? value.filter((item) => !isCertificate(item)) : value;
  });
}

test.each([
  ['argocd-operator.v0.6.0', 'all-namespaces', 'argocd-system', undefined],
  ['argocd-operator.v0.6.0', 'own-namespace', 'argocd-system', 'argocd-system'],
  ['argocd-operator.v0.6.0', 'single-namespace', 'argocd-system', 'argocd-watch'],
  ['webhook-operator.v0.0.5', 'all-webhook-types', 'webhook-system', undefined],
])("the objects are those of upstream's own fixture: %s, %s", async (bundle, name, namespace, watchNamespace) => {
  const folder = `olm/render-fixtures/expected/${bundle}/${name}`;
  const expected = readdirSync(upstreamPath(folder)).flatMap((file) => upstream(`${folder}/${file}`));
  // Upstream gives these a namespace, which the API server ignores.
  for (const { kind, metadata } of expected) if (kind.endsWith('WebhookConfiguration')) delete metadata.namespace;

  const files = filesIn(`olm/render-fixtures/bundles/${bundle}`);
  const objects = await render(files, { namespace, config: { watchNamespace } });
  // The fixtures leave out argocd's CRDs, for their size.
  const compared = objects.filter(({ spec }) => spec?.group !== 'argoproj.io');
  expect(byKey(withoutCertificates(compared))).toEqual(byKey(withoutCertificates(expected)));
});

test.each(vectors.rbacNames)("a role has upstream's name: $name", ({ base, permission, hashed, name }) => {
  expect(permissionJson(permission)).toBe(hashed);
  expect(roleName(base, permission)).toBe(name);
});

test.each(vectors.certNames)("a certificate has upstream's names: $deployment", ({ deployment, ...names }) => {
  expect(servingNames(deployment)).toEqual(names);
});
