import type { FileHandle } from 'node:fs/promises';
import { StoreError } from './errors.ts';

export interface Extent {
  offset: number;
  size: number;
}

/**
 * Streams part of an open file. Any number of readers can share the handle.
 * @param chunk The size of each newly allocated chunk, or one buffer to reuse for all chunks.
 */
export async function* readExtent(file: FileHandle, { offset, size }: Extent, chunk: number | Buffer) {
  for (let done = 0; done < size;) {
    const buffer = typeof chunk === 'number' ? Buffer.allocUnsafe(Math.min(chunk, size - done)) : chunk;
    const { bytesRead } = await file.read(buffer, 0, Math.min(buffer.length, size - done), offset + done);
    if (bytesRead === 0) throw new StoreError('a file in the data folder was cut short');
    done += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}
