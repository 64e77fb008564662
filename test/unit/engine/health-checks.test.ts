import { load } from 'js-yaml';
import { argoCdPatch } from '../../../cli/commands/health-checks/argocd.ts';
import { checksOf } from '../../../cli/commands/health-checks/checks.ts';
import { fluxPatch } from '../../../cli/commands/health-checks/flux.ts';
import { steward } from '../../../controllers/index.ts';
import { combineModules } from '../../../workers/program/create.ts';
import { chooseControllers } from '../../../workers/program/program.ts';
import { runCommand } from '../../support/commands.ts';

const print = (program, ...args) => runCommand(program, ['health-checks', ...args], {});
const kindsIn = ({ stdout }) => load(stdout).spec.healthCheckExprs.map(({ kind }) => kind);

const kind = { group: 'a.example', versions: ['v1'], kind: 'A' };
const programOf = (...controllers) => ({ ...steward, controllers, health: {} });
const [plain, first] = [
  { name: 'plain', kind: { ...kind, kind: 'B' } },
  { name: 'first', kind, conditions: true },
];

test.each([
  ['argocd', argoCdPatch],
  ['flux', fluxPatch],
])('the patch for %s is printed as YAML, with a check for each default controller', async (tool, patchOf) => {
  const checks = checksOf(steward);
  expect(checks.map((check) => check.kind)).toEqual(chooseControllers(steward).map((controller) => controller.kind));
  expect(load((await print(steward, tool)).stdout)).toEqual(patchOf(checks));
});

test('--controllers narrows the checks', async () => {
  expect(kindsIn(await print(steward, 'flux', '--controllers', 'bundle,kpack-image'))).toEqual(['Image', 'Bundle']);
});

test('a kind gets one check, since Flux rejects a second, and none if nothing shows its health', async () => {
  expect(kindsIn(await print(programOf(plain, first, { ...first, name: 'second' }), 'flux'))).toEqual(['A']);
});

test.each([
  ['an unknown tool', steward, ['helm'], 2, 'Allowed choices are argocd, flux'],
  ['a named controller with no check', programOf(plain, first), ['flux', '--controllers=plain'], 2, 'plain has no'],
  ['a program with no check', programOf(plain), ['argocd'], 1, 'set "conditions: true"'],
  [
    'two checks for one kind',
    { ...programOf(first, { ...first, name: 'second' }), health: { second: { ready: { has: ['status'] } } } },
    ['flux'],
    2,
    'the controllers of A.a.example have different health checks',
  ],
])('%s is an error', async (_, program, args, code, message) => {
  expect(await print(program, ...args)).toEqual({ code, stdout: '', stderr: expect.stringContaining(message) });
});

test('a check for a controller that does not exist is an error', async () => {
  const module = { controllers: steward.controllerFiles[0], health: { typo: {} } };
  await expect(combineModules('mine', [module])).rejects.toThrow('health names typo, which is not one of the');
});
