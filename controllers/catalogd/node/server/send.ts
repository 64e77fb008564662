import type { FileHandle } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { readExtent, type Extent } from '../../../../activities/registry/extents.ts';
import { findLines, FORMAT, openContent, type Content } from '../store/content.ts';
import { negotiate, wantsGzip } from './negotiate.ts';
import type { ErrorResponse, Route } from './route.ts';

export interface ServedContent extends Content {
  /** The `Last-Modified` time, in epoch milliseconds, rounded to a whole second. */
  since: number;
}

/** Each download holds one buffer of this size. */
const CHUNK_SIZE = 512 * 1024;

/** Opens all files before it sends the first byte, so that removing the content cannot truncate a response. */
export async function sendContent(
  request: IncomingMessage,
  response: ServerResponse,
  { contentType, query }: Route,
  content: ServedContent,
): Promise<void> {
  const gzip = !query && wantsGzip(request.headers);
  const file = await openContent(content, gzip ? 'gzip' : 'plain');
  try {
    const extents = query ? await findLines(content, query) : [{ offset: 0, size: (await file.stat()).size }];
    const size = extents.reduce((sum, extent) => sum + extent.size, 0);
    const etag = `"${content.digest}-${FORMAT}${gzip ? '-gzip' : ''}"`;
    const headers = {
      etag,
      'last-modified': new Date(content.since).toUTCString(),
      'cache-control': 'no-cache',
      'accept-ranges': 'bytes',
      vary: 'Accept-Encoding',
    };

    const answer = negotiate(request.headers, { etag, lastModified: content.since, size });
    if (!('part' in answer)) {
      const range = answer.status === 416 && { 'content-range': `bytes */${size}` };
      return void response.writeHead(answer.status, { ...headers, ...range }).end();
    }
    const { status, part } = answer;
    response.writeHead(status, {
      ...headers,
      'content-type': contentType,
      'content-length': part.size,
      ...(gzip && { 'content-encoding': 'gzip' }),
      ...(status === 206 && { 'content-range': `bytes ${part.offset}-${part.offset + part.size - 1}/${size}` }),
    });
    if (request.method === 'HEAD') return void response.end();
    for await (const chunk of read(file, extents, part)) if (!(await write(response, chunk))) return;
    response.end();
  } finally {
    await file.close();
  }
}

export function sendError(response: ServerResponse, { status, message, headers }: ErrorResponse): void {
  const plain = { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' };
  response.writeHead(status, { ...plain, ...headers }).end(`${message}\n`);
}

/** Resolves once the chunk's buffer can be reused. Returns false if the client has disconnected. */
function write(response: ServerResponse, chunk: Buffer): Promise<boolean> {
  const { promise, resolve } = Promise.withResolvers<boolean>();
  const onClose = () => resolve(false);
  response.once('close', onClose).write(chunk, (error) => resolve(!error));
  return promise.finally(() => response.off('close', onClose));
}

/** Reads one part of the concatenated extents. All chunks share one buffer, so each overwrites the previous one. */
async function* read(file: FileHandle, extents: Extent[], part: Extent): AsyncGenerator<Buffer> {
  const buffer = Buffer.allocUnsafe(Math.min(CHUNK_SIZE, part.size));
  let position = 0;
  for (const { offset, size } of extents) {
    const from = Math.max(0, part.offset - position);
    const to = Math.min(size, part.offset + part.size - position);
    if (from < to) yield* readExtent(file, { offset: offset + from, size: to - from }, buffer);
    position += size;
  }
}
