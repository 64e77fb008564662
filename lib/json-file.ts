import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';

/** Reads a file that `writeJson` wrote. Returns undefined if it does not exist. */
export function readJson<T>(file: string): T | undefined {
  if (!existsSync(file)) return undefined;
  try {
    return JSON.parse(readFileSync(file, 'utf8')) as T;
  } catch (error) {
    throw new Error(`${file} is damaged; fix it, or delete its folder to start over`, { cause: error });
  }
}

/** Writes atomically: a crash leaves either the old content or the new. */
export function writeJson(file: string, value: unknown): void {
  writeFileSync(`${file}.new`, `${JSON.stringify(value, null, 2)}\n`);
  renameSync(`${file}.new`, file);
}
