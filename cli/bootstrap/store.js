// Each package and range has a folder in the cache. A conda prefix cannot be renamed, so an installation goes to a
// prefix of its own in that folder, and counts only once the link `current` points to it.
import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createEnvironment } from './conda.js';
import { isProgram } from './host.js';

/** @typedef {import('./catalog.js').Package} Package */
/** @typedef {import('./host.js').Host} Host */

/**
 * @param {Host} host
 * @param {Package} pkg
 */
export function folderOf({ cache, platform }, { name, range }) {
  return join(cache, platform, `${name}-${createHash('sha256').update(range).digest('hex').slice(0, 8)}`);
}

/**
 * @param {Host} host
 * @param {Package} pkg
 * @param {string} program
 */
export function findInstalled(host, pkg, program) {
  const path = join(folderOf(host, pkg), 'current', 'bin', pkg.program ?? program);
  return isProgram(path) ? path : undefined;
}

/**
 * When conda-forge was found to lack the package, if it was.
 *
 * @param {Host} host
 * @param {Package} pkg
 */
export function unavailableAt(host, pkg) {
  try {
    return statSync(join(folderOf(host, pkg), 'unavailable')).mtimeMs;
  } catch {
    return undefined;
  }
}

/**
 * Installs the package, or notes that it is unavailable. Call it under the lock.
 *
 * @param {Host} host
 * @param {Package} pkg
 * @param {string | undefined} installer
 */
export async function install(host, pkg, installer) {
  const folder = folderOf(host, pkg);
  const spec = `${pkg.name}${pkg.range}`;
  // The installer of a killed run may still be writing to its prefix: hence the retries, and the new name.
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  mkdirSync(folder, { recursive: true });
  const prefix = randomUUID().slice(0, 8);

  const outcome = installer && (await createEnvironment(host, { installer, spec, prefix: join(folder, prefix) }));
  if (outcome === 'installed') symlinkSync(prefix, join(folder, 'current'));
  else writeFileSync(join(folder, 'unavailable'), `${spec}\n`);
}
