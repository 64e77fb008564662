/**
 * Knows which files a program is made of, and whether one has changed. It polls the files that Node imported, because
 * watching a folder would miss those outside it, and would reload for a file that the program itself writes.
 *
 * Guarantees: a save during a load counts as a change, because each file is stamped before it is read.
 */
import { globSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { stampOf } from './stamp.ts';

export class Sources {
  readonly #entry: string;
  readonly #recording: string;
  #stamps = new Map<string, string>();
  /** Where a new controller file may appear. */
  #folders: string[] = [];

  /** @param recording A scratch file. */
  constructor(entry: string, recording: string) {
    this.#entry = entry;
    this.#recording = recording;
  }

  /** Calls `load` with a flag for Node. The files that processes with that flag import become the program's files. */
  async record<T>(load: (nodeFlag: string) => Promise<T>): Promise<T> {
    const preload = new URL(`record-imports${path.extname(import.meta.filename)}`, import.meta.url);
    preload.searchParams.set('to', this.#recording);
    // Installing a package changes package.json, and may repair an import.
    const known = [this.#entry, path.resolve('package.json')].map((file): [string, string] => [file, stampOf(file)]);
    writeFileSync(this.#recording, '');
    try {
      return await load(`--import=${preload.href}`);
    } finally {
      const lines = readFileSync(this.#recording, 'utf8').split('\n').slice(0, -1);
      const stamps = [...known, ...lines.map((line) => JSON.parse(line) as [string, string])];
      this.#folders = [...new Set(stamps.map(([file]) => path.dirname(file)))];
      const unused = this.#controllerFiles().map((file): [string, string] => [file, stampOf(file)]);
      // Of several stamps of a file, the first must count.
      this.#stamps = new Map([...stamps, ...unused].reverse());
    }
  }

  changed(): string | undefined {
    const files = [...this.#stamps.keys(), ...this.#controllerFiles()];
    return files.find((file) => stampOf(file) !== this.#stamps.get(file));
  }

  #controllerFiles(): string[] {
    return this.#folders.flatMap((cwd) => globSync('*controller.{ts,js}', { cwd }).map((file) => path.join(cwd, file)));
  }
}
