import { accessSync, constants, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join, resolve } from 'node:path';

/**
 * Everything that an installation needs to know about the machine. Tests replace parts of it.
 *
 * @typedef {object} Host
 * @property {NodeJS.ProcessEnv} env
 * @property {string} cache
 * @property {string} platform As Node names it, such as `linux-x64`.
 * @property {{ version: string, path: string }} node The Node that is running.
 * @property {string} micromambaRelease The base URL of the release's assets.
 * @property {(line: string) => void} log
 */

/**
 * @param {Partial<Host>} [overrides]
 * @returns {Host}
 */
export function describeHost(overrides = {}) {
  const env = overrides.env ?? process.env;
  return {
    env,
    cache: cacheFolder(env),
    platform: `${process.platform}-${process.arch}`,
    node: { version: process.version, path: process.execPath },
    micromambaRelease: 'https://github.com/mamba-org/micromamba-releases/releases/latest/download',
    log: (line) => process.stderr.write(`${line}\n`),
    ...overrides,
  };
}

/** @param {NodeJS.ProcessEnv} env */
function cacheFolder({ STEWARD_CACHE_DIR, XDG_CACHE_HOME, HOME }) {
  if (STEWARD_CACHE_DIR) return resolve(STEWARD_CACHE_DIR);
  const base = XDG_CACHE_HOME && isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(HOME || homeFolder(), '.cache');
  return resolve(base, 'kube-steward');
}

function homeFolder() {
  try {
    return homedir();
  } catch {
    throw new Error('This user has no home folder in which to install tools. Set STEWARD_CACHE_DIR.');
  }
}

/**
 * Returns every executable of this name on PATH, in PATH order.
 *
 * @param {string} name
 * @param {NodeJS.ProcessEnv} env
 */
export function findOnPath(name, env) {
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).filter(isProgram);
}

/** @param {string} path */
export function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
