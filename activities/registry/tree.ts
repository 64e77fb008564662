import { posix } from 'node:path';
import { ContentError } from './errors.ts';
import type { Extent } from './extents.ts';

/** A file's extent is the position of its bytes within the uncompressed layers. */
type Leaf = ({ type: 'file' } & Extent) | { type: 'symlink'; target: string } | { type: 'special' };

/** One record of a layer's archive. */
export type Entry = Leaf | { type: 'directory' } | { type: 'hardlink'; target: string };

interface Directory {
  type: 'directory';
  children: Map<string, Node>;
}

/** `layer` is the last layer that wrote the node or anything below it. */
type Node = (Leaf | Directory) & { layer: number };

const WHITEOUT = '.wh.';
const OPAQUE = '.wh..wh..opq';

/** Linux's own limits. No container runtime could unpack or read an image that exceeds them. */
const MAX_PATH = 4096;
const MAX_LINKS = 40;

/** An image's file system, held in memory so that no name or link in the image can point to a file on the host. */
export class Tree {
  /** How many entries were added, and directories implied by them. */
  size = 0;
  readonly #root: Node & Directory = { type: 'directory', children: new Map(), layer: 0 };
  /** Directories already cleared of lower layers' entries. Without this, repeated whiteouts take quadratic time. */
  readonly #cleared = new Set<Directory>();
  #layer = 0;

  startLayer(): void {
    this.#layer++;
    this.#cleared.clear();
  }

  add(name: string, entry: Entry): void {
    this.size++;
    if (name.length > MAX_PATH || ('target' in entry && entry.target.length > MAX_PATH)) {
      throw new ContentError(`${name.slice(0, 100)}: a path is longer than ${MAX_PATH} characters`);
    }
    const { dir, base } = posix.parse(posix.resolve('/', name));
    if (base === '') return;
    if (base.startsWith(WHITEOUT)) return this.#whiteOut(dir, base);

    const added = entry.type === 'hardlink' ? this.#linked(name, entry.target) : entry;
    const parent = this.#walk(dir, true);
    if (parent?.type !== 'directory') throw new ContentError(`${name}: its directory is a loop of links`);
    const layer = this.#layer;
    const existing = parent.children.get(base);
    if (added.type !== 'directory') parent.children.set(base, { ...added, layer });
    else if (existing?.type === 'directory') existing.layer = layer;
    else parent.children.set(base, { type: 'directory', children: new Map(), layer });
  }

  /** Follows links. Returns undefined if the path does not exist. */
  find(path: string): Node | undefined {
    return this.#walk(path, false);
  }

  #linked(name: string, target: string): Leaf {
    const { dir, base } = posix.parse(posix.resolve('/', target));
    const parent = this.find(dir);
    const node = parent?.type === 'directory' ? parent.children.get(base) : undefined;
    if (node && node.type !== 'directory') return node;
    throw new ContentError(`${name}: a hard link to ${target}, which is not a file in the image`);
  }

  /** A whiteout hides only entries from lower layers, whatever its position in the archive. */
  #whiteOut(dir: string, base: string): void {
    const parent = this.find(dir);
    if (parent?.type !== 'directory') return;

    const opaque: Directory[] = [];
    const hide = ({ children }: Directory, name: string) => {
      const node = children.get(name);
      if (node?.layer !== this.#layer) children.delete(name);
      else if (node.type === 'directory') opaque.push(node);
    };
    if (base === OPAQUE) opaque.push(parent);
    else hide(parent, base.slice(WHITEOUT.length));

    for (const directory of opaque) {
      if (this.#cleared.has(directory)) continue;
      this.#cleared.add(directory);
      for (const name of directory.children.keys()) hide(directory, name);
    }
  }

  /** Resolves a path as in a chroot: `..` stops at the image's root, and absolute links start there. */
  #walk(path: string, create: boolean): Node | undefined {
    const remaining = path.split('/').reverse();
    const trail: Node[] = [];
    let links = 0;
    for (let name = remaining.pop(); name !== undefined; name = remaining.pop()) {
      const here = trail.at(-1) ?? this.#root;
      if (here.type !== 'directory') return undefined;
      if (name === '..') trail.pop();
      if (name === '' || name === '.' || name === '..') continue;

      let node = here.children.get(name);
      if (node?.type === 'symlink') {
        if (++links > MAX_LINKS) return undefined;
        if (node.target.startsWith('/')) trail.length = 0;
        remaining.push(...node.target.split('/').reverse());
        continue;
      }
      if (create && node?.type !== 'directory') {
        node = { type: 'directory', children: new Map(), layer: this.#layer };
        here.children.set(name, node);
        this.size++;
      }
      if (!node) return undefined;
      if (create) node.layer = this.#layer;
      trail.push(node);
    }
    return trail.at(-1) ?? this.#root;
  }
}
