import { isSpace, jsonBoundary, yamlBoundary, type Boundary } from './boundaries.ts';
import { asUtf8 } from './encoding.ts';
import { limitError, type DocumentLimits } from './limits.ts';
import { placeName, type Source } from './source.ts';

/** Splits a file into its documents while it is being read. */
export async function* splitFile(
  file: string,
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
  limits: DocumentLimits,
): AsyncGenerator<Source> {
  let pending: Buffer = Buffer.alloc(0);
  let line = 1;
  let reader: { format: Source['format']; boundary: Boundary } | undefined;

  const exceeded = (limit: keyof DocumentLimits): never => {
    const place = { file, line: line + countLines(pending.subarray(0, Math.max(0, firstContent(pending)))) };
    throw limitError(limits, limit, placeName(place));
  };
  const take = (format: Source['format'], length: number): Source => {
    if (length > limits.documentBytes) exceeded('documentBytes');
    const source = { file, line, format, bytes: pending.subarray(0, length) };
    line += countLines(source.bytes);
    pending = pending.subarray(length);
    return source;
  };

  for await (const chunk of asUtf8(file, chunks)) {
    pending = pending.length > 0 ? Buffer.concat([pending, chunk]) : chunk;
    const first = reader ? undefined : chunk[firstContent(chunk)];
    if (first === '{'.charCodeAt(0)) {
      reader = { format: 'json', boundary: jsonBoundary(limits.depth, () => exceeded('depth')) };
    } else if (first !== undefined) {
      reader = { format: 'yaml', boundary: yamlBoundary() };
    }
    if (reader) for (let length; (length = reader.boundary(pending));) yield take(reader.format, length);
    if (pending.length > limits.documentBytes) exceeded('documentBytes');
  }
  if (reader && firstContent(pending) >= 0) yield take(reader.format, pending.length);
}

function firstContent(bytes: Buffer): number {
  return bytes.findIndex((byte) => !isSpace(byte));
}

function countLines(bytes: Buffer): number {
  let count = 0;
  for (let at = bytes.indexOf(0x0a); at >= 0; at = bytes.indexOf(0x0a, at + 1)) count++;
  return count;
}
