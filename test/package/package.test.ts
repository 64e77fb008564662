/** The package as users get it, in folders outside the checkout. Only npm reaches beyond loopback, to install. */
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import manifest from '../../package.json' with { type: 'json' };
import { APPS, createApp, deployApps, refusalsOf } from '../support/apps.ts';
import { eventually } from '../support/eventually.ts';
import { ROOT, scratchFolder } from '../support/program.ts';
import { createPolicy, isHeld } from '../support/rollouts.ts';
import { followTutorial } from '../support/tutorial.ts';
import { World } from '../support/world.ts';

const FIRST_EXAMPLES = [
  'keptn-workload/shop/web',
  'kpack-image/cf-workloads/billing',
  ...['aws', 'gcp', 'azure'].map((cloud) => `scaling-group/${cloud}-workers`),
  'cluster-catalog/demo',
  'cluster-catalog-v1/demo',
  'bundle/greeter-v1',
  'bundle/greeter-v2',
  'bundle-instance/greeter',
];
const LONG = 10 * 60_000;
const NPM_FLAGS = ['--no-audit', '--no-fund', '--prefer-offline'];

/** A user's shell: nothing of the npm script that runs these tests, and the machine's own Node, however old. */
const modern = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_)|^npm_config_local/.test(name)),
);
modern.PATH = modern.PATH.split(path.delimiter)
  .filter((folder) => !folder.includes('node_modules'))
  .join(path.delimiter);
const plain = { ...modern, PATH: modern.PATH.replace(/^[^:]*kube-steward[^:]*:/, '') };

async function sh(cwd, [program, ...args], env = plain) {
  const { stdout, stderr } = await promisify(execFile)(program, args, { cwd, env, maxBuffer: Infinity }).catch(
    (error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    },
  );
  return { stdout, stderr };
}

let lastPackages;

/** Only the first installation starts from nothing. Unpacking the dependencies again would take most of a minute. */
function movePackagesTo(folder) {
  const packages = path.join(folder, 'node_modules');
  if (lastPackages) {
    rmSync(path.join(lastPackages, manifest.name), { recursive: true });
    renameSync(lastPackages, packages);
  }
  lastPackages = packages;
}

async function install(folder, source, env) {
  movePackagesTo(folder);
  await sh(folder, ['npm', 'install', ...NPM_FLAGS, source], env);
}

async function installed(source) {
  const folder = scratchFolder('user');
  writeFileSync(path.join(folder, 'package.json'), '{}');
  await install(folder, source);
  return folder;
}

const children = [];
afterEach(() => {
  for (const child of children.splice(0)) child.kill('SIGKILL');
});

/** Resolves once it has printed this text. */
function start(cwd, args, text, env) {
  return startProgram(cwd, ['npx', '--no', '--', 'steward', ...args], text, env);
}

async function startProgram(cwd, [program, ...args], text, env) {
  const child = spawn(program, args, { cwd, env: { ...plain, ...env }, detached: true });
  children.push(child);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  const closed = once(child, 'close');
  await eventually(() => expect(child.exitCode !== null || output.includes(text)).toBe(true), LONG);
  expect(output).toContain(text);
  return { output: () => output, interrupt: () => (process.kill(-Number(child.pid), 'SIGINT'), closed) };
}

async function expectWorking(folder) {
  const sandbox = await start(folder, ['sandbox'], '\nReady.');
  for (const id of FIRST_EXAMPLES) expect(sandbox.output()).toMatch(new RegExp(`${id} +Converged\n`));

  const { ports } = JSON.parse(readFileSync(path.join(folder, '.sandbox/sandbox.json'), 'utf8'));
  const replica = await start(folder, ['run', '--roles', 'dispatcher,controller'], '"msg":"ready"', {
    KUBECONFIG: path.join(folder, '.sandbox/kubeconfig'),
    TEMPORAL_ADDRESS: `127.0.0.1:${ports.temporal}`,
    STEWARD_HTTP_ADDRESS: '127.0.0.1:0',
  });
  const { stdout } = await sh(folder, ['npx', '--no', '--', 'steward', 'reconcile', 'keptnworkload/web', '-n', 'shop']);
  expect(stdout).toContain('converged');

  await replica.interrupt();
  expect(replica.output()).toContain('"msg":"stopped"');
  await sandbox.interrupt();
  expect(sandbox.output()).toContain('Stopping');
}

let tarball, files;
beforeAll(async () => {
  const folder = scratchFolder('pack');
  const { stdout } = await sh(ROOT, ['npm', 'pack', '--json', '--pack-destination', folder]);
  const [packed] = Object.values(JSON.parse(stdout));
  [tarball, files] = [path.join(folder, packed.filename), packed.files.map((file) => file.path)];
}, LONG);

test('it holds built code, types and the examples, and nothing else', () => {
  const needed =
    /^(package\.json|README\.md|dist\/package\.json|dist\/examples\/(.*\.yaml|website\/[^/]+)|dist\/.*\.(js|d\.ts))$/;
  expect(files.filter((file) => !needed.test(file) || /test\/|custom-controller/.test(file))).toEqual([]);
  const entries = [...Object.values(manifest.exports), manifest.bin.steward, 'dist/workflow-bundle.js'];
  expect(files).toEqual(expect.arrayContaining(entries.map((entry) => path.normalize(entry))));
});

test('from npm pack, the sandbox and run work', async () => expectWorking(await installed(tarball)), LONG);

test(
  'from git, at the last commit, the sandbox and run work',
  async () => expectWorking(await installed(`git+file://${ROOT}`)),
  LONG,
);

test(
  'a program that was written against 0.1.0 compiles and passes unchanged',
  async () => {
    const folder = scratchFolder('released');
    cpSync(path.join(ROOT, 'test/fixtures/programs/0.1.0'), folder, { recursive: true });
    await install(folder, tarball, modern);
    await sh(folder, ['npm', 'run', 'check', '--', '--project', 'tsconfig.every-export.json'], modern);
    const { stderr } = await sh(folder, ['npm', 'test', '--', '-t', 'a record is set'], modern);
    expect(stderr).toMatch(/Tests: +1 skipped, 1 passed/);
  },
  LONG,
);

test(
  'the example controller type-checks against it, and passes its tests and the fault sweep',
  async () => {
    const folder = scratchFolder('example');
    cpSync(path.join(ROOT, 'examples/custom-controller'), folder, { recursive: true });
    cpSync(path.join(ROOT, 'test/fixtures/built-in-kinds'), folder, { recursive: true });
    await install(folder, tarball, modern);
    await sh(folder, ['npm', 'run', 'check'], modern);
    await sh(folder, ['npm', 'run', 'check', '--', '--project', 'tsconfig.kinds.json'], modern);
    await sh(folder, ['node', 'kinds-main.ts', 'prebuild', 'kinds-bundle.js'], modern);
    expect((await sh(folder, ['npm', 'test'], modern)).stderr).toMatch(/Tests: +2 passed, 2 total/);

    // Types that had decayed to `any` would pass too.
    const file = path.join(folder, 'controller.ts');
    writeFileSync(
      file,
      readFileSync(file, 'utf8')
        .replace('setStatus({ ip })', 'setStatus({ ip: 1 })')
        .replace('dns.lookUp(host)', 'dns.lookUp(1)'),
    );
    await expect(sh(folder, ['npm', 'run', 'check'], modern)).rejects.toThrow(
      /controller\.ts\(\d+,\d+\): error[^]*controller\.ts\(\d+,\d+\): error/,
    );
  },
  LONG,
);

test(
  'the example database type-checks against it, and passes its test and a sample of the fault sweep',
  async () => {
    const folder = scratchFolder('database');
    cpSync(path.join(ROOT, 'examples/database'), folder, { recursive: true });
    await install(folder, tarball, modern);
    await sh(folder, ['npm', 'run', 'check'], modern);
    expect((await sh(folder, ['npm', 'test'], { ...modern, SWEEP_SAMPLE: '3' })).stdout).toMatch(/pass 2\n.*fail 0/);
  },
  LONG,
);

test(
  "a change policy holds a user's own controller, which has the RBAC of its manifests, until the approval",
  async () => {
    const folder = scratchFolder('apps');
    cpSync(APPS, folder, { recursive: true });
    writeFileSync(path.join(folder, 'package.json'), '{"type":"module"}');
    await install(folder, tarball, modern);
    const world = new World();
    let steward;
    try {
      await world.start('apps');
      steward = await start(folder, ['run', '--controllers', 'change-policy'], '"msg":"ready"', {
        KUBECONFIG: world.stack.kubernetes.stewardKubeconfig,
        TEMPORAL_ADDRESS: world.stack.temporal.address,
        STEWARD_HTTP_ADDRESS: '127.0.0.1:0',
      });
      const pods = await deployApps(world, folder);
      const app = await createApp(world, 'default', 'web');
      const policy = await createPolicy(world, 'apps', { controller: 'app', waves: [{ name: 'all', approval: true }] });

      await app.want('v2');
      await isHeld(app, 'ChangePolicy apps holds the change v1 → v2, which waits for an approval');
      await app.runs('v1');
      await policy.approveWave();
      await app.runs('v2');
      await policy.is('Idle');
      expect(refusalsOf(Object.values(pods))).toEqual([]);
    } finally {
      await steward?.interrupt();
      await world.stop();
    }
  },
  LONG,
);

test(
  'the tutorial works as it is written',
  async () => {
    const folder = path.join(scratchFolder('tutorial'), 'sites');
    mkdirSync(folder);
    movePackagesTo(folder);
    // The package has just been built, so `npm pack` need not run the script that builds it.
    const env = {
      ...modern,
      npm_config_ignore_scripts: 'true',
      npm_config_prefer_offline: 'true',
      npm_config_audit: 'false',
    };
    const markdown = readFileSync(path.join(ROOT, 'docs/writing-a-controller.md'), 'utf8');
    let dev;
    try {
      await followTutorial(markdown.replaceAll('~/sites', folder), folder, {
        run: async (script) => (await sh(ROOT, ['bash', '-c', script], env)).stdout,
        start: async (script) => (dev = await startProgram(ROOT, ['bash', '-c', script], ' ready\n', env)).output,
      });
    } finally {
      await dev?.interrupt();
    }
    expect(readFileSync(path.join(folder, 'orders.txt'), 'utf8')).toMatch(/^hello\.example \S+\n$/);
  },
  LONG,
);
