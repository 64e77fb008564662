/** The usual mistakes of a controller's author. Only Node's own loader fails as it does for them, so most need a process. */
import { appendFileSync } from 'node:fs';
import path from 'node:path';
import { mismatchInCluster, serves } from '../../../activities/kubernetes/discovery.ts';
import { formatLogLine } from '../../../infra/sandbox/dev/log-printer.ts';
import { Daemon } from '../../../infra/sandbox/stack/daemon.ts';
import { startStack } from '../../../infra/testing/index.ts';
import { startProgram } from '../../../infra/testing/start-program.ts';
import { findImportOfEntry } from '../../../workers/program/mistakes/entry.ts';
import { logKindMismatches } from '../../../workers/program/mistakes/served-kinds.ts';
import { node, scratchFolder } from '../../support/program.ts';
import { createProject } from '../../support/project.ts';

const startingWith = (line) => (source) => `${line}\n${source}`;
const endingWith = (line) => (source) => `${source}\n${line}`;

/** An entry that leaves it to `run` to load the controllers. */
const mainFor = (file) =>
  `import { run } from 'kube-steward'; await run({ name: 'dns', controllers: import.meta.resolve('${file}') });`;
const loading = (line, more) => ({
  'main.ts': mainFor('./controller.ts'),
  'controller.ts': startingWith(line),
  ...more,
});

const command = (files, ...args) => node(['main.ts', ...args], {}, createProject(files).dir);

describe('run exits with 1 and one sentence that names the file and the fix', () => {
  test.concurrent.each([
    ['a missing provider', loading(''), /service dns has no provider: .* add it to "providers" in \.\/main\.ts/],
    ['a missing file', { 'main.ts': mainFor('./contoller.ts') }, /^\.\/contoller\.ts does not exist: correct "cont/],
    ['a missing package', loading("import 'pg';"), /^\.\/controller\.ts imports the package pg, .*"npm install pg"/],
    [
      'a missing extension',
      loading("import './names';", { 'names.ts': '' }),
      /^\.\/controller\.ts imports \.\/names, which does not exist: write names\.ts/,
    ],
    ['a syntax error in a type', loading('\nconst a: = 1;'), /^\.\/controller\.ts:2 has a syntax error/],
    [
      'a syntax error that Node gives no place for',
      loading("import './names.js';", { 'names.js': '\n\nconst a = = 1;' }),
      /^\.\/names\.js:3 has a syntax error/,
    ],
    [
      'an import of main.ts, on which Node would wait for ever',
      { 'controller.ts': (source) => source.replace('import type { DnsClient }', 'import { type DnsClient }') },
      /^\.\/controller\.ts imports \.\/main\.ts, which starts the program: write "import type"/,
    ],
  ])('for %s', async (_, files, sentence) => {
    const { code, stderr } = await command(files, 'run');
    expect({ code, lines: stderr.split('\n') }).toEqual({ code: 1, lines: [expect.stringMatching(sentence), ''] });
  });
});

test('run rejects, so that a program can handle the mistake itself', async () => {
  const main = mainFor('./nothing.ts').replace(/;$/, ".catch(() => console.log('caught'));");
  expect(await command({ 'main.ts': main }, 'run')).toEqual({ code: 0, stdout: 'caught\n', stderr: '' });
});

describe('a program that loads', () => {
  test.concurrent(
    'fails to prebuild, with each file that imports a Node module, directly or through a package',
    async () => {
      const files = {
        'controller.ts': startingWith("import 'node:fs'; import './names.ts'; import 'pg'; import './allowed.ts';"),
        'names.ts': "import { hostname } from 'os'; hostname();",
        'allowed.ts': "import { format } from 'util'; format('');",
        'node_modules/pg/package.json': '{}',
        'node_modules/pg/index.js': "require('./socket.js');",
        'node_modules/pg/socket.js': "require('net'); require('tls');",
      };
      expect(await command(files, 'prebuild', 'out.js')).toEqual({
        code: 1,
        stdout: '',
        stderr:
          'dns: ./controller.ts imports node:fs; ./names.ts imports os; ./controller.ts imports the package pg, which ' +
          'imports net, but workflow code has no Node modules: move the code that needs them into a provider, or write ' +
          '"import type" if only types are needed\n',
      });
    },
  );

  test.concurrent('gets only a warning for a controller that is not exported, and for an invalid plural', async () => {
    const files = {
      'controller.ts': endingWith(`
        const Secret = defineKind({ group: '', versions: ['v1'], kind: 'Secret', plural: 'Secrets', scope: 'Namespaced' });
        export const second = defineController({ name: 'second', kind: Secret, reconcile() {} });
        const third = defineController({ ...second, name: 'third' });`),
    };
    const { code, stderr } = await command(files, 'manifests', '--image=dns', '--cluster-id=uid');
    expect(code).toBe(0);
    expect(stderr.split('\n')).toEqual([
      'Warning: the controller third in ./controller.ts will not run: export it from that file',
      expect.stringContaining('Warning: the kind Secret in ./controller.ts has the invalid plural "Secrets": write it'),
      '',
    ]);
  });
});

test.concurrent.each([
  ['enum Colour { Red }', {}, /^\S+\/controller\.ts:1 has syntax that Node cannot run \(.*enum.*\): rewrite it[^\n]*$/],
  [
    "import { ZONE } from './main.ts'; export const zone = ZONE;",
    { 'main.ts': startingWith("export const ZONE = 'a';") },
    /^\S+\/controller\.ts imports \S+\/main\.ts, which starts the program[^\n]*$/,
  ],
])('the testing kit explains %j, which stops Node before the program calls run', async (line, files, sentence) => {
  const { main } = createProject({ 'controller.ts': startingWith(line), ...files });
  await expect(startStack({ program: main })).rejects.toThrow(sentence);
});

test.each([
  ["import { a } from './main.ts';", 'controller.ts'],
  ["import {\n  type A,\n} from './main.ts'", 'controller.ts'],
  ['import b, * as a from "./main.ts";', 'controller.ts'],
  ["import types from './main.ts';", 'controller.ts'],
  ["export * from './main.ts';", 'controller.ts'],
  ["import './lib/helper.ts';", 'lib/helper.ts'],
  ["import type { A } from './main.ts';", undefined],
  ["export { a }\nimport type A from './main.ts'", undefined],
  ["// import { a } from './main.ts';", undefined],
])('with %j, the file that imports the entry is %s', (source, importer) => {
  const { dir, main } = createProject({ 'controller.ts': source, 'lib/helper.ts': "import '../main.ts';" });
  const found = findImportOfEntry([path.join(dir, 'controller.ts')], main);
  expect(found?.split(' imports ')[0]).toBe(importer && path.join(dir, importer));
});

describe('a kind is compared with discovery', () => {
  const resources = [
    { name: 'configmaps', kind: 'ConfigMap', namespaced: true },
    { name: 'secrets', kind: 'Secret', namespaced: true },
  ];
  const connection = { json: async () => ({ resources }) };
  const kind = (fields) => ({
    group: '',
    versions: ['v1'],
    kind: 'Secret',
    plural: 'secrets',
    scope: 'Namespaced',
    ...fields,
  });

  test.each([
    [{}, undefined],
    [{ kind: 'Other', plural: 'others' }, undefined],
    [{ plural: 'secret' }, { field: 'plural', declared: 'secret', served: 'secrets' }],
    [{ scope: 'Cluster' }, { field: 'scope', declared: 'Cluster', served: 'Namespaced' }],
    [{ plural: 'configmaps' }, { field: 'plural', declared: 'configmaps', served: 'secrets', usable: true }],
  ])('%j', async (fields, mismatch) => {
    expect(await mismatchInCluster(connection, kind(fields))).toEqual(mismatch);
  });

  test('the testing kit does not wait for a program that follows a kind with a wrong plural', async () => {
    const logFile = path.join(scratchFolder('plural'), 'log');
    const logAt = (level) => (fields, msg) =>
      appendFileSync(logFile, `${JSON.stringify({ level, time: '', msg, ...fields })}\n`);
    const controller = {
      kind: kind(),
      kinds: [kind({ plural: 'unwatched' })],
      follows: [{ kind: kind({ plural: 'secret' }) }],
    };
    await logKindMismatches([controller], {
      connection,
      log: { warn: logAt('warn'), error: logAt('error') },
      watched: [controller.follows[0].kind],
    });

    const daemon = new Daemon({
      name: 'program',
      command: ['sleep', '60'],
      env: process.env,
      logFile,
      ready: () => false,
    });
    await expect(startProgram(daemon).finally(() => daemon.stop())).rejects.toThrow(
      'the kind Secret has the plural "secret", but the cluster serves it as "secrets": change its plural to that',
    );
  });

  test("a request is refused for a plural that does not exist, but not for another kind's", () => {
    expect(() => serves(resources, kind({ plural: 'secret' }))).toThrow("correct the kind's plural");
    expect(serves(resources, kind({ plural: 'configmaps' }))).toBe(true);
  });
});

test("dev says in one line that a run was replaced, without the SDK's report", () => {
  const line = {
    level: 'warn',
    time: '2026-01-01T00:00:00Z',
    msg: 'Failing workflow due to nondeterminism error',
    failure: 'Failure {',
  };
  const printed = JSON.stringify(formatLogLine(JSON.stringify(line)));
  expect(printed).toContain('a new run replaces it');
  expect(printed).not.toContain('Failure {');
});
