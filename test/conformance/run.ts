import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { findOnPath } from '../../cli/bootstrap/host.js';

const [folder, ...jestArguments] = process.argv.slice(2);
// npm runs scripts in the repository, but the user meant the folder as seen from where they were.
const dir = folder && path.resolve(process.env.INIT_CWD ?? '.', folder);
if (!dir || !existsSync(path.join(dir, 'keptn'))) {
  console.error("Usage: npm run test:conformance -- <folder with upstream's CRDs and samples>; see CONTRIBUTING.md");
  process.exit(2);
}

const missing = ['docker-registry', 'zstd', 'tar'].filter((name) => findOnPath(name, process.env).length === 0);
if (missing.length > 0) {
  console.error(
    `The conformance suite needs these on PATH: ${missing.join(', ')}. Debian and Ubuntu have packages of those names. ` +
      'Elsewhere, docker-registry is the program `registry` of https://github.com/distribution/distribution.',
  );
  process.exit(2);
}

const jest = ['run', '--silent', 'jest', '--', '--selectProjects=conformance', '--verbose', ...jestArguments];
process.exit(spawnSync('npm', jest, { stdio: 'inherit', env: { ...process.env, UPSTREAM_DIR: dir } }).status ?? 1);
