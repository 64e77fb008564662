import { statSync } from 'node:fs';

/** Returns text that changes whenever the file is saved, created or deleted. */
export function stampOf(file: string): string {
  try {
    const { mtimeMs, size, ino } = statSync(file);
    return `${mtimeMs} ${size} ${ino}`;
  } catch {
    return 'missing';
  }
}
