import { lstatSync, mkdtempSync, rmdirSync } from 'node:fs';
import path from 'node:path';
import { codeOf, messageOf, SettingError } from '../../resources/errors.ts';

/**
 * Throws unless the data folder, and the provider's own folder in it, can be written or made. It finds out by writing,
 * since permission bits say nothing of a read-only volume. It leaves nothing behind.
 */
export function requireWritable(dataDir: string, own: string): void {
  for (const folder of [dataDir, path.join(dataDir, own)]) {
    try {
      rmdirSync(mkdtempSync(path.join(nearestExisting(folder), '.steward-')));
    } catch (error) {
      throw new SettingError('STEWARD_DATA_DIR', `cannot write to ${folder} (${codeOf(error) ?? messageOf(error)})`);
    }
  }
}

function nearestExisting(folder: string): string {
  return lstatSync(folder, { throwIfNoEntry: false }) ? folder : nearestExisting(path.dirname(folder));
}
