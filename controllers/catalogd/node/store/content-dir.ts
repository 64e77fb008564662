import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import PQueue from 'p-queue';
import { DIGEST } from '../../../../activities/registry/reference.ts';
import { codeOf } from '../../../../index.ts';
import { FORMAT, isComplete, type Content } from './content.ts';

/** The names that the store creates. Other entries are left alone, because the folder may hold a user's own files. */
const STORE_ENTRY = /^(tmp-[0-9a-f-]{36}|v\d+-sha\d+-[0-9a-f]+)$/;

/** The store's folder. Content is added and removed by renaming, so a folder that is named after a digest is whole. */
export class ContentDir {
  readonly #root: string;
  readonly #inUse = new Set<string>();
  /** Publishes one at a time. Otherwise two pulls of one digest could each remove what the other has just published. */
  readonly #publishing = new PQueue({ concurrency: 1 });

  constructor(dataDir: string) {
    this.#root = join(dataDir, 'catalogs');
  }

  async find(digest: string): Promise<Content | undefined> {
    if (!DIGEST.test(digest)) return undefined;
    const content = this.#contentOf(digest);
    return (await isComplete(content)) ? content : undefined;
  }

  /** `fill` writes into a temporary folder, which is published under the digest on success and removed on failure. */
  put(digest: string, fill: (folder: string) => Promise<void>): Promise<Content> {
    return this.#withScratch(async (scratch) => {
      await mkdir(scratch, { recursive: true });
      await fill(scratch);
      return this.#publishing.add(() => this.#publish(scratch, this.#contentOf(digest)));
    });
  }

  /** Removes leftovers, other formats, and digests that are not `wanted`, which is called again before each removal. */
  async sweep(wanted: () => string[]): Promise<void> {
    for (const name of (await readdir(this.#root).catch(ignoreMissing)) ?? []) {
      const path = join(this.#root, name);
      if (!STORE_ENTRY.test(name) || this.#inUse.has(path)) continue;
      if (wanted().some((digest) => this.#contentOf(digest).folder === path)) continue;
      await this.#remove(path);
    }
  }

  async #publish(scratch: string, content: Content): Promise<Content> {
    if (await isComplete(content)) return content;
    // An earlier copy may still be there with a file missing.
    await this.#remove(content.folder);
    await rename(scratch, content.folder);
    return content;
  }

  #contentOf(digest: string): Content {
    return { digest, folder: join(this.#root, `v${FORMAT}-${digest.replace(':', '-')}`) };
  }

  #remove(path: string): Promise<void> {
    // On a full disk even a rename can fail, and that is when the space is needed most.
    return this.#withScratch((scratch) =>
      rename(path, scratch).catch(() => rm(path, { recursive: true, force: true })),
    );
  }

  async #withScratch<T>(use: (path: string) => Promise<T>): Promise<T> {
    const path = join(this.#root, `tmp-${randomUUID()}`);
    this.#inUse.add(path);
    try {
      return await use(path);
    } finally {
      await rm(path, { recursive: true, force: true }).finally(() => this.#inUse.delete(path));
    }
  }
}

function ignoreMissing(error: unknown): undefined {
  if (codeOf(error) !== 'ENOENT') throw error;
}
