/** The versions of Steward that the benchmark runs: this checkout and the first release, each built as for its image. */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { describeHost } from '../../cli/bootstrap/host.js';
import { launchOptionsOfImage } from '../support/image.ts';
import { ROOT } from '../support/program.ts';
import { RELEASED_COMMIT } from '../support/released.ts';

const QUIET = { stdio: ['ignore', 'ignore', 'inherit'] };

let isTiny = false;
let current;

/** A tiny run builds nothing. It runs the sources, and lets their figures stand in for the release's. */
export function prepareVersions(tiny) {
  isTiny = tiny;
  if (!tiny) execFileSync(process.execPath, ['infra/build.js'], { ...QUIET, cwd: ROOT });
  current = tiny ? { main: path.join(ROOT, 'cli/main.ts'), ...launchOptionsOfImage(ROOT) } : builtIn(ROOT);
}

/** `main` is the file that Node runs, with `nodeFlags` and `env`. */
export const currentVersion = () => current;

/** Takes the same measurement of both versions. */
export async function ofBothVersions(measurement) {
  const now = await measurement(current);
  return { now, released: isTiny ? now : await measurement(builtIn(releaseFolder())) };
}

function builtIn(root) {
  const { nodeFlags, env } = launchOptionsOfImage(root);
  const [main, bundle] = ['cli/steward.js', 'workflow-bundle.js'].map((file) => path.join(root, 'dist', file));
  return { main, nodeFlags, env: { ...env, STEWARD_WORKFLOW_BUNDLE: bundle } };
}

/** The release has its own packages. Installing them also builds it. */
function releaseFolder() {
  const folder = path.join(describeHost().cache, 'bench', RELEASED_COMMIT);
  if (existsSync(folder)) return folder;

  console.error(`Building ${RELEASED_COMMIT} in ${folder}`);
  const cwd = `${folder}.partial`;
  rmSync(cwd, { recursive: true, force: true });
  mkdirSync(cwd, { recursive: true });
  const input = execFileSync('git', ['archive', RELEASED_COMMIT], { cwd: ROOT, maxBuffer: Infinity });
  execFileSync('tar', ['-x'], { cwd, input });
  execFileSync('npm', ['ci', '--no-audit', '--no-fund'], { ...QUIET, cwd });
  renameSync(cwd, folder);
  return folder;
}
