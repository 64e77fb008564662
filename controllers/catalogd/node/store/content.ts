import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { access, open, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { PassThrough, type Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { imageLimitError } from '../../../../activities/registry/errors.ts';
import type { Extent } from '../../../../activities/registry/extents.ts';
import type { Limits } from '../../../../activities/registry/limits.ts';
import { encode } from './encode.ts';
import type { Lines } from './encoder-thread.ts';
import { META_FIELDS, type Meta } from './meta.ts';

/** Increase this when the files below or their encoding change. Content in another format is unpacked again. */
export const FORMAT = 1;

const FILES = { plain: 'all.json', gzip: 'all.json.gz', index: 'index.jsonl' };

/** A complete catalog on disk. It never changes. It can be removed, but files that are already open stay readable. */
export interface Content {
  digest: string;
  folder: string;
}

const BUFFER_BYTES = 2 * 1024 * 1024;

/** The default level makes the file a fifth smaller, but takes twice as long. */
export const GZIP = { level: 1, chunkSize: BUFFER_BYTES / 4, writableHighWaterMark: BUFFER_BYTES };

/** Writes the catalog, its gzip and its index at the same time, and flushes them to disk. */
export async function writeContent(folder: string, lines: AsyncIterable<Lines>, limits: Limits): Promise<void> {
  const plain = new PassThrough({ highWaterMark: BUFFER_BYTES });
  const index = new PassThrough();
  const gzip = createGzip(GZIP);

  const failure = new AbortController();
  const { signal } = failure;
  const file = (name: string) => createWriteStream(join(folder, name), { flush: true });
  const write = async (stream: Writable, bytes: Uint8Array | string) => {
    if (!stream.write(bytes)) await once(stream, 'drain', { signal });
  };

  async function fill(): Promise<void> {
    let offset = 0;
    for await (const { bytes, metas } of lines) {
      if (offset + bytes.length > limits.unpackedBytes) throw imageLimitError(limits, 'unpackedBytes', 'the catalog');
      let records = '';
      for (const meta of metas) {
        records += `${encode({ ...meta, offset })}\n`;
        offset += meta.size;
      }
      await Promise.all([write(plain, bytes), write(gzip, bytes), write(index, records)]);
    }
    for (const stream of [plain, gzip, index]) stream.end();
  }

  const steps = [
    pipeline(plain, file(FILES.plain), { signal }),
    pipeline(gzip, file(FILES.gzip), { signal }),
    pipeline(index, file(FILES.index), { signal }),
    fill(),
  ];
  // Every step must have stopped before the caller removes the folder.
  await Promise.all(steps.map((step) => step.catch((error: unknown) => failure.abort(error))));
  signal.throwIfAborted();
}

export async function isComplete({ folder }: Content): Promise<boolean> {
  const checks = await Promise.allSettled(Object.values(FILES).map((name) => access(join(folder, name))));
  return checks.every(({ status }) => status === 'fulfilled');
}

export function openContent({ folder }: Content, form: keyof typeof FILES): Promise<FileHandle> {
  return open(join(folder, FILES[form]));
}

/** Returns the byte ranges of the lines that match all the query's non-empty fields. Adjacent ranges are merged. */
export async function findLines(content: Content, query: Meta): Promise<Extent[]> {
  const wanted = META_FIELDS.filter((field) => query[field]).map((field) => `"${field}":${encode(query[field])},`);
  const extents: Extent[] = [];
  const index = await openContent(content, 'index');
  try {
    for await (const record of index.readLines()) {
      // Quotes inside a value are escaped, so this text can only match the field itself.
      if (!wanted.every((member) => record.includes(member))) continue;
      const { offset, size } = JSON.parse(record) as Extent;
      const last = extents.at(-1);
      if (last && last.offset + last.size === offset) last.size += size;
      else extents.push({ offset, size });
    }
  } finally {
    await index.close();
  }
  return extents;
}
