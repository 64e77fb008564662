import { spawn } from 'node:child_process';
import { basename, join } from 'node:path';
import { runStep } from './child.js';
import { FatalError } from './failure.js';
import { findOnPath, isProgram } from './host.js';
import { ensureMicromamba } from './installer.js';

/** @typedef {import('./host.js').Host} Host */

const PROGRESS_MS = 15_000;
// Installers exit with 1 whatever went wrong, so only their words tell a missing build from a missing network.
const UNSOLVABLE = /Could not solve for environment|nothing provides|PackagesNotFound|UnsatisfiableError/;
const UNREACHABLE = /Download error|Subdir \S+ not loaded|Conda(HTTP|SSL)Error/;

/**
 * The fastest installer that the user has, or else a micromamba of our own.
 *
 * @param {Host} host
 */
export async function ensureInstaller(host) {
  const { env } = host;
  const candidates = [
    ...findOnPath('micromamba', env),
    env.MAMBA_EXE,
    ...findOnPath('mamba', env),
    ...findOnPath('conda', env),
    env.CONDA_EXE,
  ];
  return candidates.find((path) => path !== undefined && isProgram(path)) ?? (await ensureMicromamba(host));
}

/**
 * @param {Host} host
 * @param {{ installer: string, spec: string, prefix: string }} request
 * @returns {Promise<'installed' | 'unavailable'>}
 */
export async function createEnvironment(host, { installer, spec, prefix }) {
  // Not --quiet, with which micromamba also hides its errors.
  const args = ['create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', spec];
  const env = {
    ...host.env,
    CONDA_PKGS_DIRS: join(host.cache, 'downloads'),
    CONDA_REGISTER_ENVS: 'false',
  };
  let output = '';
  const progress = setInterval(() => host.log(`  still installing ${spec}`), PROGRESS_MS);
  const succeeded = await runStep(() => {
    const child = spawn(installer, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding('utf8').on('data', (text) => (output += text));
    return child;
  }).finally(() => clearInterval(progress));

  if (succeeded) return 'installed';
  const lines = [...new Set(output.split('\n'))].filter((line) => line.trim() !== '');
  const message = [`${basename(installer)} could not install ${spec}:`, ...lines.slice(-15)].join('\n  ');
  if (UNREACHABLE.test(output)) throw new FatalError(message);
  if (UNSOLVABLE.test(output)) return 'unavailable';
  throw new Error(message);
}
