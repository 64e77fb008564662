import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runStep, withNodeFirst } from './child.js';
import { describeHost, findOnPath } from './host.js';
import { withLock } from './lock.js';

/**
 * @typedef {object} LockEntry
 * @property {string} [version]
 * @property {boolean} [link]
 * @property {boolean} [optional]
 * @property {string[]} [os]
 * @property {string[]} [cpu]
 * @property {string[]} [libc]
 */

/**
 * Runs `npm ci` in the project, unless every package in its lock file is installed.
 *
 * @param {string} root
 * @param {string} node The Node to run npm with. npm silently skips optional packages that need a newer Node.
 * @param {Partial<import('./host.js').Host>} [options]
 */
export async function ensurePackages(root, node, options) {
  if (matchesLockFile(root)) return;
  const host = describeHost(options);
  await withLock(host, async () => {
    if (matchesLockFile(root)) return;
    host.log('Installing npm packages');
    // Prefer the user's npm, because the npm that comes with the cached Node does not read the user's global settings.
    const [npm = 'npm'] = findOnPath('npm', host.env);
    // A checkout runs from its source, so it does not need the `prepare` script.
    const args = ['ci', '--include=dev', '--include=optional', '--ignore-scripts', '--no-audit', '--no-fund'];
    const env = withNodeFirst(node, host.env);
    const succeeded = await runStep(() => spawn(npm, args, { cwd: root, env, stdio: ['ignore', 2, 2] }));
    if (!succeeded) throw new Error(`npm ci failed in ${root}`);
  });
}

/**
 * Packages that the developer added or linked do not count as a mismatch.
 *
 * @param {string} root
 */
function matchesLockFile(root) {
  const locked = readEntries(join(root, 'package-lock.json'));
  /** @type {Record<string, LockEntry>} */
  let installed;
  try {
    // Every npm command writes this file last, so it is missing after an interrupted installation.
    installed = readEntries(join(root, 'node_modules', '.package-lock.json'));
  } catch {
    return false;
  }
  const libc = currentLibc();
  return Object.entries(locked).every(([path, entry]) => {
    if (!path.startsWith('node_modules/')) return true;
    const actual = installed[path];
    if (actual === undefined) return entry.optional === true && !isBuiltForThisMachine(entry, libc);
    return (actual.link === true || actual.version === entry.version) && existsSync(join(root, path));
  });
}

/**
 * @param {string} path
 * @returns {Record<string, LockEntry>}
 */
function readEntries(path) {
  try {
    return JSON.parse(readFileSync(path, 'utf8')).packages;
  } catch (cause) {
    throw new Error(`Cannot read ${path}`, { cause });
  }
}

/**
 * Tools ship their native code as optional packages, one for each platform, and do not run without it.
 *
 * @param {LockEntry} entry
 * @param {string} libc
 */
function isBuiltForThisMachine(entry, libc) {
  return (
    entry.os?.includes(process.platform) && entry.cpu?.includes(process.arch) && (entry.libc?.includes(libc) ?? true)
  );
}

function currentLibc() {
  const maps = '/proc/self/maps';
  return existsSync(maps) && readFileSync(maps, 'utf8').includes('/ld-musl-') ? 'musl' : 'glibc';
}
