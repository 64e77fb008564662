/** Resolves packages in a 130 MB catalog and in one a quarter of its size, with `metas` and without. */
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { V1Catalog } from '../../../controllers/catalogd/kinds.ts';
import { CONFIGS_LABEL } from '../../../controllers/catalogd/node/store/unpack.ts';
import { startRegistry } from '../../../infra/sandbox/stack/registry.ts';
import { until } from '../../../infra/sandbox/until.ts';
import { MINUTE } from '../../../resources/duration.ts';
import { atMost } from '../report.ts';
import { CONTENDER, withRig } from '../rig.ts';
import { nginxFlags } from './catalog.ts';

const PROCESS = path.join(import.meta.dirname, '../peers/resolver-process.ts');

/** 20 bundles of 20 kB, each of which replaces the one before. */
function packageOf(name) {
  const text = (bytes) => randomBytes(bytes / 2).toString('hex');
  const bundles = Array.from({ length: 20 }, (_, minor) => ({
    image: `registry.example/${name}@sha256:${text(64)}`,
    name: `${name}.v1.${minor}.0`,
    package: name,
    properties: [
      { type: 'olm.package', value: { packageName: name, version: `1.${minor}.0` } },
      {
        type: 'olm.csv.metadata',
        value: { fields: Array.from({ length: 100 }, () => ({ description: text(150), path: text(20) })) },
      },
    ],
    schema: 'olm.bundle',
  }));
  const entries = bundles.map((bundle, at) => ({ name: bundle.name, replaces: bundles[at - 1]?.name }));
  const documents = [
    { name, schema: 'olm.package' },
    { entries, name: 'stable', package: name, schema: 'olm.channel' },
  ];
  return Buffer.from([...documents, ...bundles].map((document) => `${JSON.stringify(document)}\n`).join(''));
}

export function measure(tiny) {
  const count = Math.ceil((tiny ? 1e6 : 130e6) / packageOf('operator-0').length);
  const packages = Array.from({ length: count }, (_, index) => packageOf(`operator-${index}`));
  const sizes = { large: count, small: Math.ceil(count / 4) };

  return withRig(async (rig) => {
    const { workspace, kubernetes } = rig.stack;
    const [steward, nginx] = await Promise.all([startSteward(rig), startNginx(rig)]);
    const rows = [];
    for (const [server, serve] of Object.entries({ metas: steward, all: nginx })) {
      const results = {};
      for (const [size, length] of Object.entries(sizes)) {
        const name = `${server}-${size}`;
        await serve(name, Buffer.concat(packages.slice(0, length)));
        const words = [
          PROCESS,
          kubernetes.stewardKubeconfig,
          workspace.path('indexes'),
          name,
          `${length}`,
          tiny ? '1' : '60',
        ];
        const { stdout } = await promisify(execFile)(process.execPath, [
          '--expose-gc',
          ...rig.version.nodeFlags,
          ...words,
        ]);
        results[size] = JSON.parse(stdout);
      }
      const { large, small } = results;
      rows.push(
        [`from ${server}, a resolution, ms`, large.median, atMost(50)],
        [`from ${server}, the first resolution of a process, ms`, large.first],
        [`from ${server}, peak MiB`, large.peakMiB],
        [
          `from ${server}, peak memory / that with a quarter of the catalog`,
          large.peakMiB / small.peakMiB,
          atMost(1.2),
        ],
        [`from ${server}, live heap / that with a quarter of the catalog`, large.liveMiB / small.liveMiB, atMost(1.1)],
      );
    }
    return rows;
  });
}

function addCatalog(rig, name, ref, contender) {
  const metadata = { name, labels: { catalog: name, [CONTENDER]: contender } };
  return rig.api.create(V1Catalog, { metadata, spec: { source: { type: 'Image', image: { ref } } } });
}

/** Returns the function that has Steward serve a catalog. */
async function startSteward(rig) {
  const { workspace } = rig.stack;
  const { host, crane } = await startRegistry(workspace);
  await rig.steward('cluster-catalog-v1');
  return async (name, content) => {
    const image = `${host}/${name}:latest`;
    await crane.push(image, { layers: [[['configs/all.json', content]]], labels: { [CONFIGS_LABEL]: '/configs' } });
    await addCatalog(rig, name, image, 'steward');
    await until('the catalog', async () => (await rig.api.get(V1Catalog, { name })).status?.urls, {
      timeout: 5 * MINUTE,
    });
  };
}

/** Like upstream's catalogd by default, nginx has only `all`, and answers conditional requests. */
async function startNginx(rig) {
  const { workspace } = rig.stack;
  const [{ nginx }, port] = await Promise.all([ensureTools(['nginx']), workspace.ports.take('nginx')]);
  const url = `http://127.0.0.1:${port}/catalogs/c`;
  const command = [nginx, ...nginxFlags(workspace, port, workspace.path('served'))];
  await workspace.daemon({ name: 'nginx', command, ready: async () => (await fetch(url)).status > 0 }).start();
  return async (name, content) => {
    const folder = path.join(workspace.path('served'), name, 'api/v1');
    mkdirSync(folder, { recursive: true });
    writeFileSync(path.join(folder, 'all'), content);
    const ref = `registry.example/${name}@sha256:${'0'.repeat(64)}`;
    await addCatalog(rig, name, ref, 'nginx');
    const serving = { type: 'Serving', status: 'True', reason: 'Available', message: '' };
    const status = {
      resolvedSource: { type: 'Image', image: { ref } },
      urls: { base: `${url}/${name}` },
      conditions: [{ ...serving, lastTransitionTime: '2024-01-01T00:00:00Z' }],
    };
    await rig.api.patch(V1Catalog, { name }, { status }, { subresource: 'status' });
  };
}
