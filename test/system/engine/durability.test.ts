import { KeptnWorkload } from '../../../controllers/keptn/kinds.ts';
import { eventually } from '../../support/eventually.ts';
import { createWorkload, versionNames } from '../../support/keptn.ts';
import { useWorld } from '../../support/world.ts';

const world = useWorld();
const args = ['--controllers', 'keptn-workload'];
const range = (length) => Array.from({ length }, (_, index) => index);

let namespace;
beforeEach(async () => {
  namespace = await world.namespace();
});
afterEach(() => world.killStewards());

const create = (name, spec) => createWorkload(world, namespace, name, spec);
const allReach = (version) =>
  eventually(async () => {
    const behind = (await world.api.list(KeptnWorkload, { namespace })).filter(
      ({ status }) => status?.currentVersion !== version,
    );
    expect(behind.map(({ metadata }) => metadata.name)).toEqual([]);
  }, 150_000);

test('a change, a deletion, a recreation and a creation made while Steward is down are handled when it starts', async () => {
  const steward = await world.startSteward({ args });
  const [changed, deleted, replaced] = await Promise.all(
    ['changed', 'deleted', 'replaced'].map((name) => create(name)),
  );
  await Promise.all([changed, deleted, replaced].map((workload) => workload.settles('Converged')));
  await steward.stop();

  await changed.patch({ spec: { version: '2' } });
  await deleted.delete();
  await replaced.delete();
  const [replacement, added] = [await create('replaced'), await create('added')];
  await steward.start();

  await changed.version('2').reaches({ spec: { previousVersion: '1' } });
  await deleted.completes();
  await replacement
    .version('1')
    .reaches({ metadata: { ownerReferences: [{ uid: (await replacement.get()).metadata.uid }] } });
  await added.reaches({ status: { currentVersion: '1' } });
});

test('1,000 quick edits of one workload end at the last one, with a small history', async () => {
  await world.startSteward({ args });
  const workload = await create('busy');
  for (const edit of range(1000)) await workload.patch({ spec: { version: `2.${edit}` } });
  await workload.reaches({ status: { currentVersion: '2.999' } });
  const { passes } = await workload.settles('Converged');
  expect(passes).toBeLessThan(500);
  expect((await workload.describe()).historyLength).toBeLessThan(200);
  expect(await workload.events()).toEqual([]);
});

test('after four passes a converged workflow rests in a new run, which keeps its state and handles the next edit', async () => {
  await world.startSteward({ args });
  const workload = await create('resting');
  await workload.settles('Converged');
  const first = await workload.describe();
  for (const version of ['2', '3']) await workload.deploy(version);
  await workload.settles('Converged', { passes: 3 });
  expect((await workload.history()).filter((event) => event.timerStartedEventAttributes)).toEqual([]);

  await workload.deploy('4');
  await eventually(async () => expect((await workload.describe()).runId).not.toBe(first.runId));
  expect((await workload.settles('Converged', { passes: 4 })).recent).toHaveLength(4);
  expect((await workload.history()).filter((event) => event.markerRecordedEventAttributes)).toEqual([]);
  await workload.deploy('5');
  await workload.settles('Converged', { passes: 5 });
});

test.each([0, 1])(
  'with two replicas, kill -9 of number %i loses nothing and creates no version twice',
  async (victim) => {
    const replicas = await Promise.all([world.startSteward({ args }), world.startSteward({ args })]);
    const workloads = await Promise.all(range(15).map((index) => create(`web${index}`)));
    await allReach('1');

    await Promise.all(workloads.map((workload) => workload.patch({ spec: { version: '2' } })));
    await Promise.any(workloads.map((workload) => workload.version('2').reaches({})));
    await replicas[victim].kill();
    await allReach('2');
    await Promise.all(workloads.map((workload) => workload.deploy('3')));

    const created = world.writes().filter(({ objectRef, responseStatus }) => {
      return (
        objectRef.namespace === namespace &&
        objectRef.resource === 'keptnworkloadversions' &&
        responseStatus.code === 201
      );
    });
    expect(created.map(({ objectRef }) => objectRef.name).sort()).toEqual(await versionNames(world, namespace));
    expect(created).toHaveLength(45);
    // With nothing in flight at the kill, not even a refused second attempt is made.
    expect(workloads.map((workload) => workload.version('3').writes().length)).toEqual(workloads.map(() => 1));
  },
);

test.each(['terminate', 'cancel'])('a workflow that is told to %s comes back by itself', async (verb) => {
  await world.startSteward({ args, env: { STEWARD_COMPARE_INTERVAL: '1s' } });
  const workload = await create('web');
  await workload.settles('Converged');
  const { runId } = await workload.describe();
  await workload.workflow((handle) => handle[verb]());
  await eventually(async () => expect((await workload.describe()).runId).not.toBe(runId));
  await workload.settles('Converged', { recent: [{ causes: ['found without a workflow'] }] });
});

test('a restart over 200 converged workloads sends no signal and writes nothing', async () => {
  const steward = await world.startSteward({ args, env: { STEWARD_COMPARE_INTERVAL: '1s' } });
  const workloads = await Promise.all(range(200).map((index) => create(`web${index}`)));
  await allReach('1');
  // Quiet means that a whole comparison went by without a signal.
  await eventually(async () => {
    const signals = await steward.metric('steward_signals_total');
    await steward.compares('keptn-workload');
    expect(await steward.metric('steward_signals_total')).toBe(signals);
    expect(signals).toBeGreaterThanOrEqual(200);
  });
  const passes = () => Promise.all(workloads.map(async (workload) => (await workload.describe()).memo.steward.passes));
  const before = { passes: await passes(), writes: world.writes().length };

  await steward.stop();
  await steward.start();
  await steward.compares('keptn-workload');

  expect(await steward.metric('steward_signals_total')).toBe(0);
  expect({ passes: await passes(), writes: world.writes().length }).toEqual(before);
}, 240_000);

test('the workflows of a controller that was switched off act no more, and complete', async () => {
  const steward = await world.startSteward({ args });
  const [signalled, idle] = [await create('signalled'), await create('idle')];
  await Promise.all([signalled.settles('Converged'), idle.settles('Converged')]);
  await steward.stop();
  await signalled.patch({ spec: { version: '2' } });
  await signalled.workflow((handle) => handle.signal('reconcile'));

  await world.startSteward({ args: ['--controllers', 'kpack-image'] });
  await Promise.all([signalled.completes(), idle.completes()]);
  expect(await versionNames(world, namespace)).toEqual(['idle-1', 'signalled-1']);
});
