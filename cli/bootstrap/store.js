// Each package and version range has a folder in the cache. A conda prefix cannot be renamed, so each installation gets
// a new prefix in that folder, and counts as complete only once the symlink `current` points to it.
import { spawn } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { runStep } from './child.js';
import { isProgram } from './host.js';

/** @typedef {import('./catalog.js').Package} Package */
/** @typedef {import('./host.js').Host} Host */

const PROGRESS_MS = 15_000;
// Installers exit with 1 for every failure, so only their output distinguishes a missing build from a network error.
const UNSOLVABLE = /Could not solve for environment|nothing provides|PackagesNotFound|UnsatisfiableError/;
const UNREACHABLE = /Download error|Subdir \S+ not loaded|Conda(HTTP|SSL)Error/;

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
 * Returns the time at which conda-forge was found to have no build of the package, or undefined.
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
 * Installs the package, or records that it is unavailable. The caller must hold the lock.
 *
 * @param {Host} host
 * @param {Package} pkg
 * @param {string | undefined} installer
 */
export async function install(host, pkg, installer) {
  const folder = folderOf(host, pkg);
  const spec = `${pkg.name}${pkg.range}`;
  // The installer of a killed run may still be writing to its prefix, so retry the removal and use a new name.
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  mkdirSync(folder, { recursive: true });
  const prefix = randomUUID().slice(0, 8);

  if (installer && (await createEnvironment(host, installer, spec, join(folder, prefix)))) {
    symlinkSync(prefix, join(folder, 'current'));
  } else {
    writeFileSync(join(folder, 'unavailable'), `${spec}\n`);
    host.log(`  no build for ${host.platform}; looking on PATH`);
  }
}

/**
 * Returns false if conda-forge has no build that matches the spec. Throws on any other failure.
 *
 * @param {Host} host
 * @param {string} installer
 * @param {string} spec
 * @param {string} prefix
 */
async function createEnvironment(host, installer, spec, prefix) {
  // --quiet is left out because it makes micromamba hide its errors too.
  const args = ['create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', spec];
  const env = { ...host.env, CONDA_PKGS_DIRS: join(host.cache, 'downloads'), CONDA_REGISTER_ENVS: 'false' };
  let output = '';
  const progress = setInterval(() => host.log(`  still installing ${spec}`), PROGRESS_MS);
  const succeeded = await runStep(() => {
    const child = spawn(installer, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding('utf8').on('data', (text) => (output += text));
    return child;
  }).finally(() => clearInterval(progress));

  if (succeeded) return true;
  if (UNSOLVABLE.test(output) && !UNREACHABLE.test(output)) return false;
  const lines = [...new Set(output.split('\n'))].filter((line) => line.trim() !== '');
  throw new Error([`${basename(installer)} could not install ${spec}:`, ...lines.slice(-15)].join('\n  '));
}
