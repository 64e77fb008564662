import type { FileHandle } from 'node:fs/promises';
import { byteOrder } from '../../lib/byte-order.ts';
import { asImageError, ContentError, imageLimitError } from './errors.ts';
import { readExtent, type Extent } from './extents.ts';
import type { Limits } from './limits.ts';
import type { Tree } from './tree.ts';

/** Most files fit into one chunk, so that their documents need not be joined from several. */
const CHUNK_SIZE = 1024 * 1024;

interface DirectoryEntry {
  name: string;
  type: 'file' | 'directory' | 'symlink' | 'special';
}

/** The files of an unpacked image. Paths start at the image's root, and links resolve inside it. */
export class ImageFiles {
  readonly #tree: Tree;
  readonly #contents: FileHandle;
  readonly #limits: Limits;

  constructor(tree: Tree, contents: FileHandle, limits: Limits) {
    this.#tree = tree;
    this.#contents = contents;
    this.#limits = limits;
  }

  /** Follows links. Returns undefined if the path does not exist. */
  typeOf(path: string): DirectoryEntry['type'] | undefined {
    return this.#tree.find(path)?.type;
  }

  /** Sorted in byte order. Links are listed as links. Returns an empty list if the path is not a directory. */
  list(path: string): DirectoryEntry[] {
    const node = this.#tree.find(path);
    if (node?.type !== 'directory') return [];
    return [...node.children].map(([name, { type }]) => ({ name, type })).sort((a, b) => byteOrder(a.name, b.name));
  }

  /** Throws a `ContentError` if `read` would. */
  sizeOf(path: string): number {
    return this.#extentOf(path).size;
  }

  async *read(path: string): AsyncGenerator<Buffer> {
    try {
      yield* readExtent(this.#contents, this.#extentOf(path), CHUNK_SIZE);
    } catch (error) {
      throw asImageError(error);
    }
  }

  /** Frees the disk space. */
  close(): Promise<void> {
    return this.#contents.close();
  }

  #extentOf(path: string): Extent {
    const node = this.#tree.find(path);
    if (!node) throw new ContentError(`${path}: leads to no file in the image`);
    if (node.type === 'directory') throw new ContentError(`${path}: leads to a directory, not to a file`);
    if (node.type !== 'file') throw new ContentError(`${path}: is not a regular file`);
    if (node.size > this.#limits.fileBytes) throw imageLimitError(this.#limits, 'fileBytes', path);
    return node;
  }
}
