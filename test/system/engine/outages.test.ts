import { readFileSync, writeFileSync } from 'node:fs';
import { keptnWorkload } from '../../../controllers/keptn/keptn-workload.controller.ts';
import { KeptnWorkload } from '../../../controllers/keptn/kinds.ts';
import { crdsOf } from '../../../workers/program/crds.ts';
import { eventually } from '../../support/eventually.ts';
import { createWorkload } from '../../support/keptn.ts';
import { Relay } from '../../support/relay.ts';
import { useWorld } from '../../support/world.ts';

const world = useWorld({ crds: [] });
const args = ['--controllers', 'keptn-workload'];
const relays = {};
let steward;

const create = (name) => createWorkload(world, 'default', name);
const isNotReady = (problem) =>
  eventually(async () =>
    expect(await steward.fetch('/readyz')).toEqual({ status: 503, text: expect.stringContaining(problem) }),
  );
const isReady = () =>
  eventually(async () => expect(await steward.fetch('/readyz')).toEqual({ status: 200, text: 'ok\n' }));
const logged = (text) => steward.logs().filter(({ msg }) => msg.includes(text));

beforeAll(async () => {
  const { workspace, kubernetes } = world.stack;
  relays.cluster = await new Relay().listen(workspace.ports.taken['kube-apiserver']);
  relays.temporal = await new Relay().listen(workspace.ports.taken.temporal);
  const kubeconfig = readFileSync(kubernetes.stewardKubeconfig, 'utf8').replace(
    /127\.0\.0\.1:\d+/,
    relays.cluster.address,
  );
  writeFileSync(workspace.path('relayed.kubeconfig'), kubeconfig);

  relays.cluster.cut();
  relays.temporal.cut();
  const env = { KUBECONFIG: workspace.path('relayed.kubeconfig'), TEMPORAL_ADDRESS: relays.temporal.address };
  steward = await world.startSteward({ args, env, wait: false });
});
afterAll(() => Object.values(relays).forEach((relay) => relay.close()));

// One process lives through all of these, in order.

test('while Temporal or the API server is unreachable at start, Steward says which and keeps trying', async () => {
  const problems = [
    `Temporal: unreachable at ${relays.temporal.address}`,
    `Kubernetes API server: unreachable at https://${relays.cluster.address}`,
  ];
  for (const problem of problems) {
    await isNotReady(problem);
    expect(logged(problem)).not.toEqual([]);
  }
  expect((await steward.fetch('/healthz')).status).toBe(200);

  relays.temporal.restore();
  await eventually(async () => expect((await steward.fetch('/readyz')).text).not.toContain('Temporal'));
  await isNotReady(problems[1]);
  relays.cluster.restore();
  await isReady();
});

test('a CRD that is not installed is logged once, and picked up when it appears', async () => {
  await world.kubectl(['apply', '-f', '-'], { apiVersion: 'v1', kind: 'List', items: crdsOf([keptnWorkload]) });
  const workload = await eventually(() => create('first'));
  await workload.reaches({ status: { currentVersion: '1' } });
  expect(logged('the CRD keptnworkloads.lifecycle.keptn.sh is not installed')).toHaveLength(1);
});

test('a watch that is disconnected goes on where it left off', async () => {
  const workload = await create('dropped');
  await workload.reaches({ status: { currentVersion: '1' } });
  await workload.version('1').delete();
  await workload.version('1').reaches({ spec: { version: '1' } });
  await workload.settles('Converged');
  const restarts = await steward.metric('steward_watch_restarts_total');
  expect(restarts).toBeGreaterThan(0);

  relays.cluster.cut();
  relays.cluster.restore();
  await workload.deploy('2');
  await workload.version('2').delete();
  await workload.version('2').reaches({ spec: { version: '2' } });
  expect(await steward.metric('steward_watch_restarts_total')).toBe(restarts);
});

test('changes and deletions during a restart of the API server are caught up with', async () => {
  const [changed, deleted] = [await create('changed'), await create('deleted')];
  await Promise.all([changed.settles('Converged'), deleted.settles('Converged')]);
  relays.cluster.cut();
  await changed.patch({ spec: { version: '2' } });
  await deleted.delete();
  await world.stack.kubernetes.apiServer.stop();
  await world.stack.kubernetes.apiServer.start();
  await isNotReady('watch of keptnworkloads');

  relays.cluster.restore();
  await changed.reaches({ status: { currentVersion: '2' } });
  await deleted.completes();
  await isReady();
});

test('a change made while Temporal is down is signalled when it is back', async () => {
  const workload = await create('patient');
  await workload.settles('Converged');
  await world.stack.temporal.server.stop();
  await workload.patch({ spec: { version: '2' } });
  await isNotReady('Temporal: unreachable');
  await world.stack.temporal.server.start();
  await workload.reaches({ status: { currentVersion: '2' } });
});

test('SIGTERM ends Steward cleanly while both are unreachable', async () => {
  relays.cluster.cut();
  relays.temporal.cut();
  await isNotReady('Temporal: unreachable');
  expect(await steward.stop()).toBe(0);
  expect(await world.api.list(KeptnWorkload)).toHaveLength(4);
});
