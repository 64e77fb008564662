import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { cp, mkdtemp, rm } from 'node:fs/promises';
import path from 'node:path';
import { CACHE, cached, sh } from '../machine/cache.ts';
import { runContained } from '../machine/namespaces.ts';

const NPM_CACHE = path.join(CACHE, 'npm');

/** Runs npm on the machine, with the cache from which the builds install. */
export function npm(args, cwd) {
  return String(sh(['npm', '--cache', NPM_CACHE, '--no-audit', '--no-fund', ...args], { cwd })).trim();
}

/** Fills npm's cache with everything in a folder's lock file. */
export function fetchPackages(name, folder) {
  return cached(`${name}-packages`, [readFileSync(path.join(folder, 'package-lock.json'))], async (scratch) => {
    for (const file of ['package.json', 'package-lock.json'])
      await cp(path.join(folder, file), path.join(scratch, file));
    npm(['ci', '--ignore-scripts', '--prefer-offline'], scratch);
    rmSync(path.join(scratch, 'node_modules'), { recursive: true });
  });
}

/**
 * Builds a Dockerfile with buildah, with no network, and writes the image to `archive`.
 * @param contexts Folders or archives that take the place of stages and images, by name.
 */
export async function build({ dockerfile, context, target, contexts = {}, archive }, machine) {
  const scratch = await mkdtemp(path.join(CACHE, 'build-'));
  const [npmrc, policy] = ['npmrc', 'policy.json'].map((name) => path.join(scratch, name));
  writeFileSync(npmrc, `offline=true\nregistry=${npm(['config', 'get', 'registry'])}\n`);
  writeFileSync(policy, JSON.stringify({ default: [{ type: 'insecureAcceptAnything' }] }));
  const command = [
    ['buildah', '--storage-driver=overlay', 'build', '--isolation=chroot', '--format=docker'],
    [`--signature-policy=${policy}`, '--build-arg=TARGETARCH=amd64'],
    [`--volume=${NPM_CACHE}:/root/.npm`, `--volume=${npmrc}:/root/.npmrc:ro`],
    Object.entries(contexts).map((pair) => `--build-context=${pair.join('=')}`),
    target ? [`--target=${target}`] : [],
    [`--file=${dockerfile}`, `--tag=docker-archive:${archive}`, context],
  ].flat();
  try {
    if ((await runContained(command, machine)) !== 0) throw new Error(`buildah could not build ${dockerfile}`);
  } finally {
    await rm(scratch, { recursive: true });
  }
}
