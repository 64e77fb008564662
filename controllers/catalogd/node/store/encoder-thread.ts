import { asImageError, ContentError } from '../../../../activities/registry/errors.ts';
import type { Limits } from '../../../../activities/registry/limits.ts';
import { decodeSource } from '../../../../lib/documents/decode.ts';
import { errorAt, type Document, type Source } from '../../../../lib/documents/source.ts';
import { encode } from './encode.ts';
import { metaOf, type Meta } from './meta.ts';

export interface Job {
  sources: Source[];
  limits: Limits;
}

/** A batch of a catalog's lines, with the index entry of each. */
export interface Lines {
  bytes: Uint8Array;
  metas: (Meta & { size: number })[];
}

/** An error loses its class between threads, so a `ContentError` is returned as a value. */
export type Result = Lines | { contentError: string };

export default function encodeJob({ sources, limits }: Job): Result {
  const lines: string[] = [];
  const metas: Lines['metas'] = [];
  try {
    for (const source of sources) {
      for (const document of decodeSource(source, limits)) {
        const meta = metaOf(document);
        const line = lineOf(document);
        lines.push(line);
        metas.push({ ...meta, size: Buffer.byteLength(line) });
      }
    }
  } catch (thrown) {
    const error = asImageError(thrown);
    if (error instanceof ContentError) return { contentError: error.message };
    throw error;
  }
  return { bytes: Buffer.from(lines.join('')), metas };
}

function lineOf(document: Document): string {
  try {
    return `${encode(document.value)}\n`;
  } catch (error) {
    throw error instanceof RangeError ? errorAt(document, error.message) : error;
  }
}
