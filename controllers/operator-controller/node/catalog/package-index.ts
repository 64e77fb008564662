/**
 * The entries of a whole catalog in one file, by package.
 *
 * Guarantees: its memory is the same for any catalog. Packages are hashed into a fixed number of chains, each block in
 * the file points to the one before it in its chain, and only the last block of each chain is remembered. The file is
 * unlinked as soon as it is open, so neither a crash nor a second process can leave or find an incomplete index.
 */
import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Extent } from '../../../../activities/registry/extents.ts';
import { entriesOf, packageOf, type Entry } from './entries.ts';

interface Block {
  name: string;
  entries: Entry[];
  previous?: Extent | undefined;
}

const CHAINS = 4096;
const MAX_BLOCK_ENTRIES = 256;

/** Blocks are a few kilobytes, so they are read synchronously, which means that `close` never meets a running read. */
export class PackageIndex {
  readonly #file: number;
  readonly #lastBlocks = new Map<number, Extent>();
  #size = 0;
  #closed = false;

  static async build(folder: string, documents: () => AsyncIterable<unknown>): Promise<PackageIndex> {
    const index = new PackageIndex(folder);
    try {
      let block: Block = { name: '', entries: [] };
      for await (const document of documents()) {
        const name = packageOf(document);
        if (name !== block.name || block.entries.length >= MAX_BLOCK_ENTRIES) {
          index.#append(block);
          block = { name, entries: [] };
        }
        for (const entry of entriesOf(document)) block.entries.push(entry);
      }
      index.#append(block);
      return index;
    } catch (error) {
      index.close();
      throw error;
    }
  }

  private constructor(folder: string) {
    mkdirSync(folder, { recursive: true });
    const path = join(folder, `.index-${randomUUID()}`);
    this.#file = openSync(path, 'wx+');
    unlinkSync(path);
  }

  /** Returns the entries in the catalog's order, or undefined once the index is closed. */
  read(name: string): Entry[] | undefined {
    if (this.#closed) return undefined;
    const found: Entry[][] = [];
    for (let extent = this.#lastBlocks.get(chainOf(name)); extent;) {
      const bytes = Buffer.alloc(extent.size);
      readSync(this.#file, bytes, { position: extent.offset });
      const block = JSON.parse(bytes.toString()) as Block;
      if (block.name === name) found.push(block.entries);
      extent = block.previous;
    }
    return found.reverse().flat();
  }

  close(): void {
    if (!this.#closed) closeSync(this.#file);
    this.#closed = true;
  }

  #append(block: Block): void {
    if (block.entries.length === 0) return;
    const chain = chainOf(block.name);
    const bytes = Buffer.from(JSON.stringify({ ...block, previous: this.#lastBlocks.get(chain) }));
    writeFileSync(this.#file, bytes);
    this.#lastBlocks.set(chain, { offset: this.#size, size: bytes.length });
    this.#size += bytes.length;
  }
}

function chainOf(name: string): number {
  return crc32(name) % CHAINS;
}
