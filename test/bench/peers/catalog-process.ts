/** `catalog-process.ts <job> <image> <folder> [port]`: one contender in a fresh process, which prints what it took. */
import { closeSync, createReadStream, createWriteStream, fsyncSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { loadAll } from 'js-yaml';
import { extract } from 'tar-stream';
import { RegistryClient } from '../../../activities/registry/client.ts';
import { parseReference } from '../../../activities/registry/reference.ts';
import { startCatalogServer } from '../../../controllers/catalogd/node/server/server.ts';
import { GZIP } from '../../../controllers/catalogd/node/store/content.ts';
import { CatalogStore } from '../../../controllers/catalogd/node/store/store.ts';
import { Crane } from '../../../infra/sandbox/images.ts';
import { never } from '../../support/image-fixtures.ts';
import { CRANE } from '../../support/registry.ts';

const [job, image, folder, port] = process.argv.slice(2);

async function unpack() {
  const registry = new RegistryClient();
  const source = { reference: parseReference(image) };
  return new CatalogStore({ dataDir: folder, registry }).ensure(source, await registry.resolve(source, never), never);
}

/** The plain way, which also does less: no sorted keys, no checks, no gzip, no index and no flush. */
async function baseline() {
  await new Crane(CRANE).run('export', image, join(folder, 'image.tar'));
  const output = openSync(join(folder, 'all.json'), 'w');
  for await (const file of createReadStream(join(folder, 'image.tar')).pipe(extract())) {
    for (const document of loadAll(String(await buffer(file)))) writeSync(output, `${JSON.stringify(document)}\n`);
  }
  closeSync(output);
}

/** The baseline, and the least that the store's format adds to it: a gzip file, and flushing both files. */
async function stored() {
  await baseline();
  const plain = join(folder, 'all.json');
  fsyncSync(openSync(plain, 'r+'));
  await pipeline(
    createReadStream(plain, { highWaterMark: 2 ** 21 }),
    createGzip(GZIP),
    createWriteStream(`${plain}.gz`, { flush: true }),
  );
}

if (job === 'serve') {
  const content = await unpack();
  const catalogs = { lookup: async () => ({ ...content, since: 0 }) };
  await startCatalogServer({ catalogs, onError: console.error, port: Number(port) });
} else {
  const start = performance.now();
  const content = await { unpack, baseline, stored }[job]();
  const seconds = (performance.now() - start) / 1000;
  console.log(JSON.stringify({ seconds, peakMiB: process.resourceUsage().maxRSS / 1024, ...content }));
  process.exit();
}
