import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import { createCli, invoke } from '../../../../cli/cli.ts';
import { catalogCommand } from '../../../../cli/commands/catalog/command.ts';
import { steward } from '../../../../controllers/index.ts';
import * as browser from '../../../../controllers/operator-controller/node/browse/browser.ts';
import { selfSignedCertificate } from '../../../support/certificate.ts';
import { inShell } from '../../../support/commands.ts';
import { node, scratchFolder } from '../../../support/program.ts';
import { bundle, catalogd, channel, deprecations, listen } from './support/catalogs.ts';

const modes = (...supported) =>
  ['OwnNamespace', 'SingleNamespace', 'AllNamespaces'].map((type) => ({ type, supported: supported.includes(type) }));
const metadata = (value) => ({ type: 'olm.csv.metadata', value });
const object = (value) => ({ type: 'olm.bundle.object', value: { data: btoa(JSON.stringify(value)) } });
const dependency = { type: 'olm.package.required', value: {} };

const MAIN = [
  { schema: 'olm.package', name: 'db', defaultChannel: 'stable' },
  channel('db', 'stable', '1.0.0', '1.1.0'),
  channel('db', 'fast', '1.1.0', '2.0.0'),
  bundle('db', '1.0.0'),
  bundle(
    'db',
    '1.1.0',
    metadata({
      displayName: 'Database',
      description: '# Db\nKeeps rows.\n\nMore.',
      keywords: ['SQL'],
      installModes: modes('AllNamespaces'),
    }),
  ),
  bundle('db', '2.0.0', dependency),
  deprecations('db', { 'channel fast': 'Too fast.', 'bundle db.v1.0.0': 'Loses \u001b[2Jrows.' }),
  { schema: 'olm.package', name: 'backup', defaultChannel: 'stable', description: 'Copies a db.' },
  channel('backup', 'stable', '1.0.0', '2.0.0'),
  bundle(
    'backup',
    '1.0.0',
    object({ kind: 'ConfigMap', data: { a: 'ClusterServiceVersion' } }),
    object({ kind: 'ClusterServiceVersion', spec: { installModes: modes('OwnNamespace') } }),
  ),
  bundle('backup', '2.0.0', dependency),
  bundle('needy', '1.0.0', dependency),
];

const PROXY = '/api/v1/namespaces/olm/services/https:catalogd:443/proxy/catalogs/main/api/v1/';
const folder = scratchFolder('catalog-commands');
const env = { KUBECONFIG: path.join(folder, 'kubeconfig') };
let catalogs, proxy;

const catalog = (name, base, spec = {}) => ({
  metadata: { name },
  spec,
  status: base && { urls: { base: `${base}/catalogs/${name}` }, conditions: [{ type: 'Serving', status: 'True' }] },
});

// A real API server proxies to no loopback address, so this one stands in for it.
beforeAll(async () => {
  const { url } = await listen((request, response) => {
    if (request.url.startsWith(PROXY)) return proxy(request, response);
    if (!request.url.startsWith('/apis/olm.operatorframework.io/v1/clustercatalogs'))
      return response.writeHead(500).end();
    return response.end(JSON.stringify({ metadata: {}, items: catalogs }));
  });
  const kubeconfig = {
    clusters: [{ name: 'c', cluster: { server: url, 'insecure-skip-tls-verify': true } }],
    users: [{ name: 'u', user: {} }],
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
    'current-context': 'c',
  };
  writeFileSync(env.KUBECONFIG, JSON.stringify(kubeconfig));
});

beforeEach(() => {
  catalogs = [catalog('main', 'https://catalogd.olm.svc'), catalog('off', '', { availabilityMode: 'Unavailable' })];
  proxy = catalogd(MAIN).handler;
});

async function run(line) {
  const cli = createCli(steward).addCommand(catalogCommand(steward, async () => browser));
  const { result: code, ...printed } = await inShell({ env }, () => invoke(cli, line.split(' ')));
  return { code, ...printed };
}

const json = async (line) => JSON.parse((await run(`${line} -o json`)).stdout);
const found = async (words) => (await json(`catalog search ${words}`)).items.map(({ name }) => name);

test("Steward's own program has the command", async () => {
  expect(await node(['cli/steward.js', 'catalog', 'search'], env)).toEqual({
    code: 0,
    stderr: '',
    stdout: [
      'PACKAGE   CATALOG   VERSION   CHANNELS      INSTALL MODES   DESCRIPTION',
      'backup    main      2.0.0     stable        unknown         Copies a db.',
      'db        main      1.1.0     stable,fast   AllNamespaces   Keeps rows.',
      'needy     main      1.0.0                   unknown',
      '',
    ].join('\n'),
  });
});

test('search needs every word, and puts matching names first', async () => {
  expect(await found('DB')).toEqual(['db', 'backup']);
  expect(await found('sql database')).toEqual(['db']);
  expect(await run('catalog search sql .*')).toEqual({ code: 0, stdout: '', stderr: 'No package matches in main.\n' });
});

test.each([true, false])('show lists the package, and ends with its manifest (metas: %s)', async (metas) => {
  proxy = catalogd(MAIN, { metas }).handler;
  const { code, stdout } = await run('catalog show db');
  expect(code).toBe(0);
  expect(stdout).toMatch(/^fast +2.0.0 +deprecated: Too fast.\nstable +1.1.0 +default$/m);
  expect(stdout).toMatch(/^2.0.0 +fast +unknown +has dependencies\n1.1.0 +fast,stable +AllNamespaces$/m);
  expect(stdout).toContain('deprecated: Loses \\u001b[2Jrows.');
  expect(load(stdout.slice(stdout.indexOf('\n# ')))).toEqual({
    apiVersion: 'olm.operatorframework.io/v1',
    kind: 'ClusterExtension',
    metadata: { name: 'db' },
    spec: { namespace: 'db', source: { sourceType: 'Catalog', catalog: { packageName: 'db', channels: ['stable'] } } },
  });
});

test('the manifest names a version that can be installed, and the namespace to watch', async () => {
  expect((await json('catalog show backup -n ops')).manifest).toMatchObject({
    metadata: { annotations: { 'kube-steward.io/watch-namespace': 'ops' } },
    spec: { namespace: 'ops', source: { catalog: { version: '1.0.0' } } },
  });
  const { manifest, notes } = await json('catalog show needy');
  expect([manifest, ...notes]).toEqual([undefined, expect.stringMatching(/^No version .* declares a dependency/)]);
});

test('with the package in two catalogs, the manifest selects the one with the higher priority', async () => {
  catalogs.push(catalog('near', (await listen(catalogd(MAIN).handler)).url, { priority: 1 }));
  const { items, manifest } = await json('catalog show db');
  expect(items.map((item) => item.catalog)).toEqual(['near', 'main']);
  expect(Object.values(manifest.spec.source.catalog.selector.matchLabels)).toEqual(['near']);
});

test('--url replaces the server, and --ca-file trusts it', async () => {
  const tls = selfSignedCertificate();
  const { url } = await listen(catalogd([bundle('other', '1.0.0')]).handler, tls);
  writeFileSync(path.join(folder, 'ca.crt'), tls.cert);
  const options = `--url ${url} --ca-file ${path.join(folder, 'ca.crt')}`;
  // The certificate is for localhost, and so not for the Service.
  expect((await run(`catalog search ${options}`)).stderr).toContain('certificate for another name');
  catalogs = [catalog('main', 'https://127.0.0.1:1')];
  expect(await found(options)).toEqual(['other']);
});

const refusal = (status, body) => (_, response) => response.writeHead(status).end(JSON.stringify(body));

test.each([
  [
    1,
    refusal(403, { message: 'forbidden' }),
    /\(forbidden\); run "kubectl port-forward -n olm service\/catalogd 8083:443"/,
  ],
  [1, refusal(404, { message: 'no Service', details: { name: 'catalogd' } }), /\(no Service\)/],
  [4, refusal(503, { message: 'no endpoints' }), /\(no endpoints\)/],
  [4, (_, response) => response.write('{}\n', () => response.socket.end()), /service proxy failed/],
])('a proxy that fails gives the exit code %d, and hides no other catalog', async (expected, handler, message) => {
  catalogs.push(catalog('near', (await listen(catalogd(MAIN).handler)).url));
  proxy = handler;
  const { code, stdout, stderr } = await run('catalog search db');
  expect(code).toBe(expected);
  expect(stderr).toMatch(message);
  expect(stdout).toMatch(/^db +near/m);
});

test('a server that hangs gives the exit code 5', async () => {
  proxy = () => {};
  expect((await run('catalog show db --timeout 300ms')).code).toBe(5);
});

test.each([
  ['catalog show absent', 3, /no package "absent" in main; look for its name/],
  ['catalog show db --catalog nope', 2, /no ClusterCatalog "nope"; the cluster has main, off/],
  ['catalog show db --catalog off', 1, /off cannot be read: it is not serving/],
  ['catalog show db --url localhost:8083', 2, /Expected a URL/],
  ['catalog show', 2, /missing required argument/],
])('%s exits with %d', async (line, code, message) => {
  expect(await run(line)).toEqual({ code, stdout: '', stderr: expect.stringMatching(message) });
});

test.each([
  ['catalog s', 'search show'],
  ['catalog show b', 'backup'],
  ['catalog search --catalog ', 'main'],
])('%j completes to %s', async (line, expected) => {
  const { stdout } = await run(`__complete -- ${line}`);
  expect(stdout.match(/^\S+(?=\t)/gm).join(' ')).toBe(expected);
});
