import { ConfigMap } from '../../../resources/kinds/index.ts';
import { deleteDatabase } from '../../faults/support/servers.ts';
import { eventually } from '../../support/eventually.ts';
import { useMachines } from '../../support/machines.ts';

const { world, cloud, startMachines, createMachine } = useMachines();
afterEach(() => world.killStewards());

const ref = (name) => ({ namespace: 'default', name });
const all = (items, action) => Promise.all(items.map(action));

function firstPassesOf(vm, passes) {
  return eventually(async () => expect((await vm.status()).recent.slice(0, passes.length)).toMatchObject(passes));
}

/** Starts machines that are at different points of their steps when the disaster comes. */
async function startCalls(prefix) {
  const name = (suffix) => `${prefix}-${suffix}`;
  const calls = {
    found: cloud.hold('create', name('found'), { when: 'after' }),
    unsure: cloud.hold('create', name('unsure'), { when: 'after' }),
    late: cloud.hold('create', name('late')),
  };
  const machines = {
    done: await createMachine(name('done')),
    found: await createMachine(name('found'), { recover: true }),
    unsure: await createMachine(name('unsure')),
    late: await createMachine(name('late'), { recover: true }),
    waiting: await createMachine(name('waiting'), { does: 'wait', timeout: 3_600_000 }),
  };
  await all(Object.values(calls), (call) => call.arrived());
  await machines.done.settles('Converged');
  await eventually(async () =>
    expect(await machines.waiting.notice()).toMatchObject({ problem: 'Waiting: AwaitingCondition' }),
  );
  return { calls, machines, deadline: (await machines.waiting.status()).message };
}

async function expectNoDuplicates({ calls, machines: { done, found, unsure, late } }) {
  await unsure.settles('Blocked', { reason: 'OutcomeUnknown' });
  // The request is still on its way, so it means nothing that recover finds no machine.
  await late.settles('Waiting', { reason: 'OutcomePending' });
  calls.late.release();
  await eventually(() => expect(cloud.machines(late.name)).toHaveLength(1));
  await all([done, late], (vm) => vm.force());
  await all([done, found, late], (vm) => vm.reaches({ status: { id: cloud.machines(vm.name)[0].id } }));
  expect([done, found, unsure, late].map(({ name }) => cloud.requests('create', name).length)).toEqual([1, 1, 1, 1]);
}

test('a step happens once through kill -9 and an upgrade, and a wait keeps its deadline', async () => {
  const steward = await startMachines();
  const started = await startCalls('killed');
  await steward.kill();
  await startMachines({ workflows: 'test/fixtures/machines/controller-v2.ts' });
  await expectNoDuplicates(started);
  expect((await started.machines.waiting.force()).recent.at(-1).message).toBe(started.deadline);
  await started.machines.waiting.delete();
});

test("a step happens once through the loss of Temporal's database", async () => {
  await startMachines();
  const started = await startCalls('lost');
  const { temporal } = world.stack;
  await temporal.server.stop(0);
  deleteDatabase(temporal);
  await temporal.server.start();
  await expectNoDuplicates(started);
  await started.machines.waiting.delete();
});

test('a result that could not be recorded is kept until it can be', async () => {
  await startMachines();
  const call = cloud.hold('create', 'unrecorded');
  const vm = await createMachine('unrecorded');
  await call.arrived();
  const { apiServer } = world.stack.kubernetes;
  await apiServer.stop(0);
  call.release();
  await vm.settles('Retrying', { message: expect.stringContaining('could not') });
  await apiServer.start();
  await vm.force();
  await vm.reaches({ status: { id: cloud.machines('unrecorded')[0].id } });
  expect(cloud.machines('unrecorded')).toHaveLength(1);
});

test('after a long step, a write is sent if what the pass read is unchanged, and never after an outage', async () => {
  const LONG = 31_000;
  const steward = await startMachines();
  const input = (name) => world.add(ConfigMap, { metadata: ref(`${name}-input`), data: { colour: 'red' } });
  const [edited] = await all(['edited', 'remote', 'local', 'asleep'], input);
  const call = cloud.hold('find', 'edited', { hold: LONG });
  cloud.strike('find', 'remote', { hold: LONG });
  const slow = (name, spec) => createMachine(name, { does: 'take long', ...spec });
  const unchanged = [
    await slow('remote'),
    await slow('local', { dawdle: LONG }),
    await slow('asleep', { sleep: LONG }),
  ];
  const stale = await slow('edited');
  await call.arrived();
  await edited.patch({ data: { colour: 'blue' } });

  await all(unchanged, (vm) => firstPassesOf(vm, [{ outcome: 'converged' }]));
  await all(unchanged, (vm) => world.handle(ConfigMap, vm.ref).reaches({ data: { colour: 'red' } }));
  const message = 'a write was not sent, because ConfigMap default/edited-input has changed';
  await firstPassesOf(stale, [{ reason: 'StaleRead', message }, { outcome: 'converged' }]);
  expect(world.handle(ConfigMap, stale.ref).writes()).toHaveLength(1);

  // This write has 3 s of patience, and its sleep may make up for 7 s more.
  const interrupted = await slow('interrupted', { sleep: 5000, tags: true });
  await eventually(async () => expect(await interrupted.payloads()).toContain('a nap'));
  await steward.kill();
  const killedAt = Date.now();
  await eventually(() => expect(Date.now() - killedAt).toBeGreaterThan(10_000));
  await steward.start();
  await firstPassesOf(interrupted, [{ reason: 'StaleRead' }, { outcome: 'converged' }]);
  expect(cloud.requests('tag', 'interrupted')).toHaveLength(1);
}, 150_000);
