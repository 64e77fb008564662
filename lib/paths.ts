import { statSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

/** The absolute path for a path or a `file:` URL. */
export function pathOf(location: string | URL): string {
  return String(location).startsWith('file:') ? fileURLToPath(location) : path.resolve(String(location));
}

/** A path to show to the user. It is relative if the file is inside the working directory. */
export function displayPath(file: string): string {
  const relative = path.relative('.', file);
  return relative.startsWith('..') ? file : `./${relative}`;
}

/** Whether the file is known not to exist. `existsSync` also denies a file in a folder that the user may not enter. */
export function isAbsent(file: string): boolean {
  try {
    statSync(file);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'EACCES';
  }
}
