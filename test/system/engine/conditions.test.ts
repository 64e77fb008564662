/** What the lifecycle writes on an object for a controller that has `conditions`. */
import { STATUS } from '../../../resources/health.ts';
import { kindId } from '../../../resources/kind.ts';
import { SUSPEND } from '../../../resources/object.ts';
import { createProgram } from '../../../workers/program/create.ts';
import { crdsOf } from '../../../workers/program/crds.ts';
import { readDeploymentRecord } from '../../../workers/temporal/deployment.ts';
import { beacon, candle, lamp, Lamp } from '../../fixtures/lamps/controller.ts';
import { runCommand } from '../../support/commands.ts';
import { eventually } from '../../support/eventually.ts';
import { ROOT } from '../../support/program.ts';
import { breakAnnotating, denyUpdates } from '../../support/troubles.ts';
import { useWorld } from '../../support/world.ts';

const world = useWorld({ crds: crdsOf([lamp, beacon, candle]) });

const create = ({ name: controller, kind }, name, spec) =>
  world.create(controller, kind, { metadata: { namespace: 'default', name }, spec });
const conditionsOf = async (object) =>
  (await object.get()).status.conditions.map(({ lastTransitionTime: _, ...condition }) => condition);
const typesOf = async (object) => (await conditionsOf(object)).map(({ type, status }) => `${type}=${status}`);
const annotationOf = async (object) => (await object.get()).metadata.annotations?.[STATUS];
const ready = (observedGeneration) => ({
  type: 'Ready',
  status: 'True',
  reason: 'Converged',
  message: '',
  observedGeneration,
});

async function edit(object, spec, phase) {
  await object.patch({ spec });
  await object.settles(phase);
}

/** Two forced passes, so that a pass that the first one's writes had started would be counted. */
async function expectQuiet(object) {
  const writes = object.writes().length;
  await object.force();
  const { recent } = await object.force();
  expect(object.writes()).toHaveLength(writes);
  return recent.flatMap(({ causes }) => causes).filter((cause) => !/^(forced|retry)/.test(cause));
}

/** Each status that a Beacon has had since it had this metadata. */
async function statusesSince({ name, resourceVersion }) {
  const query = `watch=true&timeoutSeconds=1&resourceVersion=${resourceVersion}&fieldSelector=metadata.name=${name}`;
  const events = await world.kubectl(['get', '--raw', `/apis/${Lamp.group}/v1/beacons?${query}`]);
  return events
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).object.status);
}

const LAMPS = { main: 'test/fixtures/lamps/main.ts', workflows: 'test/fixtures/lamps/controller.ts' };

let steward;
beforeAll(async () => {
  // A resync during a pass can add another pass, and these tests count passes. So let the only resync end first.
  steward = await world.startSteward({ ...LAMPS, env: { STEWARD_COMPARE_INTERVAL: '1h' } });
  await steward.hasCompared(lamp.name, beacon.name, candle.name);
});

describe('conditions: true', () => {
  test.concurrent.each([
    ['blocked', 'Blocked', 'Stalled', 'NoBulb', 'buy a "bulb"'],
    ['waiting', 'Waiting', 'Reconciling', 'WarmingUp', 'it is still cold'],
    ['throws', 'Retrying', 'Reconciling', 'PassFailed', 'the fuse has blown'],
  ])('an object that is %s shows why, once, until it has converged', async (outcome, phase, type, reason, message) => {
    const object = await create(lamp, outcome, { outcome });
    await object.settles(phase);
    expect(await conditionsOf(object)).toEqual([
      { type: 'Ready', status: 'False', reason, message, observedGeneration: 1 },
      { type, status: 'True', reason, message, observedGeneration: 1 },
    ]);
    expect(await expectQuiet(object)).toEqual(['created']);

    await edit(object, { outcome: null, watts: 40 }, 'Converged');
    expect(await conditionsOf(object)).toEqual([ready(2)]);
    expect((await object.get()).status).toMatchObject({ watts: 40, observedGeneration: 2 });
    expect(await expectQuiet(object)).toHaveLength(2);
  });

  test.concurrent('an object that no pass has seen has an observedGeneration that is behind', async () => {
    const object = await create(lamp, 'unseen', { foreign: true });
    expect((await object.get()).status).toEqual({ observedGeneration: -1 });
  });

  test.concurrent('an object whose workflow is stuck, and is replaced, says so', async () => {
    const object = await create(lamp, 'stuck', { outcome: 'breaks the workflow' });
    const replaced = { type: 'Reconciling', reason: 'WorkflowReplaced', observedGeneration: 1 };
    await object.reaches({ status: { conditions: [{ type: 'Ready', status: 'False' }, replaced] } });
    await edit(object, { outcome: null }, 'Converged');
    expect(await conditionsOf(object)).toEqual([ready(2)]);
  });

  test.concurrent('a malformed object is stalled', async () => {
    const object = await create(lamp, 'malformed', { watts: -1 });
    await object.settles('Blocked', { reason: 'Malformed' });
    expect(await conditionsOf(object)).toMatchObject([{ type: 'Ready' }, { type: 'Stalled', reason: 'Malformed' }]);
  });

  test.concurrent("a controller's own status write never drops the lifecycle's conditions", async () => {
    const object = await create(beacon, 'replaces', { outcome: 'blocked', watts: 1 });
    await object.settles('Blocked');
    expect(await typesOf(object)).toEqual(['Lit=True', 'Ready=False', 'Stalled=True']);
    // The CRD's default is gone, so that kstatus gets as far as `Stalled`, but the field is the controller's to set.
    expect((await object.get()).status.observedGeneration).toBeUndefined();
    await expectQuiet(object);

    const { metadata } = await object.get();
    await object.patch({ spec: { watts: 2 } });
    await object.reaches({ status: { conditions: [{ message: '2 W' }, {}, { observedGeneration: 2 }] } });
    const statuses = await statusesSince(metadata);
    expect(statuses.map(({ conditions }) => conditions.at(-1).type)).toEqual(Array(3).fill('Stalled'));
  });

  test.concurrent(
    'a controller that sets observedGeneration is Reconciling from then until its pass ends',
    async () => {
      const object = await create(beacon, 'observes', { outcome: 'blocked', watts: 1 });
      await object.settles('Blocked');
      const { metadata } = await object.get();
      await edit(object, { outcome: null }, 'Converged');
      const statuses = await statusesSince(metadata);
      expect(
        statuses.map(({ observedGeneration, conditions }) => [observedGeneration, conditions.at(-1).type]),
      ).toEqual([
        [undefined, 'Stalled'],
        [2, 'Reconciling'],
        [2, 'Ready'],
      ]);
      await expectQuiet(object);
    },
  );

  test.concurrent('so is a new object that has no conditions yet', async () => {
    const draft = { metadata: { namespace: 'default', name: 'early' }, spec: { outcome: 'observes early' } };
    const { metadata } = await world.api.create(beacon.kind, draft);
    await world.managed(beacon.name, beacon.kind, draft.metadata).settles('Converged');
    const statuses = await statusesSince(metadata);
    expect(statuses.map(({ conditions }) => conditions?.at(-1).type)).toEqual(['Reconciling', 'Ready']);
  });

  test.concurrent('a suspended object keeps what it shows, and its edit is not called observed', async () => {
    const object = await create(lamp, 'suspended', { outcome: 'blocked' });
    await object.settles('Blocked');
    const { status } = await object.get();
    await object.patch({ metadata: { annotations: { [SUSPEND]: 'true' } }, spec: { outcome: null } });
    await object.settles('Suspended');
    expect((await object.get()).status).toEqual(status);

    await object.annotate({ [SUSPEND]: 'False' });
    await object.settles('Converged');
    expect(await conditionsOf(object)).toEqual([ready(2)]);
  });

  test.concurrent('a blocked cleanup is stalled, but not once the object waits only for other finalizers', async () => {
    const object = await create(lamp, 'deleted', { outcome: 'blocked' });
    await object.settles('Blocked');
    await object.patch({ metadata: { finalizers: [lamp.finalizer.name, 'example.com/other'] } });
    await object.delete();
    await object.settles('Deleting', { reason: 'NoBulb' });
    await object.reaches({ status: { conditions: [{}, { type: 'Stalled', observedGeneration: 2 }] } });

    await object.patch({ spec: { outcome: null } });
    await object.settles('Deleting', { reason: 'AwaitingFinalizers' });
    expect(await typesOf(object)).toEqual([]);
  });
});

describe("conditions: 'annotation'", () => {
  test.concurrent('the annotation holds the phase, reason and message until the object has converged', async () => {
    const object = await create(candle, 'annotated', { outcome: 'blocked' });
    await object.settles('Blocked');
    expect(await annotationOf(object)).toBe('{"phase":"Blocked","reason":"NoBulb","message":"buy a \\"bulb\\""}');
    expect(await expectQuiet(object)).toEqual(['created']);

    await edit(object, { outcome: 'throws' }, 'Retrying');
    expect(JSON.parse(await annotationOf(object))).toMatchObject({ phase: 'Retrying', reason: 'PassFailed' });
    await edit(object, { outcome: null }, 'Converged');
    expect(await annotationOf(object)).toBeUndefined();
    expect(await object.get()).not.toHaveProperty('status');
    expect(object.writes()).toHaveLength(3);
  });

  test.concurrent('an object that converges at once is never written to', async () => {
    const object = await create(candle, 'healthy', {});
    await object.settles('Converged');
    expect(object.writes()).toEqual([]);
  });

  test.concurrent('a refused annotation fails no pass, and a later pass writes it', async () => {
    const probe = await create(candle, 'refused', { foreign: true });
    const { restore } = await denyUpdates(world, probe);
    await probe.delete();
    const object = await create(candle, 'refused', { outcome: 'waiting' });
    await object.settles('Waiting', { reason: 'WarmingUp', failures: 0 });
    expect(await annotationOf(object)).toBeUndefined();
    expect((await steward.fetch('/metrics')).text).toMatch(/^steward_calls_total\{.*step="health",result="blocked"/m);

    await restore();
    await eventually(async () => expect(await annotationOf(object)).toContain('WarmingUp'));
    expect(await object.events()).toEqual([]);
  });
});

test.concurrent.each([
  ['conditions', lamp, async (object) => (await typesOf(object)).join() || undefined],
  ['annotation', candle, annotationOf],
])('an object that is no longer managed loses its %s', async (_, controller, marksOf) => {
  const object = await create(controller, 'handed-over', { outcome: 'blocked' });
  await object.settles('Blocked');
  expect(await marksOf(object)).toBeDefined();
  await object.patch({ spec: { foreign: true } });
  await object.completes();
  expect(await marksOf(object)).toBeUndefined();
});

test('a report starts no pass, even if the controller cares about the whole status', async () => {
  const object = await create(beacon, 'cares', { outcome: 'blocked' });
  await object.settles('Blocked');
  const dispatcher = await world.startSteward({ ...LAMPS, args: ['--roles', 'dispatcher'] });
  await dispatcher.hasCompared(beacon.name);
  expect(await expectQuiet(object)).toEqual(['created']);
  await dispatcher.stop();
});

test('a removal that fails is tried again', async () => {
  const object = await create(candle, 'hard-to-leave', { outcome: 'blocked' });
  await object.settles('Blocked');
  const { restore } = await breakAnnotating(world, object);
  await object.patch({ spec: { foreign: true } });
  await object.settles('Retrying', { message: expect.stringContaining('could not remove the health') });
  await restore();
  await object.completes();
  expect(await annotationOf(object)).toBeUndefined();
});

test('a CRD that has no room for the conditions fails no pass, and the log says what to do', async () => {
  const [older] = crdsOf([{ ...lamp, conditions: false }]);
  await world.kubectl([
    'patch',
    'crd',
    older.metadata.name,
    '--type=merge',
    '-p',
    JSON.stringify({ spec: older.spec }),
  ]);
  const unmanaged = await create(lamp, 'older', { foreign: true });
  await eventually(async () => expect((await unmanaged.get()).status?.observedGeneration).toBeUndefined());

  const object = await create(lamp, 'pruned', { watts: 1 });
  const { nextPassAt } = await object.settles('Converged', { failures: 0 });
  expect(Date.parse(nextPassAt)).toBeGreaterThan(Date.now() + 500_000);
  await eventually(() =>
    expect(JSON.stringify(steward.logs())).toContain(`${older.metadata.name} has no status.conditions`),
  );
});

test('a CRD that has no status subresource fails no pass either', async () => {
  const patch = JSON.stringify([{ op: 'remove', path: '/spec/versions/0/subresources' }]);
  await world.kubectl(['patch', 'crd', kindId(Lamp), '--type=json', '-p', patch]);
  const object = world.managed(lamp.name, Lamp, { namespace: 'default', name: 'pruned' });
  await eventually(async () => {
    expect(await object.force()).toMatchObject({ phase: 'Converged', failures: 0 });
    expect(JSON.stringify(steward.logs())).toContain(`${kindId(Lamp)} has no status subresource`);
  });
});

test('uninstall removes the marks of broken objects, and leaves all else', async () => {
  const objects = [
    await create(beacon, 'left', { outcome: 'blocked', watts: 1 }),
    await create(candle, 'left', { outcome: 'blocked' }),
    await create(beacon, 'healthy', { watts: 1 }),
  ];
  for (const [at, phase] of ['Blocked', 'Blocked', 'Converged'].entries()) await objects[at].settles(phase);
  await steward.stop();

  const program = await createProgram({ name: 'lamps', controllers: `${ROOT}/test/fixtures/lamps/controller.ts` });
  const env = { KUBECONFIG: world.stack.kubernetes.kubeconfig, TEMPORAL_ADDRESS: world.stack.temporal.address };
  const { code, stdout } = await runCommand(program, ['uninstall'], { env });
  expect([code, stdout]).toEqual([0, expect.stringContaining(`${objects[1].id} lost the annotation ${STATUS}`)]);
  expect(await Promise.all([typesOf(objects[0]), annotationOf(objects[1]), typesOf(objects[2])])).toEqual([
    ['Lit=True'],
    undefined,
    ['Lit=True', 'Ready=True'],
  ]);
  expect(await world.temporal((client) => readDeploymentRecord(client, 'lamps'))).toBeUndefined();
});
