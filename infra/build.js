// Builds `dist/`, because Node does not strip types under `node_modules`. npm may run this on Node 20.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');

rmSync(dist, { recursive: true, force: true });
const tsc = join(root, 'node_modules/typescript/bin/tsc');
// Keep standard output clean, because `npm pack` prints the name of its tarball there.
execFileSync(process.execPath, [tsc, '--project', 'tsconfig.build.json'], { cwd: root, stdio: ['ignore', 2, 2] });
chmodSync(join(dist, 'cli/steward.js'), 0o755);

// The sandbox applies the examples, so the package includes them.
const programs = ['custom-controller', 'database'].map((name) => join(root, 'examples', name));
cpSync(join(root, 'examples'), join(dist, 'examples'), { recursive: true, filter: (path) => !programs.includes(path) });

/** @type {typeof import('../workers/program/workflow-bundle.ts')} */
const { bundleWorkflows } = await import(pathToFileURL(join(dist, 'workers/program/workflow-bundle.js')).href);
// The modules need Node 24 to load, so their controllers are found by file name.
const controllerFiles = readdirSync(join(dist, 'controllers'), { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.controller.js'))
  .map((file) => join(dist, 'controllers', file))
  .sort();
writeFileSync(join(dist, 'workflow-bundle.js'), await bundleWorkflows({ controllerFiles }));
