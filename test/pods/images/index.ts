/** Builds the images of the pod tests. Each is kept until something that it is built from changes. */
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { RELEASED_COMMIT } from '../../support/released.ts';
import { CACHE, cached, sh } from '../machine/cache.ts';
import { build, fetchPackages, npm } from './buildah.ts';
import { STAND_INS, standInFiles } from './stand-ins.ts';

const ROOT = path.join(import.meta.dirname, '../../..');

export const RELEASED_CHART = path.join(CACHE, 'released/source/infra/chart');
export const PROJECT = path.join(CACHE, 'project/website-operator');

/** @param name `steward`, `released`, `project`, or a stage of `stand-ins.Dockerfile`. */
export function archiveOf(name) {
  return path.join(CACHE, name, 'image.tar');
}

export async function buildImages(machine) {
  const files = await standInFiles(machine.packages);
  const standIns = [STAND_INS, path.join(import.meta.dirname, 'stand-ins.ts')].map((file) => readFileSync(file));
  for (const target of ['node', 'temporal', 'pause', 'operator', 'nginx']) {
    await cached(target, standIns, () =>
      build({ dockerfile: STAND_INS, context: files, target, archive: archiveOf(target) }, machine),
    );
  }

  const contexts = {
    'node:24-trixie-slim': `container-image://docker-archive:${archiveOf('node')}`,
    helm: `${files}/helm`,
  };
  const buildFrom = (name, context, dockerfile) =>
    build({ dockerfile: path.join(context, dockerfile), context, contexts, archive: archiveOf(name) }, machine);

  await cached('released', [...standIns, RELEASED_COMMIT], async (folder) => {
    const input = sh(['git', 'archive', '--prefix=source/', RELEASED_COMMIT], { cwd: ROOT });
    sh(['tar', '--extract', '--directory', folder], { input });
    await fetchPackages('released', path.join(folder, 'source'));
    await buildFrom('released', path.join(folder, 'source'), 'infra/Dockerfile');
  });

  const inputs = [...standIns, ...sourceFiles().flatMap((file) => [file, readFileSync(path.join(ROOT, file))])];
  await cached('steward', inputs, async () => {
    await fetchPackages('steward', ROOT);
    await buildFrom('steward', ROOT, 'infra/Dockerfile');
  });
  await cached('project', inputs, async () => {
    startProject();
    await buildFrom('project', PROJECT, 'Dockerfile');
  });
}

/** The files that the image and the package are built from. */
function sourceFiles() {
  const included = readFileSync(path.join(ROOT, '.dockerignore'), 'utf8').match(/(?<=^!).+/gm);
  const list = ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard', ...included, ':!infra/chart'];
  const files = String(sh(list, { cwd: ROOT })).split('\0');
  return files.filter((file) => file && existsSync(path.join(ROOT, file)));
}

/** Does what the project's README says. */
function startProject() {
  sh([process.execPath, path.join(ROOT, 'cli/main.ts'), 'init', PROJECT]);
  const tarball = npm(['pack', '--silent', '--pack-destination', PROJECT], ROOT);
  npm(['install', '--prefer-offline', `./${tarball}`], PROJECT);
}
