import { execFile } from 'node:child_process';
import { createWriteStream } from 'node:fs';
import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { pack } from 'tar-stream';

export type FileSpec = string | Buffer | { symlink: string } | { hardlink: string } | { directory: true };

/** The entries of an archive, in order. Their names are used exactly as given. */
export type Files = Record<string, FileSpec> | Iterable<[string, FileSpec]>;

/** Files, or a finished archive, which may be compressed. */
export type LayerSpec = Files | Buffer;

export interface ImageSpec {
  layers: LayerSpec[];
  labels?: Record<string, string>;
  platform?: string;
  /** Default: `oci`. */
  mediaTypes?: 'oci' | 'docker';
}

/** Reads all files under a folder, keyed by their relative paths. */
export async function filesIn(folder: string): Promise<Record<string, Buffer>> {
  const files: Record<string, Buffer> = {};
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile()) files[relative(folder, path)] = await readFile(path);
  }
  return files;
}

/** Streams a tar archive. The same files always produce the same bytes, and so the same digest. */
export function archive(files: Files): AsyncIterable<Uint8Array> {
  const tar = pack();
  async function fill(): Promise<void> {
    for (const [name, file] of Symbol.iterator in files ? files : Object.entries(files)) {
      await new Promise((resolve) => {
        const header = { name, mtime: new Date(0) };
        if (typeof file === 'string' || Buffer.isBuffer(file)) tar.entry(header, file, resolve);
        else if ('symlink' in file) tar.entry({ ...header, type: 'symlink', linkname: file.symlink }, resolve);
        else if ('hardlink' in file) tar.entry({ ...header, type: 'link', linkname: file.hardlink }, resolve);
        else tar.entry({ ...header, type: 'directory' }, resolve);
      });
    }
    tar.finalize();
  }
  fill().catch((error: Error) => tar.destroy(error));
  return tar as AsyncIterable<Uint8Array>;
}

/** Builds and pushes images with the `crane` program. */
export class Crane {
  readonly #program: string;
  readonly #env: NodeJS.ProcessEnv;

  /** `env` is added to the program's environment: `DOCKER_CONFIG` for a password, `SSL_CERT_FILE` for a CA. */
  constructor(program: string, env: NodeJS.ProcessEnv = {}) {
    this.#program = program;
    this.#env = env;
  }

  /** Pushes to `<repository>:<tag>` and returns the digest. The tag only ever points to a finished image. */
  async push(target: string, { layers, labels = {}, platform = 'linux/amd64', mediaTypes }: ImageSpec) {
    const folder = await mkdtemp(join(tmpdir(), 'steward-image-'));
    try {
      const flags = mediaTypes === 'docker' ? [] : ['--oci-empty-base'];
      for (const [index, layer] of layers.entries()) {
        const path = join(folder, `${index}.tar`);
        await (Buffer.isBuffer(layer) ? writeFile(path, layer) : pipeline(archive(layer), createWriteStream(path)));
        flags.push(`--new_layer=${csv(path)}`);
      }
      const bare = await this.run('append', ...flags, `--new_tag=${target.replace(/:[^:/]+$/, '')}:unlabelled`);
      const labelFlags = Object.entries(labels).map(([name, value]) => `--label=${labelFlag(name, value)}`);
      return digestIn(await this.run('mutate', bare, ...labelFlags, `--set-platform=${platform}`, `--tag=${target}`));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  /** Pushes a multi-arch index of images that are in a registry already, and returns its digest. */
  async pushIndex(target: string, images: string[]): Promise<string> {
    const flags = images.map((image) => `--manifest=${image}`);
    return digestIn(await this.run('index', 'append', ...flags, `--tag=${target}`));
  }

  /** Runs any crane command and returns its standard output. */
  async run(...args: string[]): Promise<string> {
    const { stdout } = await promisify(execFile)(this.#program, args, { env: { ...process.env, ...this.#env } });
    return stdout.trim();
  }
}

function digestIn(reference: string): string {
  return reference.slice(reference.lastIndexOf('@') + 1);
}

/** crane reads a list flag as a line of CSV. */
function csv(value: string): string {
  return `"${value.replaceAll('"', '""')}"`;
}

/** crane also reads a label as CSV, but only if the label contains a second `=`. */
function labelFlag(name: string, value: string): string {
  return value.includes('=') ? csv(`${name}=${value}`) : `${name}=${value}`;
}
