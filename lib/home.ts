import { homedir } from 'node:os';
import path from 'node:path';

/** Returns a path in the home folder, or undefined if there is no such folder, as for a user with no passwd entry. */
export function inHome(...segments: string[]): string | undefined {
  try {
    const home = homedir();
    return home ? path.join(home, ...segments) : undefined;
  } catch {
    return undefined;
  }
}
