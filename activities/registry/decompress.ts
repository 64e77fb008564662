import type { FileHandle } from 'node:fs/promises';
import { pipeline, type Transform } from 'node:stream';
import { createGunzip, createZstdDecompress } from 'node:zlib';
import { readExtent, type Extent } from './extents.ts';

const CHUNK_SIZE = 256 * 1024;

const isGzip = (magic: number) => (magic & 0xffffff) === 0x088b1f;
const isZstd = (magic: number) => magic === 0xfd2fb528;
const isSkippableZstd = (magic: number) => magic >>> 4 === 0x184d2a5;

/** Yields a blob's uncompressed bytes. Its first bytes identify the compression, as media types are often wrong. */
export async function* decompress(blob: FileHandle, signal: AbortSignal): AsyncGenerator<Buffer> {
  const { size } = await blob.stat();
  const read = (extent: Extent) => readExtent(blob, extent, CHUNK_SIZE);
  // A failure on either side destroys the decoder, so the decoder's reader gets the error.
  const decode = (extent: Extent, decoder: Transform) => pipeline(read(extent), decoder, () => {});

  const magic = size < 4 ? 0 : await readNumber(blob, 0, 4);
  if (isGzip(magic)) {
    yield* decode({ offset: 0, size }, createGunzip({ chunkSize: CHUNK_SIZE }));
  } else if (isZstd(magic) || isSkippableZstd(magic)) {
    for await (const frame of zstdFrames(blob, size, signal)) yield* decode(frame, createZstdDecompress());
  } else {
    yield* read({ offset: 0, size });
  }
}

/**
 * Finds the frames (RFC 8878, section 3.1). Node's decoder stops silently after one frame or at truncated input, and a
 * `zstd:chunked` layer has frames for each file.
 */
async function* zstdFrames(blob: FileHandle, size: number, signal: AbortSignal): AsyncGenerator<Extent> {
  let position = 0;
  const skip = (length: number) => {
    signal.throwIfAborted();
    if ((position += length) > size) throw new Error('unexpected end of file');
  };
  const take = (length: number) => {
    skip(length);
    return readNumber(blob, position - length, length);
  };

  while (position < size) {
    const offset = position;
    if (isSkippableZstd(await take(4))) {
      skip(await take(4));
      continue;
    }
    const descriptor = await take(1);
    const singleSegment = (descriptor >> 5) & 1;
    const dictionaryIdLength = (1 << (descriptor & 3)) >> 1;
    const contentSizeLength = descriptor >> 6 ? 1 << (descriptor >> 6) : singleSegment;
    skip(1 - singleSegment + dictionaryIdLength + contentSizeLength);

    for (let last = false; !last;) {
      const header = await take(3);
      const repeatsOneByte = ((header >> 1) & 3) === 1;
      skip(repeatsOneByte ? 1 : header >> 3);
      last = (header & 1) === 1;
    }
    const hasChecksum = (descriptor & 4) !== 0;
    if (hasChecksum) skip(4);
    yield { offset, size: position - offset };
  }
}

async function readNumber(blob: FileHandle, position: number, length: number): Promise<number> {
  const { buffer } = await blob.read(Buffer.alloc(length), 0, length, position);
  return buffer.readUIntLE(0, length);
}
