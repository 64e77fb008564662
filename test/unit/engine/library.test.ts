import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import * as library from '../../../index.ts';
import * as testing from '../../../infra/testing/index.ts';
import { createProgram } from '../../../workers/program/create.ts';
import { ROOT, scratchFolder } from '../../support/program.ts';

test('the exports are those that were promised', () => {
  expect(Object.keys(library).sort().join(' ')).toBe(
    'BlockedError RetryLaterError StaleError blocked controlledBy converged defineController defineKind ' +
      'defineProvider defineService follow isCancellation read run waiting write',
  );
  expect(Object.keys(testing).sort()).toEqual(['eventually', 'sweep', 'useStack']);
});

test('the built-in controllers reach the lifecycle only through those exports', () => {
  const folder = path.join(ROOT, 'workflows');
  const importsOf = (file) => readFileSync(path.join(folder, file), 'utf8').match(/(?<=from '\.\/)[^']+/g);
  const own = [...importsOf('index.ts'), 'catalog.ts'];
  expect(readdirSync(folder)).toEqual(expect.arrayContaining(own));
  expect(own.flatMap(importsOf).filter((file) => !own.includes(file) && file !== 'api.ts')).toEqual([]);
});

describe('a program', () => {
  const KIND = "{ group: 'a.example', versions: ['v1'], kind: 'A', plural: 'as', scope: 'Cluster' }";

  /** One controller `a` with one service, unless the source says otherwise. */
  async function assembleWith({ name = 'mine', controller = '', service = '', more = '', provided = true }) {
    const file = path.join(scratchFolder('library'), 'controller.mjs');
    const source = `
      export const service = { name: 'mail', role: 'mail', steps: { send: {} }, ${service} };
      export const a = { name: 'a', kind: ${KIND}, uses: { service }, reconcile() {}, ${controller} };
      ${more}`;
    writeFileSync(file, source);
    return createProgram({
      name,
      controllers: file,
      providers: provided ? [{ service: (await import(file)).service }] : [],
    });
  }

  test('has the controllers that its module exports, each once', async () => {
    const { controllers } = await assembleWith({ more: "export default a; export const b = { ...a, name: 'b' };" });
    expect(controllers.map(({ name }) => name)).toEqual(['a', 'b']);
  });

  test.each([
    [{ name: 'My Program' }, '"My Program" is no name for a program'],
    [{ name: 'steward-helm' }, "the task queue steward-helm is Steward's own"],
    [{ controller: "name: 'a/b'" }, '"a/b" is no name for a controller'],
    [{ controller: 'uses: { cluster: service }' }, 'uses a service as "cluster", which every pass has already'],
    [{ more: 'delete a.reconcile' }, 'controller.mjs exports nothing made by defineController'],
    [{ more: 'export const b = { ...a }' }, 'two controllers are named a'],
    [{ controller: `kinds: [${KIND}]` }, 'two kinds are named A.a.example'],
    [{ provided: false }, 'the service mail has no provider'],
    [{ service: "name: 'cluster'" }, 'two services are named cluster'],
    [{ service: "role: 'dispatcher'" }, 'the role dispatcher, which runs no activities'],
    [{ service: 'steps: { send: { local: true } }' }, 'mail.send is local, so its role must be controller'],
  ])('with %j is refused', async (flaw, message) => {
    await expect(assembleWith(flaw)).rejects.toThrow(message);
  });
});
