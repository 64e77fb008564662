import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import * as library from '../../../index.ts';
import * as testing from '../../../infra/testing/index.ts';
import { combineModules, createProgram } from '../../../workers/program/create.ts';
import { ROOT, scratchFolder } from '../../support/program.ts';

test('the exports of 0.1.0 are all there, and docs/api lists the rest', () => {
  const released =
    'BlockedError RetryLaterError StaleError blocked controlledBy converged defineController defineKind ' +
    'defineProvider defineService follow isCancellation read run waiting write';
  expect(Object.keys(library)).toEqual(expect.arrayContaining(released.split(' ')));
  const report = readFileSync(path.join(ROOT, 'docs/api/kube-steward.api.md'), 'utf8');
  const reported = report.match(/(?<=^export (function|class|const|\{) )\w+/gm);
  expect(Object.keys(library).filter((name) => !reported.includes(name))).toEqual([]);
  expect(Object.keys(testing).sort()).toEqual(['eventually', 'runPass', 'startStack', 'sweep', 'useStack']);
});

describe('a program', () => {
  const KIND = "{ group: 'a.example', versions: ['v1'], kind: 'A', plural: 'as', scope: 'Cluster' }";

  /** One controller `a` with one service, unless the source says otherwise. */
  async function assembleWith({ name = 'mine', rbac, controller = '', service = '', more = '', provided = true }) {
    const file = path.join(scratchFolder('library'), 'controller.mjs');
    const source = `
      export const service = { name: 'mail', role: 'mail', steps: { send: {} }, ${service} };
      export const a = { name: 'a', kind: ${KIND}, uses: { service }, reconcile() {}, ${controller} };
      ${more}`;
    writeFileSync(file, source);
    return createProgram({
      name,
      controllers: file,
      rbac,
      providers: provided ? [{ service: (await import(file)).service }] : [],
    });
  }

  test('has the controllers that its module exports, each once', async () => {
    const { controllers } = await assembleWith({ more: "export default a; export const b = { ...a, name: 'b' };" });
    expect(controllers.map(({ name }) => name)).toEqual(['a', 'b']);
  });

  test("can be made of modules, each with a folder's *.controller files in the order of their names", async () => {
    const folderWith = (...names) => {
      const folder = scratchFolder('module');
      writeFileSync(path.join(folder, 'package.json'), '{"type":"module"}');
      writeFileSync(path.join(folder, 'helper.js'), 'throw new Error("not a controller")');
      for (const name of names) {
        const source = `export const it = { name: '${name}', kind: { ...${KIND}, kind: '${name}' }, reconcile() {} };`;
        writeFileSync(path.join(folder, `${name}.controller.js`), source);
      }
      return { controllers: folder };
    };
    const { controllers } = await combineModules('mine', [folderWith('z'), folderWith('a-v1', 'a')]);
    expect(controllers.map(({ name }) => name)).toEqual(['z', 'a', 'a-v1']);
    await expect(createProgram({ name: 'mine', ...folderWith() })).rejects.toThrow(
      'holds no file named *.controller.ts',
    );
  });

  test.each([
    [{ name: 'My Program' }, '"My Program" is not a valid program name'],
    [{ name: 'steward-helm' }, "the task queue steward-helm is Steward's own"],
    [{ controller: "name: 'a/b'" }, '"a/b" is not a valid controller name'],
    [{ controller: 'uses: { cluster: service }' }, 'uses a service as "cluster", which is a reserved name'],
    [{ more: 'delete a.reconcile' }, 'controller.mjs exports nothing made by defineController'],
    [{ more: 'export const b = { ...a }' }, 'two controllers are named a'],
    [{ controller: `kinds: [${KIND}]` }, 'two kinds are named A.a.example'],
    [{ rbac: { b: {} } }, 'rbac names b, which is not one of the controllers'],
    [{ rbac: { a: { helm: [] } } }, 'rbac gives a rules for the role helm, which it does not use'],
    [{ provided: false }, 'the service mail has no provider'],
    [{ service: "name: 'cluster'" }, 'two services are named cluster'],
    [{ service: "role: 'dispatcher'" }, 'the role dispatcher, which runs no activities'],
    [{ service: 'steps: { send: { local: true } }' }, 'mail.send is local, so its role must be controller'],
  ])('with %j is refused', async (flaw, message) => {
    await expect(assembleWith(flaw)).rejects.toThrow(message);
  });
});
