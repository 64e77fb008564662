import { createHash } from 'node:crypto';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { explain } from './failure.js';
import { findOnPath, isProgram } from './host.js';

const DOWNLOAD_TIMEOUT_MS = 300_000;

/** @type {Record<string, string>} */
const ASSETS = {
  'linux-x64': 'micromamba-linux-64',
  'linux-arm64': 'micromamba-linux-aarch64',
  'linux-ppc64': 'micromamba-linux-ppc64le',
  'darwin-x64': 'micromamba-osx-64',
  'darwin-arm64': 'micromamba-osx-arm64',
};

/**
 * Returns the path of the fastest conda installer that the user has, or else downloads micromamba. Returns undefined if
 * micromamba has no release for this platform. The caller must hold the lock.
 *
 * @param {import('./host.js').Host} host
 */
export async function ensureInstaller({ env, cache, platform, micromambaRelease, log }) {
  const candidates = [
    ...findOnPath('micromamba', env),
    env.MAMBA_EXE,
    ...findOnPath('mamba', env),
    ...findOnPath('conda', env),
    env.CONDA_EXE,
  ];
  const found = candidates.find((path) => path !== undefined && isProgram(path));
  if (found) return found;

  const asset = ASSETS[platform];
  if (asset === undefined) return undefined;
  // micromamba refuses to run under any other file name.
  const path = join(cache, platform, 'micromamba');
  if (isProgram(path)) return path;

  const url = `${micromambaRelease}/${asset}`;
  log(`Found no micromamba, mamba or conda; fetching ${url}`);
  const published = /^[0-9a-f]{64}\b/.exec(String(await download(`${url}.sha256`)))?.[0];
  if (published === undefined) throw new Error(`${url}.sha256 does not hold a SHA-256 checksum`);
  const program = await download(url);
  const actual = createHash('sha256').update(program).digest('hex');
  if (actual !== published) throw new Error(`${url} was discarded: its checksum is ${actual}, not ${published}`);

  await mkdir(dirname(path), { recursive: true });
  await writeFile(`${path}.partial`, program, { mode: 0o755 });
  await rename(`${path}.partial`, path);
  return path;
}

/** @param {string} url */
async function download(url) {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    throw new Error(`Cannot fetch ${url} (${explain(error)}). Try again, or put micromamba, mamba or conda on PATH.`);
  }
}
