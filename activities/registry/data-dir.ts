import { lstatSync, mkdtempSync, rmdirSync } from 'node:fs';
import path from 'node:path';
import { codeOf, messageOf, SettingError } from '../../resources/errors.ts';

/**
 * Throws unless the data folder and the provider's subfolder can be written or created. It tests this with a temporary
 * write, because permission bits do not reveal a read-only volume.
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
