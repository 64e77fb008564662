import { ConfigMap, Secret } from '../../../resources/kinds/index.ts';
import { namesake, Relic } from '../../fixtures/machines/controller.ts';
import { eventually } from '../../support/eventually.ts';
import { useMachines } from '../../support/machines.ts';
import { untilCancelIsHeard } from '../../support/widgets.ts';

const { world, cloud, startMachines, createMachine, command } = useMachines();
beforeAll(() => startMachines());

const APPROVE = 'kube-steward.io/approve';
const ref = (name) => ({ namespace: 'default', name });

async function expectOneMachine(vm) {
  const { status } = await vm.reaches({ status: { id: expect.any(String) } });
  await vm.settles('Converged');
  expect(cloud.machines(vm.name).map(({ id }) => id)).toEqual([status.id]);
}

describe('once', () => {
  test.concurrent('gives its result to later passes and to cleanup, and is silent in them', async () => {
    const vm = await createMachine('plain');
    await expectOneMachine(vm);
    const writes = vm.writes().length;
    await vm.force();
    expect(vm.writes()).toHaveLength(writes);
    await vm.patch({ spec: { size: 2 } });
    await vm.reaches({ status: { observedGeneration: 2 } });
    const { stdout } = await command('history', vm.id);
    expect(stdout).toMatch(
      /once "create": record the start\n.*once "create": create plain\n.*once "create": record the result\n/,
    );

    await vm.delete();
    await vm.vanishes();
    expect(cloud.machines('plain')).toMatchObject([{ removed: true }]);
    await expect((await createMachine('plain')).reaches({ status: { id: expect.any(String) } })).resolves.toBeDefined();
    expect(new Set(cloud.requests('create', 'plain').map(({ token }) => token)).size).toBe(2);
  });

  test.concurrent.each([
    ['label', { metadata: { labels: { team: 'a' } } }, () => {}],
    ['spec', { spec: { size: 2 } }, untilCancelIsHeard],
  ])('finishes all its writes, and keeps its result, if the %s is edited in mid-call', async (name, edit, heard) => {
    const call = cloud.hold('create', name);
    const vm = await createMachine(name, { tags: true });
    await call.arrived();
    await vm.patch(edit);
    await heard(vm);
    call.release();
    await expectOneMachine(vm);
    expect(cloud.requests('tag', name)).toHaveLength(1);
    expect(cloud.requests('tag', name)[0].token).not.toBe(cloud.requests('create', name)[0].token);
  });

  test.concurrent('is waited for by a deletion, so that cleanup gets its result', async () => {
    const call = cloud.hold('create', 'doomed');
    const vm = await createMachine('doomed');
    await call.arrived();
    await vm.delete();
    await untilCancelIsHeard(vm);
    call.release();
    await vm.vanishes();
    expect(cloud.machines('doomed')).toMatchObject([{ removed: true }]);
  });

  test.concurrent.each([
    ['lost', { when: 'after', reply: 'reset' }, 2],
    ['refused', { reply: { status: 500 } }, 4],
  ])('asks recover after a request that was %s, with the same idempotency key', async (name, fault, requests) => {
    cloud.strike('create', name, fault);
    await expectOneMachine(await createMachine(name, { recover: true, password: true }));
    const tokens = [...cloud.requests('create', name), ...cloud.requests('find', name)].map(({ token }) => token);
    expect(tokens).toEqual(Array(requests).fill(tokens[0]));
    expect(tokens[0]).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-8[\da-f]{3}-[\da-f]{12}$/);
  });

  test.concurrent('does not believe that recover has found nothing until the grace period is over', async () => {
    cloud.strike('create', 'lagging', { reply: { status: 504 } });
    const vm = await createMachine('lagging', { recover: true, grace: 600_000 });
    await vm.settles('Waiting', { reason: 'OutcomePending', message: expect.stringContaining('create lagging') });
    cloud.add('lagging');
    await vm.force();
    await expectOneMachine(vm);
  });

  test.concurrent('goes on asking recover after a timeout, because the request may still take effect', async () => {
    const call = cloud.hold('create', 'tardy');
    const vm = await createMachine('tardy', { recover: true, quickly: true });
    await eventually(() => expect(cloud.requests('find', 'tardy')).not.toEqual([]));
    call.release();
    await expectOneMachine(vm);
  });

  test.concurrent('keeps the results of many steps that run at the same time', async () => {
    const vm = await createMachine('many', { does: 'create many', count: 30 });
    await vm.settles('Converged');
    expect((await vm.get()).status.seen).toHaveLength(30);
    expect(cloud.machines('many')).toHaveLength(30);
  });

  test.concurrent('is waited for, and starts no successor, when another branch fails the pass', async () => {
    const call = cloud.hold('create', 'branched');
    const read = cloud.hold('find', 'branched', { reply: { status: 403 } });
    const vm = await createMachine('branched', { does: 'create two beside a read' });
    await call.arrived();
    read.release();
    await eventually(async () => expect(await vm.payloads()).toContain('there is no quota'));
    call.release();
    await eventually(async () => expect((await vm.status()).recent[0]).toMatchObject({ reason: 'NoQuota' }));
    const { stdout } = await command('history', vm.id);
    expect(stdout.split('= NoQuota')[0]).not.toContain('once "second"');
    await vm.force();
    await vm.settles('Converged');
    expect(cloud.machines('branched')).toHaveLength(2);
  });

  test.concurrent('lets a read beside its write finish after an edit', async () => {
    const calls = ['create', 'find'].map((action) => cloud.hold(action, 'forked'));
    const vm = await createMachine('forked', { does: 'create and tag at once' });
    await Promise.all(calls.map((call) => call.arrived()));
    await vm.patch({ spec: { size: 2 } });
    await eventually(async () => expect((await vm.describe()).memo.steward.superseded).toBe(true));
    for (const call of calls) call.release();
    await expectOneMachine(vm);
  });

  test.concurrent('has had no effect if the Secret that its write needs is missing', async () => {
    const vm = await createMachine('keyless', { login: 'key' });
    await vm.settles('Blocked', { reason: 'SecretMissing' });
    await world.add(Secret, { metadata: ref('key'), stringData: { password: 'sesame' } });
    await vm.force();
    await expectOneMachine(vm);
  });

  test.concurrent('blocks without recover, until a person says that the step was done', async () => {
    cloud.strike('create', 'unsure', { when: 'after', reply: 'reset' });
    const vm = await createMachine('unsure', { nearby: true });
    const { message } = await vm.settles('Blocked', { reason: 'OutcomeUnknown' });
    expect(message).toContain(`machines resolve machine/default/unsure --step=create --done '<its result as JSON>'`);
    await vm.patch({ spec: { size: 2 } });
    expect(await vm.force()).toMatchObject({ phase: 'Blocked', message });

    expect((await command('resolve', vm.id)).stdout).toMatch(
      /^create +once "create": create unsure nearby .* fetch failed/m,
    );
    const [{ id }] = cloud.machines('unsure');
    expect(await command('resolve', vm.id, '--done', id)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Expected JSON'),
    });
    expect(await command('resolve', vm.id, '--step=create', '--done', JSON.stringify(id))).toMatchObject({ code: 0 });
    await expectOneMachine(vm);
    expect(await command('resolve', vm.id, '--not-done')).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('"create" is done'),
    });
  });

  test.concurrent('blocks cleanup too, until a person says that the step was not done', async () => {
    cloud.strike('create', 'never', { reply: { status: 500 } });
    const vm = await createMachine('never');
    await vm.settles('Blocked', { reason: 'OutcomeUnknown' });
    await vm.delete();
    await vm.settles('Deleting', { reason: 'OutcomeUnknown' });
    expect(await command('resolve', vm.id, '--not-done')).toMatchObject({ code: 0 });
    await vm.vanishes();
    expect(cloud.requests('create', 'never')).toHaveLength(1);
  });

  test.concurrent('runs again after an error that means "not done", which keeps its type', async () => {
    for (const status of [429, 403]) cloud.strike('create', 'busy', { reply: { status } });
    const vm = await createMachine('busy');
    await vm.settles('Blocked', { reason: 'NoQuota' });
    expect((await vm.get()).status.once).toEqual({});
    await vm.force();
    await expectOneMachine(vm);
  });

  test.concurrent('has an unknown outcome if only its second write was not done', async () => {
    cloud.strike('tag', 'half', { reply: { status: 429 } });
    await (await createMachine('half', { tags: true })).settles('Blocked', { reason: 'OutcomeUnknown' });
    expect(cloud.machines('half')).toHaveLength(1);
  });

  test.concurrent('covers a Kubernetes write, and runs it again only if the API server refused it', async () => {
    const obstacle = await world.add(ConfigMap, { metadata: ref('child') });
    const vm = await createMachine('child', { does: 'create a child once' });
    await eventually(async () => expect((await vm.status()).message).toContain('already exists'));
    await obstacle.delete();
    const { status } = await vm.reaches({ status: { id: expect.any(String) } });
    await obstacle.reaches({ metadata: { uid: status.id } });
    await obstacle.delete();
    await vm.force();
    expect(await obstacle.get()).toBe(undefined);
  });

  test.concurrent.each([
    ['large', 5000, 'the result of "create" has 5002 bytes, and the limit is 4096'],
    ['huge', 2_100_000, 'has 2.2 MB, and the limit for a step is 2 MB'],
  ])('does not repeat a step whose result is too %s to keep', async (name, length, problem) => {
    cloud.strike('create', name, { when: 'after', reply: { status: 200, body: { id: 'x'.repeat(length) } } });
    const vm = await createMachine(name);
    await vm.settles('Blocked', { reason: 'OutcomeUnknown', message: expect.stringContaining(problem) });
    expect(cloud.machines(name)).toHaveLength(1);
  });

  test.concurrent('does not start if the CRD has no room for its record', async () => {
    const relic = await world.create('relic', Relic, { metadata: ref('relic'), spec: {} });
    await relic.settles('Blocked', { reason: 'CrdOutdated' });
    expect(cloud.requests('create', 'relic')).toEqual([]);
  });
});

test.concurrent(
  'outside once, the idempotency key is the same for the attempts of a step, and new in a new pass',
  async () => {
    cloud.strike('tag', 'retried', { reply: { status: 500 } });
    const vm = await createMachine('retried', { does: 'tag' });
    await vm.settles('Converged');
    await vm.force();
    const [first, second, third] = cloud.requests('tag', 'retried').map(({ token }) => token);
    expect([second === first, third === first]).toEqual([true, false]);
  },
);

describe('until', () => {
  test.concurrent('waits, and goes on with the value of its check', async () => {
    const vm = await createMachine('awaited', { does: 'wait' });
    await vm.settles('Waiting', { reason: 'AwaitingCondition', message: 'waiting for "the machine exists"' });
    const { stdout } = await command('plan', vm.id);
    expect(stdout).toContain('wait for "the machine exists", checking every 200ms');
    expect(await vm.payloads()).toContain('until \\"the machine exists\\": find awaited');
    cloud.add('awaited');
    await expectOneMachine(vm);
    expect((await vm.describe()).memo.steward.waits).toBe(undefined);
  });

  test.concurrent('keeps its deadline through new passes, blocks after it, and recovers', async () => {
    const vm = await createMachine('overdue', { does: 'wait', timeout: 3_600_000 });
    const { message } = await vm.settles('Waiting', { message: expect.stringMatching(/ until .* UTC$/) });
    const { waits } = (await vm.describe()).memo.steward;
    await vm.patch({ spec: { size: 2 } });
    expect((await vm.force()).recent.at(-1)).toMatchObject({ message });
    await vm.patch({ spec: { timeout: 500 } });
    await vm.settles('Blocked', { reason: 'WaitTimedOut', message: 'waited more than 500ms for "the machine exists"' });
    expect((await vm.describe()).memo.steward.waits).toEqual(waits);
    cloud.add('overdue');
    await vm.force();
    await expectOneMachine(vm);
  });
});

describe('approval', () => {
  const awaits = (vm, key) =>
    vm.settles('Waiting', { reason: 'AwaitingApproval', message: expect.stringContaining(`"${key}"`) });

  test.concurrent('holds the pass until each approval is given, and a plan shows what they would allow', async () => {
    const vm = await createMachine('risky', { approvals: ['cost', 'risk'], size: 1 });
    await awaits(vm, 'cost');
    const plan = await command('plan', vm.id);
    expect(plan.stdout).toMatch(
      /"cost": make risky of size 1\n.*"risk".*\n {2}once "create": create risky\n[^]*Until then waiting/,
    );
    expect(await command('approve', vm.id)).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('make risky of size 1'),
      stderr: expect.stringContaining('add --yes'),
    });
    expect(await command('approve', vm.id, '--yes')).toMatchObject({ code: 0 });
    await awaits(vm, 'risk');
    expect((await vm.get()).status.once).toBe(undefined);
    expect(await command('approve', vm.id, '--yes')).toMatchObject({ code: 0 });
    await expectOneMachine(vm);
    expect(await command('approve', vm.id, '--yes')).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('awaits no approval'),
    });
  });

  test.concurrent('is void once the spec has changed, even back, and is not valid for another object', async () => {
    const idOf = async (vm) => /approve=(\S+)/.exec((await awaits(vm, 'risk')).message)[1];
    const spec = { approvals: ['risk'], size: 1 };
    let vm = await createMachine('fickle', spec);
    const first = await idOf(vm);
    await vm.patch({ spec: { size: 2 } });
    await vm.patch({ spec, metadata: { annotations: { [APPROVE]: first } } });
    await vm.reaches({ status: { observedGeneration: 3 } });
    expect(await command('approve', vm.id, '--yes', '--id', first)).toMatchObject({ code: 1 });

    await vm.delete();
    await vm.completes();
    vm = await createMachine('fickle', spec);
    await vm.annotate({ [APPROVE]: first });
    await vm.force();
    expect(cloud.machines('fickle')).toEqual([]);
    await vm.annotate({ [APPROVE]: await idOf(vm) });
    await expectOneMachine(vm);
  });

  test.concurrent('cannot be skipped by catching its error', async () => {
    const vm = await createMachine('sly', { does: 'swallow an approval' });
    await awaits(vm, 'risk');
    expect([cloud.machines('sly'), (await vm.get()).status.id]).toEqual([[], undefined]);
  });
});

test.concurrent('a service keeps a name that a durable step has too', async () => {
  const id = cloud.add('twin');
  const twin = await world.create('namesake', namesake.kind, { metadata: ref('twin'), spec: {} });
  await twin.reaches({ status: { id: Array(5).fill(id).join() } });
});
