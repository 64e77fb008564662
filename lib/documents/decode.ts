/**
 * Reads a file as Kubernetes reads manifests: as a stream of JSON values if it starts with `{`, and otherwise as YAML.
 *
 * Guarantees: memory use follows the largest document, not the file. Malformed input, or input that exceeds a limit,
 * fails with a `DocumentError` that names the file and, where possible, the line.
 * Assumes: the calling thread may block while a document is parsed.
 */
import { isUtf8 } from 'node:buffer';
import { parseJson } from './json.ts';
import { DEFAULT_DOCUMENT_LIMITS, limitError, type DocumentLimits } from './limits.ts';
import { errorAt, placeIn, placeName, type Document, type Source } from './source.ts';
import { splitFile } from './split.ts';
import { parseYaml } from './yaml.ts';

export async function* decodeFile(
  file: string,
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
  limits = DEFAULT_DOCUMENT_LIMITS,
): AsyncGenerator<Document> {
  for await (const source of splitFile(file, chunks, limits)) yield* decodeSource(source, limits);
}

export function decodeSource(source: Source, limits: DocumentLimits): Document[] {
  const { buffer, byteOffset, byteLength } = source.bytes;
  const text = Buffer.from(buffer, byteOffset, byteLength).toString();
  if (!isUtf8(source.bytes)) {
    throw errorAt(placeIn(source, text, text.indexOf('\ufffd')), 'the text is not UTF-8; save the file as UTF-8');
  }
  if (hasMoreValues(text, limits.documentValues)) throw limitError(limits, 'documentValues', placeName(source));

  const parsed = source.format === 'json' ? [parseJson(text, source)] : parseYaml(text, source, limits);
  return parsed.map(({ value, ...place }) => {
    if (typeof value === 'object' && value !== null && !Array.isArray(value)) return { ...place, value };
    throw errorAt(place, `a document must be an object, not ${Array.isArray(value) ? 'a list' : 'a single value'}`);
  });
}

/** Overestimates the count. It must run before parsing, because the process dies if `JSON.parse` runs out of memory. */
function hasMoreValues(text: string, limit: number): boolean {
  if (text.length <= limit) return false;
  const separator = /[,:?[{\n\r]|- /g;
  let count = 0;
  while (count <= limit && separator.test(text)) count++;
  return count > limit;
}
