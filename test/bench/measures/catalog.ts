/** Unpacks a 130 MB YAML catalog from a registry on loopback, and serves it to 20 clients at once. */
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { userInfo } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { CONFIGS_LABEL } from '../../../controllers/catalogd/node/store/unpack.ts';
import { Ports } from '../../../infra/sandbox/stack/ports.ts';
import { startRegistry } from '../../../infra/sandbox/stack/registry.ts';
import { Workspace } from '../../../infra/sandbox/stack/workspace.ts';
import { scratchFolder } from '../../support/program.ts';
import { sampleCatalog, samplePackages } from '../catalog-sample.ts';
import { atLeast, atMost } from '../report.ts';
import { timed } from '../rig.ts';
import { currentVersion } from '../versions.ts';

const CLIENTS = 20;
const PROCESS = path.join(import.meta.dirname, '../peers/catalog-process.ts');

export async function measure(tiny) {
  const workspace = new Workspace(scratchFolder('catalog'), new Ports());
  try {
    const { host, crane } = await startRegistry(workspace);
    const image = `${host}/catalog:latest`;
    const layer = sampleCatalog(await samplePackages(), tiny ? 1e6 : 130e6);
    await crane.push(image, { layers: [layer], labels: { [CONFIGS_LABEL]: '/configs' } });

    async function run(job, name, { nodeFlags = [], env } = {}) {
      mkdirSync(workspace.path(name));
      const args = [...nodeFlags, PROCESS, job, image, workspace.path(name)];
      return JSON.parse(
        (await promisify(execFile)(process.execPath, args, { env: { ...process.env, ...env } })).stdout,
      );
    }
    const baseline = await run('baseline', 'baseline');
    const unpacked = await run('unpack', 'store');
    const asInImage = await run('unpack', 'image-store', currentVersion());
    // Half the time of two at once is what one would take if it were split perfectly between two cores.
    const pair = await Promise.all([run('stored', 'first'), run('stored', 'second')]);
    const split = Math.max(...pair.map(({ seconds }) => seconds)) / 2;

    const ours = await rate(workspace, 'ours', (port) => [
      process.execPath,
      PROCESS,
      'serve',
      image,
      workspace.path('store'),
      `${port}`,
    ]);
    const { nginx } = await ensureTools(['nginx']);
    const theirs = await rate(workspace, 'nginx', (port) => [nginx, ...nginxFlags(workspace, port, unpacked.folder)]);
    return [
      ['unpack, Steward, s', unpacked.seconds],
      ['unpack, crane and js-yaml, s', baseline.seconds],
      ['unpack, Steward / those', unpacked.seconds / baseline.seconds, atMost(0.8)],
      ['unpack, those with gzip and flushing, on two cores / those', split / baseline.seconds],
      ['unpack, Steward, peak MiB', unpacked.peakMiB, atMost(500)],
      ['unpack, crane and js-yaml, peak MiB', baseline.peakMiB],
      ["unpack with the image's flags, s", asInImage.seconds],
      ["unpack with the image's flags / crane and js-yaml", asInImage.seconds / baseline.seconds],
      ["unpack with the image's flags, peak MiB", asInImage.peakMiB],
      ['serve, Steward, MB/s', ours],
      ['serve, nginx, MB/s', theirs],
      ['serve, Steward / nginx', ours / theirs, atLeast(0.5)],
    ];
  } finally {
    await workspace.stop();
    rmSync(workspace.dir, { recursive: true });
  }
}

export function nginxFlags(workspace, port, folder) {
  const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((use) => `${use}_temp_path ${use};`);
  const server = `server { listen 127.0.0.1:${port}; location /catalogs/c/ { alias "${folder}/"; } }`;
  const main = `daemon off; user ${userInfo().username}; worker_processes auto; pid nginx.pid; events {}`;
  writeFileSync(
    workspace.path('nginx.conf'),
    `${main} http { access_log off; sendfile on; ${scratch.join(' ')} ${server} }`,
  );
  return ['-e', 'stderr', '-p', workspace.dir, '-c', 'nginx.conf'];
}

async function rate(workspace, name, commandFor) {
  const port = await workspace.ports.take(name);
  const server = workspace.daemon({ name, command: commandFor(port), ready: async () => (await download(port)) > 1e5 });
  await server.start();
  let sizes;
  const time = await timed(
    async () => (sizes = await Promise.all(Array.from({ length: CLIENTS }, () => download(port)))),
  );
  await server.stop();
  if (new Set(sizes).size > 1) throw new Error(`${name} sent replies of ${sizes.join(', ')} bytes`);
  return sizes.reduce((sum, size) => sum + size) / time / 1000;
}

const SINK = Buffer.alloc(2 ** 20);

/** Counts the bytes of the reply. An HTTP client would be slower than either server. */
async function download(port) {
  let size = 0;
  const onread = { buffer: SINK, callback: (length) => ((size += length), true) };
  const socket = connect({ host: '127.0.0.1', port, onread });
  socket.write('GET /catalogs/c/all.json HTTP/1.1\r\nHost: bench\r\nConnection: close\r\n\r\n');
  await once(socket, 'close');
  return size;
}
