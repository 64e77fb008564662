import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { AwsSimulator } from '../../../infra/sandbox/simulators/aws/index.ts';
import { eventually } from '../../support/eventually.ts';
import { expectOnlyLoopback, GUARD } from '../../support/loopback.ts';
import { node, ROOT, scratchFolder } from '../../support/program.ts';

// The path has a space and a quote, as people's home folders can.
const home = path.join(scratchFolder('sandbox'), "it's home");
const dir = path.join(home, '.sandbox');
const ownKubeconfig = path.join(home, 'kubeconfig');
const env = { ...process.env, KUBECONFIG: ownKubeconfig, TEMPORAL_NAMESPACE: 'production' };
const NOT_A_KUBECONFIG = '{ reading this would fail';
let sandbox;

beforeAll(() => {
  mkdirSync(home);
  writeFileSync(ownKubeconfig, NOT_A_KUBECONFIG);
});
afterAll(() => sandbox?.child.kill('SIGKILL'));

async function start() {
  const child = spawn(process.execPath, [GUARD, path.join(ROOT, 'cli/steward.js'), 'sandbox'], { cwd: home, env });
  const started = { child, output: '', exited: once(child, 'exit') };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (started.output += chunk));
  sandbox = started;
  await eventually(() => expect(child.exitCode !== null || started.output.includes('\nReady.')).toBe(true), 150_000);
  expect(started.output).toContain('\nReady.');
}

/** Runs commands as a user would, in a second terminal. */
async function shell(commands) {
  const script = `set -e; ${/^ {2}(source .*)$/m.exec(sandbox.output)[1]}\n${commands}`;
  return (await promisify(execFile)('bash', ['-c', script], { cwd: home, env })).stdout;
}

const suggested = (title) => sandbox.output.split(`# ${title}`)[1].split('\n\n')[0].split('\n').slice(1).join('\n');
const stewardPid = () => Number(/kill -9 (\d+)/.exec(sandbox.output)[1]);
const processes = () =>
  execFileSync('ps', ['-A', '-ww', '-o', 'pid=,args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(dir) || parseInt(line) === stewardPid());

// These tests share one sandbox folder, and must run in order.

test('it shows the examples converge, says what is simulated, and serves the Temporal UI', async () => {
  await start();
  expect(sandbox.output).toMatch(/keptn-workload\/shop\/web +Converged/);
  expect(sandbox.output).toMatch(/kpack-image\/cf-workloads\/billing +Converged/);
  expect(sandbox.output.match(/scaling-group\/(aws|gcp|azure)-workers +Converged/g)).toHaveLength(3);
  expect(sandbox.output).toMatch(/Simulated +the CF API and UAA; AWS; GCP; Azure/);
  expect(sandbox.output).toMatch(/cluster-catalog\/demo +Converged\n.*-v1\/demo +Converged\n.*: greeter.v1.0.0\n/);
  expect(sandbox.output).toMatch(/bundle-instance\/greeter +Converged\n.*Helm: greeter-v1\n/);
  expect(sandbox.output).toMatch(/cluster-extension\/reminder +Converged\n.*: reminder.v1.0.0. No pod runs/);
  expect(sandbox.output).toMatch(/change-policy\/fleet +Converged\n +Rollout: Idle\n/);
  expect(sandbox.output).toContain(path.join(dir, 'kubeconfig'));
  expect(readFileSync(path.join(dir, '.gitignore'), 'utf8')).toBe('*\n');

  const ui = /Temporal UI +(http:\/\/127\.0\.0\.1:\d+)/.exec(sandbox.output)[1];
  await eventually(async () =>
    expect(await (await fetch(`${ui}/api/v1/namespaces/default/workflows`)).text()).toContain(
      'keptn-workload/shop/web',
    ),
  );
  for (const phase of ['Blocked', 'Retrying']) {
    const list = new URL(new RegExp(`^ +${phase} +(${ui}/\\S+)$`, 'm').exec(sandbox.output)[1]);
    expect(list.searchParams.get('query')).toContain(`StewardPhase="${phase}" AND ExecutionStatus="Running"`);
  }
}, 180_000);

test('the commands that it suggests do what it says', async () => {
  await eventually(async () => expect(await shell(suggested('Deploy a new version'))).toContain('web-2.0.0'));
  await eventually(async () => expect(await shell(suggested('Force a pass'))).toContain('"forced"'));
  await eventually(async () =>
    expect(await shell(suggested('Rebase an image'))).toMatch(/opi .*stack-3[^]*"droplet-1": ".*stack-3"/),
  );
  await eventually(async () =>
    expect(await shell(suggested('Move a group'))).toMatch(/aws-workers .*ami-00000003[^]*3\.0\.0[^]*node-3/),
  );
  expect(await shell(suggested('Upgrade an operator'))).toMatch(/superseded\s+greeter-v1-.*\n.*deployed\s+greeter-v2-/);
  expect(JSON.parse(await shell(suggested('Fetch a catalog'))).name).toBe('greeter.v1.0.0');
  await eventually(async () => expect(await shell(suggested('Push a new version'))).toContain('greeter.v2.0.0'));
});

test('its extension can be looked up, planned and upgraded, and converges only once its pod is reported', async () => {
  expect(await shell(suggested('Look up an operator'))).toMatch(/2\.0\.0[^]*1\.0\.0[^]*packageName: reminder/);
  const planned = /choose bundle reminder.v2.0.0[^]*reminder:2.0.0[^]*upgrade release reminder/;
  await expect(shell(suggested('Preview its upgrade'))).rejects.toMatchObject({
    code: 9,
    stdout: expect.stringMatching(planned),
  });

  const phase = () => shell('temporal workflow query --name status --workflow-id cluster-extension/reminder');
  expect(await shell(suggested('Make that upgrade'))).toMatch(/superseded\s+reminder-1.*\n.*deployed\s+reminder-2/);
  await eventually(async () => expect(await phase()).toMatch(/"phase":"Waiting"/));
  expect(await phase()).toContain('OperatorUnavailable');
  await shell(suggested('Report that pod'));
  await eventually(async () => expect(await phase()).toMatch(/"phase":"Converged"/));
});

test('its policy rolls out a good image after an approval, and halts a bad one at the canary', async () => {
  const images = () => {
    const aws = new AwsSimulator(JSON.parse(readFileSync(path.join(dir, 'aws.json'), 'utf8')));
    return ['fleet-canary', 'fleet-a', 'fleet-b'].map((group) => aws.imageOf(group));
  };
  const [first, good] = ['ami-00000002', 'ami-00000003'];
  await shell(suggested('Roll out an image'));
  await eventually(async () => expect(await shell('kubectl get changepolicy fleet')).toContain('AwaitingApproval'));
  await eventually(() => expect(images()).toEqual([good, first, first]));

  expect(await shell(suggested('Approve the rest').replace('&&', '--yes &&'))).toContain(`${first} → ${good}`);
  await eventually(() => expect(images()).toEqual([good, good, good]));

  const halted = { code: 6, stdout: expect.stringContaining('Halted: fleet-canary is blocked with ImageRejected') };
  await expect(shell(suggested('Watch a bad image'))).rejects.toMatchObject(halted);
  expect(images()).toEqual([good, good, good]);
});

test('neither it nor its Steward connects to anything beyond loopback', () => {
  const read = (file) => readFileSync(path.join(dir, file), 'utf8');
  const { ports } = JSON.parse(read('sandbox.json'));
  const urls = ['steward', 'cloud-foundry', 'aws', 'gcp', 'azure'].map((name) => `http://127.0.0.1:${ports[name]}`);
  expectOnlyLoopback(sandbox.output + read('logs/steward.log'), urls);
});

test('a second sandbox in the same folder is rejected, and so is a folder with other files', async () => {
  const errorFor = async (folder) => (await node(['cli/main.ts', 'sandbox', '--dir', folder], env)).stderr;
  expect(await errorFor(dir)).toContain(`a sandbox is already running in ${dir} (process ${sandbox.child.pid})`);
  expect(await errorFor(home)).toContain('holds other files');
  expect(readdirSync(home).sort()).toEqual(['.sandbox', 'kubeconfig']);
});

test('kill -9 of the sandbox leaves nothing running', async () => {
  expect(processes().length).toBeGreaterThanOrEqual(5);
  sandbox.child.kill('SIGKILL');
  await eventually(() => expect(processes()).toEqual([]));
});

test('a restart keeps the objects, the workflows and what is simulated, and Ctrl-C leaves nothing running', async () => {
  await start();
  expect(sandbox.output).toContain('web-1.0.0 web-2.0.0');
  expect(sandbox.output).toMatch(/StatefulSet and droplet: .*stack-3/);
  expect(sandbox.output).toMatch(/Images: ami-00000003 .*3\.0\.0 .*node-3/);
  expect(sandbox.output).toContain('Rollout: Halted');
  // If a cloud had been seeded again, it would be back on the first image.
  expect(readFileSync(path.join(dir, 'gcp.json'), 'utf8')).toContain('instanceTemplates/workers-template-2');
  expect(sandbox.output).toContain('Installed with Helm: greeter-v2');
  expect(sandbox.output).toContain('Installed from the catalog: reminder.v2.0.0');
  expect(sandbox.output).toContain('Bundles served: greeter.v1.0.0 greeter.v2.0.0');
  const latest = /\S+\/catalog:latest/.exec(sandbox.output)[0];
  expect(await shell(`crane export ${latest} -`)).toContain('greeter.v2.0.0');
  expect(await shell('temporal workflow query --name status --workflow-id keptn-workload/shop/web')).toContain(
    '"forced"',
  );

  sandbox.child.kill('SIGINT');
  expect(await sandbox.exited).toEqual([0, null]);
  await eventually(() => expect(processes()).toEqual([]));
  expect(readFileSync(ownKubeconfig, 'utf8')).toBe(NOT_A_KUBECONFIG);
}, 180_000);
