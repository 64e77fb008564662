import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { load } from 'js-yaml';
import { chooseEndpoints } from '../../../cli/client/endpoints.ts';
import { combineExitCodes } from '../../../cli/client/exit.ts';
import { parseTargets } from '../../../cli/client/names.ts';
import { badge, print, printData, printTable, relativeTime } from '../../../cli/client/output.ts';
import { Changes } from '../../../cli/commands/get/changes.ts';
import { steward } from '../../../controllers/index.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { inShell, runCommand } from '../../support/commands.ts';
import { scratchFolder } from '../../support/program.ts';

describe('names', () => {
  const resolve = (line, explicit = false) =>
    parseTargets(steward.controllers, line.split(' '), { namespace: 'shop', explicit }).map((one) => one.workflowId);

  test.each([
    ['keptnworkload/web', 'keptn-workload/shop/web'],
    ['KeptnWorkloads/web', 'keptn-workload/shop/web'],
    ['keptnworkloads.lifecycle.keptn.sh/web', 'keptn-workload/shop/web'],
    ['keptn-workload/web', 'keptn-workload/shop/web'],
    ['keptn-workload/other/web', 'keptn-workload/other/web'],
    ['keptnworkload a b a', 'keptn-workload/shop/a keptn-workload/shop/b'],
    ['img/a.b scalinggroup/c', 'kpack-image/shop/a.b scaling-group/c'],
    ['image.kpack/a', 'kpack-image/shop/a'],
    ['bundle/a bundleinstance/a', 'bundle/a bundle-instance/a'],
    ['clustercatalog.olm/a', 'cluster-catalog-v1/a'],
    ['clustercatalogs.v1alpha1.catalogd.operatorframework.io a', 'cluster-catalog/a'],
    ['cluster-catalog/a', 'cluster-catalog/a'],
  ])('%s is %s', (line, ids) => expect(resolve(line).join(' ')).toBe(ids));

  test.each([
    ['clustercatalog/a', /ambiguous; use one of cluster-catalog \(.*catalogd.*\), cluster-catalog-v1 \(.*olm/],
    ['pod/a', /no controller manages "pod"; the controllers are keptn-workload/],
    ['image.example.com/a', /no controller manages/],
    ['web', /expected kind\/name or a workflow ID/],
    ['img a img/b', /not a mix/],
    ['img/a b', /not a mix/],
    ['img/', /expected img\/name or kpack-image\/namespace\/name/],
    ['img/a/b/c', /expected img\/name/],
    ['scaling-group/shop/a', /expected scaling-group\/name,/],
    ['kpack-image/../a', /"\.\." is not the name of a namespace/],
  ])('%s is rejected', (line, message) => expect(() => resolve(line)).toThrow(message));

  test('a workflow ID must agree with -n', () => {
    expect(() => resolve('kpack-image/other/a', true)).toThrow('is not in the namespace shop');
  });
});

test.each([
  ['get --phase Sleepy', 'Expected one or more of Reconciling'],
  ['get -o xml', 'Allowed choices are table, json, yaml, name, wide.'],
  ['describe img/a -o name', 'Allowed choices are table, json, yaml.'],
  ['suspend --reason why -l ', 'For everything, use --all'],
  ['resume -l a=b -l c=d', 'Expected one selector'],
  ['reconcile --all -l a=b', 'cannot be used with'],
  ['get -A -n shop', 'cannot be used with'],
  ['get --timeout 5', 'Expected 1ms to 24h'],
  ['history img/a --limit 0', 'a whole number above zero'],
  ['suspend img/a', '--reason'],
  ['describe', 'missing required argument'],
  ['get --kubeconfig /nonexistent', '--kubeconfig: /nonexistent does not exist'],
])('steward %s exits with 2 and says why', async (line, message) => {
  const ended = await runCommand(steward, line.split(' '), {});
  expect(ended).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
});

describe('output', () => {
  const HOSTILE = 'a\u001b]0;title\u0007\r\nb\u009b2J\u202e';

  test("the cluster's text cannot steer the terminal, and JSON and YAML still preserve it", async () => {
    const table = await inShell({}, () => printTable([[HOSTILE, 'x']]));
    expect(table.stdout).toBe('a\\u001b]0;title\\u0007 b\\u009b2J\\u202e   x\n');
    for (const [format, parse] of Object.entries({ json: JSON.parse, yaml: load })) {
      for (const text of [HOSTILE, 'a\u202eb', 'no', 'a: b\n  c']) {
        const { stdout } = await inShell({}, () => printData(format, { text, absent: undefined }));
        expect(stdout).toMatch(/^[ -~\n]+$/);
        expect(parse(stdout)).toStrictEqual({ text });
      }
    }
  });

  test.each([
    [{ isTTY: true }, '\u001b[31mBlocked\u001b[39m\n'],
    [{ isTTY: true, env: { NO_COLOR: '1' } }, 'Blocked\n'],
    [{ isTTY: false, env: { FORCE_COLOR: '1' } }, 'Blocked\n'],
  ])('colour is for a terminal alone: %j', async (shell, expected) => {
    expect((await inShell(shell, () => print(badge('Blocked')))).stdout).toBe(expected);
  });

  test.each([
    [-400, 'now'],
    [-90_500, '1m30s ago'],
    [3_725_000, 'in 1h2m'],
    [-3.5 * 86_400_000, '3d ago'],
  ])('%d ms from now is %s', (offset, text) => expect(relativeTime(new Date(offset).toISOString(), 0)).toBe(text));

  test('of several exit codes, a failure wins over a wait', () => {
    expect([combineExitCodes([0, 7, 1, 6]), combineExitCodes([0, 7]), combineExitCodes([])]).toEqual([1, 7, 0]);
  });
});

test('a watch calls a workflow gone only when two lists in a row lack it', () => {
  const changes = new Changes();
  const entry = { workflowId: 'a', state: { phase: 'Converged' } };
  const seen = [[entry], [], [entry], [], [], []].map((list) => changes.since(list));
  expect(seen).toEqual([[{ entry }], [], [], [], [{ entry, gone: true }], []]);
});

test('a watch treats an object that is listed without its workflow as such a list', () => {
  const changes = new Changes();
  const [entry, bare] = [{ workflowId: 'a', state: { phase: 'Converged' } }, { workflowId: 'a' }];
  const seen = [entry, bare, entry, bare, bare, bare].map((one) => changes.since([one]));
  expect(seen).toEqual([[{ entry }], [], [], [], [{ entry, gone: true }], [{ entry: bare }]]);
});

test('a watch does not take back an unseen change while the objects cannot be read', () => {
  const changes = new Changes();
  changes.since([{ workflowId: 'a', state: { phase: 'Reconciling' }, unseenChange: 'the object was edited' }]);
  const handled = { workflowId: 'a', state: { phase: 'Converged' } };
  expect(changes.since([{ ...handled, unchecked: true }])).toEqual([]);
  expect(changes.since([handled])).toEqual([{ entry: handled }]);
});

describe('a running sandbox', () => {
  const home = scratchFolder('commands');
  const [dir, below, other] = ['.sandbox', 'a/b', 'other'].map((name) => path.join(home, name));
  const own = path.join(dir, 'kubeconfig');
  const listener = createServer();
  const writeKubeconfig = (file, port) => {
    const clusters = [{ name: 'c', cluster: { server: `https://127.0.0.1:${port}` } }];
    const contexts = [{ name: 'c', context: { cluster: 'c' } }];
    writeFileSync(file, JSON.stringify({ clusters, contexts, 'current-context': 'c' }));
  };
  const writeRecord = (pid) => {
    const ports = { 'kube-apiserver': 20_001, temporal: 20_002, 'temporal-ui': 20_003, etcd: listener.address().port };
    writeFileSync(path.join(dir, 'sandbox.json'), JSON.stringify({ pid, ports }));
  };
  beforeAll(async () => {
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    for (const folder of [dir, below]) mkdirSync(folder, { recursive: true });
    writeKubeconfig(own, 20_001);
    writeKubeconfig(other, 20_011);
  });
  beforeEach(() => writeRecord(process.ppid));
  afterAll(() => listener.close());

  async function choose(env, flags = {}, cwd = below) {
    const { result, stderr } = await inShell({ env, cwd }, () => chooseEndpoints(flags, readEnvironment(env)));
    const ports = [result.loadConfig().getCurrentCluster().server, result.temporal.connection.address];
    return [
      ...ports.map((address) => Number(address.split(':').at(-1))),
      /^Using the sandbox in (.*)/.exec(stderr)?.[1],
    ];
  }

  test('is found from a folder below it, or through STEWARD_SANDBOX', async () => {
    expect(await choose({})).toEqual([20_001, 20_002, dir]);
    expect(await choose({ STEWARD_SANDBOX: dir }, {}, scratchFolder('elsewhere'))).toEqual([20_001, 20_002, dir]);
  });

  test('supplies its other half', async () => {
    expect(await choose({}, { kubeconfig: own })).toEqual([20_001, 20_002, dir]);
    expect(await choose({ TEMPORAL_ADDRESS: 'localhost:20002' })).toEqual([20_001, 20_002, dir]);
  });

  test('is not used at all if a flag or a variable names other servers', async () => {
    expect(await choose({}, { kubeconfig: other })).toEqual([20_011, 7233, undefined]);
    expect(await choose({ KUBECONFIG: other, TEMPORAL_ADDRESS: '127.0.0.1:20012' })).toEqual([
      20_011,
      20_012,
      undefined,
    ]);
  });

  test('is never mixed with another cluster or another Temporal', async () => {
    const sourced = { KUBECONFIG: own, TEMPORAL_ADDRESS: '127.0.0.1:20002' };
    await expect(choose(sourced, { kubeconfig: other })).rejects.toThrow('only Temporal belongs to the sandbox');
    await expect(choose({ ...sourced, TEMPORAL_ADDRESS: '127.0.0.1:20012' })).rejects.toThrow(
      'only the cluster belongs',
    );
  });

  test('is ignored once it has stopped', async () => {
    writeRecord(undefined);
    expect(await choose({ KUBECONFIG: own })).toEqual([20_001, 7233, undefined]);
  });
});
