import { lstatSync, mkdtempSync, rmdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { inHome } from '../../lib/home.ts';
import type { Environment } from '../../resources/environment.ts';
import { codeOf, messageOf, SettingError } from '../../resources/errors.ts';

const SETTING = 'STEWARD_DATA_DIR';

/** One for the process, which all its providers share. */
let temporary: string | undefined;

/** The folder is only a cache, so a temporary one will do for a user whose home cannot hold it. */
export function readDataDir(env: Environment): string {
  const named = env.text(SETTING);
  if (named) return path.resolve(named);
  const cache = env.text('XDG_CACHE_HOME') ?? inHome('.cache');
  const usual = cache && path.resolve(cache, 'kube-steward', 'data');
  return usual && !obstacleIn(usual) ? usual : (temporary ??= createTemporary());
}

/** Throws unless the data folder and the provider's subfolder can be written or created. */
export function requireWritable(dataDir: string, own: string): void {
  for (const folder of [dataDir, path.join(dataDir, own)]) requireWritableFolder(folder);
}

function requireWritableFolder(folder: string): void {
  const obstacle = obstacleIn(folder);
  if (obstacle) throw new SettingError(SETTING, `cannot write to ${folder} (${obstacle})`);
}

function createTemporary(): string {
  requireWritableFolder(tmpdir());
  const folder = mkdtempSync(path.join(tmpdir(), 'steward-data-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Returns why a write fails, if it does. It tries one, because permission bits do not reveal a read-only volume. */
function obstacleIn(folder: string): string | undefined {
  try {
    rmdirSync(mkdtempSync(path.join(nearestExisting(folder), '.steward-')));
    return undefined;
  } catch (error) {
    return codeOf(error) ?? messageOf(error);
  }
}

function nearestExisting(folder: string): string {
  return lstatSync(folder, { throwIfNoEntry: false }) ? folder : nearestExisting(path.dirname(folder));
}
