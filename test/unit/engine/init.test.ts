import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import { programNameFor } from '../../../cli/commands/init/name.ts';
import manifest from '../../../package.json' with { type: 'json' };
import { commandLine } from '../../../resources/command-line.ts';
import { node, ROOT, scratchFolder } from '../../support/program.ts';

const init = (cwd, ...args) => node([path.join(ROOT, 'cli/main.ts'), 'init', ...args], {}, cwd);

describe('a new project', () => {
  const parent = scratchFolder('init');
  const folder = path.join(parent, 'teams', 'My Shop');
  const read = (file) => readFileSync(path.join(folder, file), 'utf8');
  const inProject = (...args) => node(args, {}, folder);
  let result;

  beforeAll(async () => {
    result = await init(parent, 'teams/My Shop');
    // This checkout stands in for the package. Node and tsc both follow the link, and so find its sources.
    const [source, modules] = [path.join(parent, 'source'), path.join(parent, 'node_modules')];
    const exports = { '.': 'index.ts', './kinds': 'resources/kinds/index.ts', './testing': 'infra/testing/index.ts' };
    for (const dir of [source, modules]) mkdirSync(dir);
    symlinkSync(ROOT, path.join(source, 'checkout'));
    symlinkSync(source, path.join(modules, manifest.name));
    symlinkSync(path.join(ROOT, 'node_modules/@types'), path.join(modules, '@types'));
    const linked = Object.fromEntries(Object.entries(exports).map(([name, file]) => [name, `./checkout/${file}`]));
    writeFileSync(path.join(source, 'package.json'), JSON.stringify({ type: 'module', exports: linked }));
  });

  test('init says how it has adjusted the name, and prints the next commands', () => {
    expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining('The program is named my-shop') });
    expect(result.stdout).toContain("  cd 'teams/My Shop'\n");
    expect(result.stdout).toContain(
      `  npm install ./kube-steward-${manifest.version}.tgz\n  npm test\n  npm run dev\n`,
    );
  });

  test("it has every file of the example, its own name, and this repository's versions", () => {
    const example = readdirSync(path.join(ROOT, 'examples/website')).map((file) => file.replace(/^git/, '.git'));
    expect(readdirSync(folder).sort()).toEqual(example.sort());
    expect(example.filter((file) => read(file).includes('website-operator'))).toEqual([]);
    const { name, dependencies, devDependencies } = JSON.parse(read('package.json'));
    expect([name, dependencies]).toEqual(['my-shop', { 'kube-steward': `^${manifest.version}` }]);
    expect(manifest.devDependencies).toMatchObject(devDependencies);
  });

  test('its tests of single passes pass under node:test', async () => {
    const { code, stdout } = await inProject('--test', '--test-reporter=tap', 'controller.test.ts');
    expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining('# pass 3\n') });
  });

  test('it type-checks, and a pass and runPass take their types from the controller', async () => {
    for (const name of ['pass-types', 'run-pass-types'])
      writeFileSync(path.join(parent, `${name}.mts`), readFileSync(path.join(ROOT, `test/fixtures/${name}.ts`)));
    const config = {
      extends: path.join(folder, 'tsconfig.json'),
      compilerOptions: { allowJs: true, lib: ['esnext'] },
      include: [folder, '*.mts'],
    };
    writeFileSync(path.join(parent, 'tsconfig.json'), JSON.stringify(config));
    const tsc = path.join(ROOT, 'node_modules/typescript/bin/tsc');
    expect(await inProject(tsc, '--project', parent)).toEqual({ code: 0, stdout: '', stderr: '' });
  });

  test('its image runs as the user that its Deployments ask for', async () => {
    const { stdout, stderr } = await inProject('main.ts', 'manifests', '--image', 'shop:1', '-n', 'shop');
    const objects = stdout
      .split(/^---\n/m)
      .filter(Boolean)
      .map((text) => load(text));
    const pods = objects.filter(({ kind }) => kind === 'Deployment').map(({ spec }) => spec.template.spec);
    const users = pods.map(({ securityContext }) => `USER ${securityContext.runAsUser}:${securityContext.runAsGroup}`);
    const user = /^USER .*/m.exec(read('Dockerfile'))[0];
    expect({ users, stderr }).toEqual({ users: [user, user], stderr: '' });
  });
});

test('init writes nothing if one of its files exists, even as a broken link', async () => {
  const folder = scratchFolder('init');
  writeFileSync(path.join(folder, 'main.ts'), 'mine');
  symlinkSync('nowhere', path.join(folder, 'Dockerfile'));
  const { code, stderr } = await init(folder, '.', '--name', 'shop');
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('already has main.ts, Dockerfile') });
  expect(readdirSync(folder).sort()).toEqual(['Dockerfile', 'main.ts']);
  expect(readFileSync(path.join(folder, 'main.ts'), 'utf8')).toBe('mine');
  expect((await init(folder, 'main.ts')).stderr).toBe('steward: main.ts is not a folder\n');
});

test('init puts its Node on PATH only if Steward has installed that Node', async () => {
  const [folder, bin] = [scratchFolder('init'), path.dirname(process.execPath)];
  const args = [path.join(ROOT, 'cli/main.ts'), 'init', 'shop'];
  expect((await node(args, { STEWARD_CACHE_DIR: bin }, folder)).stdout).toContain(`export PATH=${commandLine(bin)}:`);
  expect((await init(folder, 'other')).stdout).toContain('  cd other\n  npm install');
});

test('init creates no folder for a name that it cannot use', async () => {
  const folder = scratchFolder('init');
  expect(await init(folder, '2048')).toMatchObject({ code: 2, stderr: expect.stringContaining('--name') });
  expect(existsSync(path.join(folder, '2048'))).toBe(false);
});

test.each([
  ['shop', undefined, 'shop'],
  ['_My Shop.v2_', undefined, 'my-shop-v2'],
  ['2048', 'game', 'game'],
])('the folder %s with --name %s gives the program %s', (folder, given, name) => {
  expect(programNameFor(folder, given)).toBe(name);
});

test.each([
  ['café', undefined, 'a-z'],
  ['___', undefined, 'starts with a letter'],
  ['a'.repeat(64), undefined, 'up to 63'],
  ['Steward_Shop', undefined, "Steward's own"],
  ['shop', "it's", `"it's"`],
])('the folder %s with --name %s is refused', (folder, given, message) => {
  expect(() => programNameFor(folder, given)).toThrow(message);
});
