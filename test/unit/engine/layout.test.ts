import { execFile } from 'node:child_process';
import { cpSync, globSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { steward } from '../../../controllers/index.ts';
import { ChangePolicy } from '../../../resources/change-policy/kind.ts';
import { kindsOf } from '../../../workflows/api/controller.ts';
import { ROOT, scratchFolder } from '../../support/program.ts';

const read = (file) => readFileSync(path.join(ROOT, file), 'utf8');
const filesMatching = (pattern, regex) => globSync(pattern, { cwd: ROOT }).filter((file) => regex.test(read(file)));

test('the engine names no built-in kind or controller', () => {
  // Change policies are part of the engine, because they hold the changes of any controller.
  const controllers = steward.controllers.filter(({ kind }) => kind !== ChangePolicy);
  const kinds = controllers.flatMap(kindsOf).filter(({ crd }) => crd);
  // "Image" and "bundle" are also ordinary words here, for OCI images and the workflow bundle.
  const names = [...kinds.flatMap(({ kind, group }) => [kind, group]), ...controllers.map(({ name }) => name)];
  const regex = new RegExp(`\\b(${names.filter((name) => !['Image', 'bundle'].includes(name)).join('|')})s?\\b`);
  expect(filesMatching('{lib,resources,workflows,activities,workers,cli}/**/*.{ts,js}', regex)).toEqual([]);
  expect(filesMatching('controllers/**/*.ts', regex)).not.toEqual([]);
});

test('the built-in controllers write a status only through Patcher', () => {
  expect(filesMatching('controllers/**/*.ts', /\.patchStatus\(/)).toEqual([]);
});

test('the files that the build bundles by their names are those that the modules declare', () => {
  const named = globSync('controllers/**/*.controller.ts', { cwd: ROOT }).map((file) => path.join(ROOT, file));
  expect(named.toSorted()).toEqual(steward.controllerFiles.toSorted());
});

test('workers/ has at most 12 entries', () => {
  expect(readdirSync(path.join(ROOT, 'workers')).length).toBeLessThanOrEqual(12);
});

test('everything in the public API has a doc comment', () => {
  expect(filesMatching('docs/api/*.md', /\(undocumented\)/)).toEqual([]);
});

test('the linter enforces the import rules', async () => {
  const forbidden = [
    ['resources/a.ts', '../lib/async.ts'],
    ['resources/a.ts', 'zod'],
    ['lib/a.ts', '../activities/call.ts'],
    ['activities/helm/a.ts', '../../workers/run.ts'],
    ['activities/helm/a.ts', '../../controllers/kuberpak/kinds.ts'],
    ['workflows/lifecycle/a.ts', '../../activities/kubernetes/client.ts'],
    ['workers/a.ts', '../cli/cli.ts'],
    ['workers/a.ts', '../controllers/index.ts'],
    ['cli/client/a.ts', '../../controllers/index.ts'],
    ['cli/client/a.ts', '../../infra/sandbox/sandbox.ts'],
    ['controllers/one/a.ts', '../../resources/object.ts'],
    ['controllers/one/a.ts', './node/module.ts'],
    ['controllers/one/a.ts', 'node:fs'],
    ['controllers/one/a.ts', '../two/status.ts'],
    ['controllers/one/node/a.ts', '../../../workers/program/provider.ts'],
    ['controllers/one/node/a.ts', '../../../infra/sandbox/shell.ts'],
    ['controllers/one/node/a.ts', './demo.ts'],
    ['controllers/one/node/a.ts', '../../two/node/module.ts'],
    ['controllers/one/node/deep/a.ts', '../../../two/status.ts'],
    ['controllers/one/node/deep/deeper/a.ts', '../../../../two/status.ts'],
    ['controllers/one/decisions/a.ts', '../../../workers/run.ts'],
    ['controllers/one/node/a.ts', '../../index.ts'],
    ['controllers/one/node/a.ts', '../../../controllers/two/status.ts'],
    ['controllers/one/a.ts', '../two/node/activities.ts', 'type'],
    ['controllers/index.ts', '../infra/sandbox/sandbox.ts'],
    ['lib/a.ts', '../index.ts'],
    ['activities/helm/a.ts', 'kube-steward'],
  ];
  const allowed = [
    ['controllers/one/a.ts', '../../workflows/api/index.ts'],
    ['controllers/one/a.ts', '../two/kinds.ts'],
    ['controllers/one/a.ts', './node/activities.ts', 'type'],
    ['controllers/one/node/a.ts', '../../../index.ts'],
    ['controllers/one/node/a.ts', '../../two/kinds.ts'],
    ['controllers/one/node/deep/a.ts', '../../status.ts'],
    ['controllers/one/node/deep/a.ts', '../../../../activities/helm/helm.ts'],
  ];
  const folder = scratchFolder('lint');
  cpSync(path.join(ROOT, '.oxlintrc.json'), path.join(folder, '.oxlintrc.json'));
  const cases = [...forbidden, ...allowed].map((entry, at) => {
    const [file, source, modifier = ''] = entry;
    const name = file.replace('a.ts', `${at}.ts`);
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), `import ${modifier} { it } from '${source}';\nit();\n`);
    return { name, entry };
  });

  const linter = [path.join(ROOT, 'node_modules/oxlint/bin/oxlint'), '--format=json'];
  const output = await new Promise((resolve) =>
    execFile(process.execPath, linter, { cwd: folder }, (_, stdout) => resolve(stdout)),
  );
  const refused = JSON.parse(output).diagnostics.filter(({ code }) => code.includes('no-restricted-imports'));
  const isRefused = ({ name }) => refused.some(({ filename }) => filename === name);
  expect(cases.filter(isRefused).map(({ entry }) => entry)).toEqual(forbidden);
});
