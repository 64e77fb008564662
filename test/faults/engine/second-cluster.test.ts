import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { steward } from '../../../controllers/index.ts';
import { keptnWorkload } from '../../../controllers/keptn/keptn-workload.controller.ts';
import { KeptnWorkload } from '../../../controllers/keptn/kinds.ts';
import { crdsOf } from '../../../workers/program/crds.ts';
import { claimHolderOf } from '../../../workers/temporal/claim.ts';
import { CLAIM } from '../../../workflows/lifecycle/protocol.ts';
import { runCommand } from '../../support/commands.ts';
import { eventually } from '../../support/eventually.ts';
import { createWorkload, REFERENCE } from '../../support/keptn.ts';
import { useWidgets } from '../../support/widgets.ts';
import { deleteDatabase, idOf, isNotReady, startCluster, whileDead, whileFrozen } from '../support/servers.ts';

const { world, startWidgets, createWidget } = useWidgets();
const args = ['--controllers', 'keptn-workload'];
const REFUSAL = 'the namespace default serves another cluster';
let first, second, incumbent, newcomer;

const holder = () => claimHolderOf(world.stack.temporal.client);
const isReady = (one) => eventually(async () => expect((await one.fetch('/readyz')).text).toBe('ok\n'));

async function doctor(KUBECONFIG, more) {
  const env = { KUBECONFIG, TEMPORAL_ADDRESS: world.stack.temporal.address, ...more };
  const { stdout } = await runCommand(steward, ['doctor', ...args, '-o', 'json'], { env });
  return JSON.parse(stdout).findings.find(({ check }) => check === 'claim');
}

beforeAll(async () => {
  const crds = crdsOf([keptnWorkload]);
  await world.kubectl(['apply', '-f', '-'], { apiVersion: 'v1', kind: 'List', items: crds });
  first = { ...world.stack.kubernetes, id: await idOf(world) };
  second = await startCluster(crds);
});
afterAll(() => second?.stop());

// One namespace goes through all of these, in order.

test('a role that was only told its cluster waits for a claim, which the first to see its cluster makes', async () => {
  expect(await doctor(first.kubeconfig)).toMatchObject({ result: 'ok', message: `free for this cluster, ${first.id}` });
  const env = { KUBECONFIG: '/nowhere', STEWARD_CLUSTER_ID: first.id };
  const told = await world.startSteward({ args: ['--roles', 'cloud'], env, wait: false });
  await isNotReady(told, 'namespace claim: no dispatcher has made one yet');

  incumbent = await world.startSteward({ args });
  await isReady(told);
  await told.kill();
  expect(await doctor(first.kubeconfig)).toMatchObject({ result: 'ok', message: `serves this cluster, ${first.id}` });
});

test('another program in the same cluster shares the namespace', async () => {
  const widgets = await startWidgets();
  const guest = await createWidget('guest', { colour: 'red' });
  await guest.reaches({ status: { colour: 'red' } });
  await widgets.kill();
});

test("a STEWARD_CLUSTER_ID that was copied from another cluster's settings is refused", async () => {
  const env = { KUBECONFIG: second.kubeconfig, STEWARD_CLUSTER_ID: first.id };
  const message = `STEWARD_CLUSTER_ID is ${first.id}, but this cluster is ${second.id}`;
  const copy = await world.startSteward({ args, env, wait: false });
  await isNotReady(copy, message);
  await copy.kill();
  expect(await doctor(second.kubeconfig, env)).toMatchObject({ result: 'failed', message });
});

test("steward uninstall in another cluster does not touch this one's workflows", async () => {
  const env = { KUBECONFIG: second.kubeconfig, TEMPORAL_ADDRESS: world.stack.temporal.address };
  expect(await runCommand(steward, ['uninstall'], { env })).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(REFUSAL),
  });
});

test('a new claim brings a comparison at once, since it may be the only sign of a lost database', async () => {
  const comparisons = () => incumbent.metric('steward_comparisons_total', '"keptn-workload"');
  const before = await comparisons();
  await world.temporal((client) => client.workflow.getHandle(CLAIM).terminate());
  await eventually(async () => expect(await comparisons()).toBeGreaterThan(before));
  expect(await holder()).toBe(first.id);
});

test("a cluster that was refused does not take the namespace when Temporal's database is lost", async () => {
  newcomer = await world.startSteward({ args, env: { KUBECONFIG: second.kubeconfig }, wait: false });
  await isNotReady(newcomer, REFUSAL);

  await whileFrozen([incumbent.daemon], async () => {
    await whileDead([world.stack.temporal.server], () => deleteDatabase(world.stack.temporal));
    await isNotReady(newcomer, 'the other claim is gone');
    expect(await holder()).toBeUndefined();
  });
  await isNotReady(newcomer, REFUSAL);
  expect(await holder()).toBe(first.id);
});

test('the command that the doctor gives hands the namespace to a rebuilt cluster, and stops the old one', async () => {
  const [kept, lost] = [await createWorkload(world, 'default', 'kept'), await createWorkload(world, 'default', 'lost')];
  await Promise.all([kept, lost].map((workload) => workload.reaches({ status: { currentVersion: '1' } })));
  const spec = { app: 'shop', version: '2', resourceReference: REFERENCE };
  await second.api.create(KeptnWorkload, { metadata: kept.ref, spec });

  const { result, message, remedy } = await doctor(second.kubeconfig);
  expect([result, message]).toEqual(['failed', `${REFUSAL}, ${first.id}, and this one is ${second.id}`]);
  const { workspace, temporal } = world.stack;
  const PATH = path.dirname((await ensureTools(['temporal'])).temporal);
  const env = { ...workspace.env, PATH, TEMPORAL_ADDRESS: temporal.address };
  await whileFrozen([newcomer.daemon], async () => {
    await promisify(execFile)('/bin/sh', ['-c', remedy.split('run: ')[1]], { env });
    await isNotReady(incumbent, REFUSAL);
  });

  await kept.patch({ spec: { version: 'ignored' } });
  await isReady(newcomer);
  await lost.completes();
  await eventually(async () =>
    expect((await second.api.get(KeptnWorkload, kept.ref)).status?.currentVersion).toBe('2'),
  );
  await kept.force();
  expect((await kept.get()).status.currentVersion).toBe('1');
});
