/**
 * Downloads an image's layers and applies them in order. The contents go into one file, and the paths stay in memory.
 *
 * Guarantees: no path or link in an image reaches the host's file system. A layer is parsed only after its digest has
 * been verified, and unpacking stops at the limits on bytes and files.
 * Assumes: the caller closes the result, which frees the disk space.
 */
import { randomUUID } from 'node:crypto';
import { open, rm, writeFile, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { extract, type Header } from 'tar-stream';
import type { Layer } from './client.ts';
import { decompress } from './decompress.ts';
import { asImageError, ContentError, ImageError, imageLimitError } from './errors.ts';
import { ImageFiles } from './image-files.ts';
import type { Limits } from './limits.ts';
import { Tree, type Entry } from './tree.ts';

interface UnpackOptions {
  /** A folder with room for the uncompressed layers. Nothing is left in it. */
  scratch: string;
  limits: Limits;
  signal: AbortSignal;
}

const TAR_HEADER_SIZE = 512;

export async function unpackLayers(layers: readonly Layer[], options: UnpackOptions): Promise<ImageFiles> {
  const { scratch, limits, signal } = options;
  const compressed = layers.reduce((sum, { size }) => sum + size, 0);
  if (compressed > limits.unpackedBytes) throw imageLimitError(limits, 'unpackedBytes', 'the image');

  const tree = new Tree();
  let contents: FileHandle | undefined;
  try {
    contents = await openUnlinkedFile(scratch);
    for (const layer of layers) {
      // Verify the whole blob first, so that a broken transfer is never mistaken for a broken image.
      const blob = await openUnlinkedFile(scratch);
      try {
        await writeFile(blob, layer.download(signal));
        await apply(layer, decompress(blob, signal), tree, contents, options);
      } finally {
        await blob.close();
      }
    }
    return new ImageFiles(tree, contents, limits);
  } catch (error) {
    await contents?.close();
    signal.throwIfAborted();
    throw asImageError(error);
  }
}

/** Appends the archive to `contents`, and records each file's position in the tree. */
async function apply(
  layer: Layer,
  archive: AsyncIterable<Buffer>,
  tree: Tree,
  contents: FileHandle,
  { limits, signal }: UnpackOptions,
): Promise<void> {
  const { size: start } = await contents.stat();
  async function* saved() {
    let end = start;
    for await (const chunk of archive) {
      end += chunk.length;
      if (end > limits.unpackedBytes) throw imageLimitError(limits, 'unpackedBytes', 'the image');
      await contents.appendFile(chunk);
      yield chunk;
    }
  }

  tree.startLayer();
  const entries = extract();
  entries.on('entry', (header, body, next) => {
    try {
      const offset = start + body.offset + TAR_HEADER_SIZE;
      if (offset + header.size > limits.unpackedBytes) throw imageLimitError(limits, 'unpackedBytes', 'the image');
      tree.add(header.name, entryOf(header, offset));
      if (tree.size > limits.files) throw imageLimitError(limits, 'files', 'the image');
    } catch (error) {
      return next(error as Error);
    }
    body.on('end', () => next()).resume();
  });

  try {
    await pipeline(saved, entries as unknown as NodeJS.WritableStream, { signal });
  } catch (error) {
    const known = asImageError(error);
    if (known instanceof ImageError) throw known;
    throw new ContentError(`layer ${layer.digest} is not a readable archive: ${(error as Error).message}`);
  }
}

function entryOf({ type, size, linkname }: Header, offset: number): Entry {
  switch (type) {
    case 'file':
    case 'contiguous-file':
      return { type: 'file', offset, size };
    case 'directory':
      return { type };
    case 'symlink':
      return linkname ? { type, target: linkname } : { type: 'special' };
    case 'link':
      return linkname ? { type: 'hardlink', target: linkname } : { type: 'special' };
    default:
      return { type: 'special' };
  }
}

/** The operating system frees the file when it is closed, even if the process crashes. */
async function openUnlinkedFile(folder: string): Promise<FileHandle> {
  const path = join(folder, randomUUID());
  try {
    return await open(path, 'ax+', 0o600);
  } finally {
    await rm(path, { force: true });
  }
}
