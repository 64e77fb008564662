/** The image's build steps, on a small made-up application. The deployment test runs them on Steward itself. */
import { existsSync, mkdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { steward } from '../../../controllers/index.ts';
import { runCommand } from '../../support/commands.ts';
import { node, ROOT, scratchFolder } from '../../support/program.ts';

const COMPUTE = 'node_modules/@google-cloud/compute';
const BRIDGE = 'node_modules/@temporalio/core-bridge';

const KEPT = {
  'package.json': JSON.stringify({ dependencies: { '@google-cloud/compute': '*', worker: '*' } }),
  'dist/main.js': "import { run } from 'worker'; // Users import from 'kube-steward'.",
  'dist/cloud/gcp.js': "export const load = () => import('@google-cloud/compute/build/used.js');",
  'dist/examples/controller.ts': '',
  'node_modules/worker/index.js': "require('@temporalio/core-bridge');",
  'node_modules/worker/on-first-use.js': '',
  [`${BRIDGE}/index.js`]: 'require(`./releases/${process.arch}/index.js`);',
  [`${BRIDGE}/releases/${process.arch}/index.js`]: '',
  [`${BRIDGE}/sdk-core/LICENSE.txt`]: '',
  [`${COMPUTE}/build/used.js`]: "require('./model.json');",
  [`${COMPUTE}/build/model.json`]: '{}',
  'node_modules/webpack/LICENSE': '',
};
const DELETED = [
  'node_modules/worker/index.d.ts',
  'node_modules/worker/index.js.map',
  'node_modules/webpack/index.js',
  'node_modules/@swc/core-linux-arm64-gnu/swc.node',
  `${BRIDGE}/releases/other/index.js`,
  `${COMPUTE}/build/licenses_client.js`,
];

let app;
const step = (name, ...args) => node([path.join(ROOT, 'infra/image', name), ...args], {}, app);
const check = () => step('check.ts', 'node_modules', 'dist');

beforeEach(() => {
  app = scratchFolder('app');
  for (const file of [...Object.keys(KEPT), ...DELETED]) {
    mkdirSync(path.dirname(path.join(app, file)), { recursive: true });
    writeFileSync(path.join(app, file), KEPT[file] ?? '');
  }
});

test('pruning keeps the licences and all that may be loaded, at the start or later, and deletes the rest', async () => {
  expect(await step('prune.ts')).toMatchObject({ code: 0 });
  const left = [...Object.keys(KEPT), ...DELETED].filter((file) => existsSync(path.join(app, file)));
  expect(left).toEqual(Object.keys(KEPT));
  expect(await check()).toMatchObject({ code: 0, stdout: 'The image adds 1 MB to its base.\n' });
});

test('the check fails if a file is gone that only a later import needs', async () => {
  rmSync(path.join(app, COMPUTE, 'build/model.json'));
  expect(await check()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Cannot find module './model.json'"),
  });
});

test('the check fails above 350 MB', async () => {
  truncateSync(path.join(app, 'node_modules/worker/on-first-use.js'), 350_000_000);
  const stderr = expect.stringContaining('adds 351 MB to its base, and the limit is 350 MB');
  expect(await check()).toMatchObject({ code: 1, stderr });
});

test('prebuild needs no bundler if the program comes with a bundle', async () => {
  const [prebuiltPath, file] = ['dist/main.js', 'bundle.js'].map((name) => path.join(app, name));
  expect(await runCommand({ ...steward, prebuiltPath }, ['prebuild', file], {})).toMatchObject({ code: 0 });
  expect(readFileSync(file, 'utf8')).toBe(KEPT['dist/main.js']);
});
