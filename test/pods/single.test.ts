/** A small installation, from a trial that only observes to uninstalling. Each test goes on from the one before. */
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import { Service } from '../../resources/kinds/index.ts';
import { CHART, NAMESPACE } from '../support/chart.ts';
import { eventually } from '../support/eventually.ts';
import { useNode } from './node/index.ts';
import { IMAGES, useInstallation } from './support/installation.ts';
import { duringRequests, duringTraffic, NOTHING_FAILED } from './support/traffic.ts';

const MIB = 2 ** 20;
const OPENSHIFT_USER = 1_000_660_000;
const { repository, tag } = load(readFileSync(path.join(CHART, 'values.yaml'), 'utf8')).temporal.trial.image;

const world = useNode({ ...IMAGES, [`docker.io/${repository}:${tag}`]: 'temporal' });
const installation = useInstallation(world);
const { pods, examples } = installation;
const stewardPod = async () => (await pods.list('all'))[0];

/** The resources that `steward plan` says would change, and its exit code. */
async function plan() {
  const { code, stdout } = await installation.steward(['plan', '--all', '--all-namespaces', '--output=name']);
  return { code, changes: stdout.split('\n').filter(Boolean) };
}

/** Installs or upgrades, and returns the chart's notes. */
async function install(values, podCount = 2) {
  const small = { layout: 'single', single: { resources: { limits: { memory: '512Mi' } } } };
  const trial = { temporal: { trial: { enabled: true } } };
  const notes = await installation.install({ ...installation.values, ...small, ...trial, ...values });
  await pods.areReady(podCount);
  const { spec } = await world.api.get(Service, { namespace: NAMESPACE, name: 'steward-temporal' });
  installation.temporalAddress = `${spec.clusterIP}:7233`;
  return notes;
}

test('a trial is one helm install, whose notes say that its Temporal is not for production', async () => {
  const notes = await install({ observeOnly: true });
  expect(notes).toContain('not for production');
  expect(await installation.runCheckIn(notes)).toContain('Temporal');
});

test('while it only observes, it plans the examples and changes nothing', async () => {
  await examples.apply();
  await eventually(async () => expect((await plan()).changes).toEqual(examples.workflows.toSorted()));
  expect(await world.kubectl(['get', 'keptnworkloadversions', '-A', '-o', 'name'])).toBe('');
  expect(await installation.refusals()).toEqual([]);
});

test('one pod brings the example of every controller to convergence, and follows edits, within 512 MiB', async () => {
  await install({});
  await installation.converges();
  expect(await duringTraffic(installation)).toEqual(NOTHING_FAILED);
  await installation.converges();

  const pod = await stewardPod();
  const read = (file) => pods.exec(pod, 'cat', `/sys/fs/cgroup/memory/memory.${file}`);
  await pods.printMemory();
  expect(Number(await read('limit_in_bytes'))).toBe(512 * MIB);
  // This also counts a Helm process, whose death would not restart the container.
  expect(await read('oom_control')).toMatch(/^oom_kill 0$/m);
  expect([await pods.restarted(), await installation.refusals()]).toEqual([[], []]);
});

test('with read permissions only, plan finds no drift in what has converged', async () => {
  // A poll that is due would write its time into the status, and the example's is due every five seconds.
  await examples.managed('cluster-catalog/demo').patch({ spec: { source: { image: { pollInterval: '1h' } } } });
  expect(await installation.steward(['wait', 'cluster-catalog/demo'])).toMatchObject({ code: 0 });
  await install({ observeOnly: true });
  expect(await plan()).toEqual({ code: 0, changes: [] });
  expect(await installation.refusals()).toEqual([]);
});

test("it works as a user that OpenShift has chosen, with a HOME that it cannot read, and no request fails as it's replaced", async () => {
  const HOME = '/var/cache/ldconfig';
  const NODE = { valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } };
  const single = {
    env: { HOME, NODE },
    podSecurityContext: { runAsUser: OPENSHIFT_USER, runAsGroup: 0, fsGroup: OPENSHIFT_USER },
  };
  expect(await duringRequests(() => install({ single }))).toEqual([]);

  const pod = await stewardPod();
  expect(await pods.exec(pod, 'sh', '-c', 'echo $(id -u) $NODE')).toBe(`${OPENSHIFT_USER} node\n`);
  await expect(pods.exec(pod, 'sh', '-c', 'ls $HOME')).rejects.toThrow('Permission denied');
  expect(await duringTraffic(installation)).toEqual(NOTHING_FAILED);
});

test('it grows into the split layout with an upgrade', async () => {
  await install({ layout: 'split' }, 13);
  expect(await duringTraffic(installation)).toEqual(NOTHING_FAILED);
  await installation.converges();
});

test("uninstalling as the chart's notes say leaves no pod and no finalizer", async () => {
  expect(await installation.finalizers()).not.toEqual([]);
  const notes = await installation.helm(['get', 'notes', 'steward']);
  const [stop, release, uninstall] = notes
    .trim()
    .split('\n')
    .slice(-3)
    .map((line) => line.trim().split(' ').slice(1));
  await world.kubectl(stop);
  expect(await installation.steward(release)).toMatchObject({ code: 0 });
  await installation.helm(uninstall);
  await eventually(async () => expect(await pods.list()).toEqual([]));
  expect(await installation.finalizers()).toEqual([]);
});
