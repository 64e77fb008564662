/** Reads the JSON Lines of a catalog server's reply, and holds one document in memory at a time. */
import { pipeline, Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { createGunzip } from 'node:zlib';
import { LIMIT_SETTINGS, type Limits } from '../../../../activities/registry/limits.ts';
import { codeOf } from '../../../../index.ts';
import { tryParseJson } from '../../../../lib/json.ts';
import { ReadError } from './read-error.ts';

export type ReadLimits = Pick<Limits, 'unpackedBytes' | 'documentBytes'>;

const NEWLINE = 0x0a;
/** No JSON text starts with this byte. */
const GZIP_START = 0x1f;

export async function* documentsIn(body: AsyncIterable<Buffer>, limits: ReadLimits): AsyncGenerator {
  let number = 0;
  for await (const line of linesIn(decompressed(body), limits)) {
    number++;
    if (line.trim() === '') continue;
    const document = tryParseJson(line);
    if (document === undefined) throw new ReadError(`line ${number} of the reply is cut short, or is not JSON`);
    yield document;
  }
}

async function* linesIn(chunks: AsyncIterable<Buffer>, limits: ReadLimits): AsyncGenerator<string> {
  const check = (size: number, limit: keyof ReadLimits, subject: string) => {
    if (size <= limits[limit]) return;
    throw new ReadError(`${subject} has more than ${limits[limit]} bytes, the limit set by ${LIMIT_SETTINGS[limit]}`);
  };
  const decoder = new StringDecoder();
  let [line, lineBytes, total] = ['', 0, 0];
  for await (const chunk of chunks) {
    check((total += chunk.length), 'unpackedBytes', 'the reply');
    for (let start = 0; start < chunk.length;) {
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline;
      check((lineBytes += end - start), 'documentBytes', 'a document');
      line += decoder.write(chunk.subarray(start, end));
      start = end + 1;
      if (newline < 0) break;
      yield line + decoder.end();
      [line, lineBytes] = ['', 0];
    }
  }
  yield line;
}

async function* decompressed(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const chunks = body[Symbol.asyncIterator]();
  const first = await chunks.next();
  if (first.done) return;
  async function* whole(): AsyncGenerator<Buffer> {
    try {
      yield first.value;
      yield* { [Symbol.asyncIterator]: () => chunks };
    } finally {
      await chunks.return?.();
    }
  }
  if (first.value[0] !== GZIP_START) return yield* whole();
  try {
    yield* pipeline(Readable.from(whole(), { objectMode: false }), createGunzip({ chunkSize: 64 * 1024 }), () => {});
  } catch (error) {
    throw codeOf(error)?.startsWith('Z_') ? new ReadError('the compressed reply is cut short or damaged') : error;
  }
}
