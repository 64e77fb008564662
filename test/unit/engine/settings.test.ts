import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { loadKubeconfig } from '../../../activities/kubernetes/kubeconfig.ts';
import { steward } from '../../../controllers/index.ts';
import { formatDuration } from '../../../resources/duration.ts';
import { configure } from '../../../workers/config/configure.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { controllersIn } from '../../../workflows/api/controller.ts';
import { scratchFolder } from '../../support/program.ts';
import { FIRST_CONTROLLERS } from '../../support/released.ts';

const read = (type, value, options) => readEnvironment({ NAME: value })[type]('NAME', options);

test.each(
  [
    ['text', '', undefined],
    ['text', ' name\r\n', 'name'],
    ['boolean', 'TRUE', true],
    ['boolean', '0', false],
    ['number', '0.5', 0.5],
    ['duration', '1h30m', 5_400_000],
    ['duration', '1.5s', 1500],
    ['duration', '1d', 86_400_000],
    ['address', '127.0.0.1:80', { host: '127.0.0.1', port: 80 }],
    ['address', '[::1]:80', { host: '::1', port: 80 }],
    ['address', ':80', { host: '0.0.0.0', port: 80 }],
    ['url', 'https://api.example/', 'https://api.example'],
    ['url', 'uaa.example:8443/uaa/', 'https://uaa.example:8443/uaa', { assume: 'https' }],
    ['oneOf', 'AWS', 'aws', ['aws', 'gcp']],
  ].map(([type, value, expected, options]) => ({ type, value, expected, options })),
)('$type $value is read as $expected', ({ type, value, expected, options }) => {
  expect(read(type, value, options)).toEqual(expected);
});

test.each([
  ['boolean', 'maybe'],
  ['number', '0'],
  ['number', '1,5'],
  ['count', '1.5'],
  ['duration', '30'],
  ['duration', '-5s'],
  ['duration', '0s'],
  ['duration', '30d'],
  ['address', '8080'],
  ['address', 'localhost:99999'],
  ['namespace', 'Not_One'],
  ['url', 'api.example'],
  ['url', 'api.example:443'],
  ['url', 'https://api.example?a=b'],
])('%s %j is refused by name', (type, value) => {
  expect(() => read(type, value)).toThrow(/^NAME: expected /);
});

test('durations are shown as people write them', () => {
  expect([250, 30_000, 3_900_000].map(formatDuration)).toEqual(['250ms', '30s', '1h5m']);
});

describe('choosing roles and controllers', () => {
  const choose = (choice, variables = {}) => configure(steward, choice, readEnvironment(variables));

  test('by default only the roles that the controllers need are run, and only their settings are read', () => {
    const { dispatches, roles } = choose({ controllers: ['keptn-workload'] }, { CF_API_HOST: 'malformed' });
    expect([dispatches, ...roles.map(({ name }) => name)]).toEqual([true, 'controller']);
  });

  test("one controller's missing settings do not touch the others", () => {
    const { configs } = choose({}, { UAA_CLIENT_NAME: 'steward', UAA_CLIENT_SECRET_FILE: '/secret' });
    expect(configs.get('kpack-image').missing).toEqual(['CF_API_HOST', 'UAA_ENDPOINT']);
    expect(configs.get('keptn-workload').missing).toEqual([]);
  });

  test("each role's rate limit is a setting", () => {
    expect(choose({ roles: ['cloud-foundry'] }, { STEWARD_CLOUD_FOUNDRY_RATE_LIMIT: '2.5' }).roles[0].rateLimit).toBe(
      2.5,
    );
  });

  test.each([[[]], [['keptn']]])('--controllers %j is refused, with the choices', (controllers) => {
    expect(() => choose({ controllers })).toThrow(/^--controllers: expected some of keptn-workload, /);
  });

  test('the bundle has a workflow for each controller', async () => {
    const bundled = await Promise.all(steward.controllerFiles.map((file) => import(file)));
    expect(controllersIn(bundled)).toEqual(steward.controllers);
    expect(steward.controllers.map(({ name }) => name)).toEqual(expect.arrayContaining(FIRST_CONTROLLERS));
  });
});

describe('a kubeconfig', () => {
  const folder = scratchFolder('kubeconfig');
  const file = (name, content) => (writeFileSync(path.join(folder, name), content), path.join(folder, name));
  const config = (port) =>
    `clusters:\n- {name: c, cluster: {server: "https://127.0.0.1:${port}"}}\ncontexts:\n- {name: x, context: {cluster: c}}\ncurrent-context: x\n`;
  const serverOf = (...files) => loadKubeconfig(files.join(path.delimiter)).getCurrentCluster().server;

  test('may have a byte-order mark and CRLF', () => {
    expect(serverOf(file('windows', `\ufeff${config(1).replaceAll('\n', '\r\n')}`))).toBe('https://127.0.0.1:1');
  });

  test('may be several files, of which the first wins and missing or empty ones are passed over', () => {
    expect(serverOf('/nowhere', file('empty', ''), file('a', config(1)), file('b', config(2)))).toBe(
      'https://127.0.0.1:1',
    );
  });

  test('without a current context is refused', () => {
    expect(() => serverOf(file('aimless', config(1).replace('current-context: x', '')))).toThrow(
      'has no current context',
    );
  });
});
