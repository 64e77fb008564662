// Builds the images, and runs each test file on a new node. Arguments select files by a part of their names.
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { describeHost } from '../../cli/bootstrap/host.js';
import { ensureTools } from '../../cli/bootstrap/tools.js';
import { TOOLS } from '../../cli/bootstrap/catalog.js';
import { buildImages } from './images/index.ts';
import { runContained, whyNoPods } from './machine/namespaces.ts';
import { unpackPackages } from './machine/packages.ts';

const JEST = [
  [process.execPath, '--experimental-vm-modules', '--disable-warning=ExperimentalWarning'],
  ['node_modules/jest/bin/jest.js', '--selectProjects=pods', '--verbose', '--forceExit', '--testTimeout=420000'],
].flat();

const words = process.argv.slice(2);
const isChosen = (name) => words.length === 0 || words.some((word) => name.includes(word));
const files = readdirSync(import.meta.dirname).filter((name) => name.endsWith('.test.ts') && isChosen(name));
const obstacle = files.length === 0 ? `no test file's name contains ${words.join(' or ')}` : whyNoPods();
if (obstacle) {
  console.error(`The pod tests cannot run: ${obstacle}.`);
  process.exit(1);
}

// The signal's default would end this process before it has removed its cgroups.
const interrupted = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interrupted.abort());

await ensureTools(TOOLS);
const machine = { packages: await unpackPackages(), signal: interrupted.signal };
await buildImages(machine);

const env = { STEWARD_CACHE_DIR: describeHost().cache, KEEP_TEST_FILES: process.env.KEEP_TEST_FILES };
const failed = [];
for (const file of files) {
  const command = [...JEST, '--runTestsByPath', path.join(import.meta.dirname, file)];
  if (interrupted.signal.aborted || (await runContained(command, { ...machine, env })) !== 0) failed.push(file);
}
console.error(failed.length > 0 ? `These files did not pass: ${failed.join(', ')}` : 'All files passed.');
process.exitCode = failed.length > 0 ? 1 : 0;
