import { compare } from '../../../activities/kubernetes/apply.ts';
import { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import { ConfigMap, Deployment, Secret } from '../../../resources/kinds/index.ts';
import { eventually } from '../../support/eventually.ts';
import { useMachines } from '../../support/machines.ts';

const { world, cloud, startMachines, createMachine, command } = useMachines();
let steward;
beforeAll(async () => (steward = await startMachines({ env: { STEWARD_COMPARE_INTERVAL: '1s' } })));

const ref = (name) => ({ namespace: 'default', name });
const applying = (name, draft, more) =>
  createMachine(name, { does: 'apply', draft: { metadata: { name }, ...draft }, ...more });
const actionsOf = (vm) =>
  steward.logs().flatMap(({ msg, resource, action }) => (msg === 'applied' && resource === vm.id ? action : []));
const changesOf = (vm) => actionsOf(vm).filter((action) => action !== 'unchanged');

function hasPassFor(vm, cause) {
  return eventually(async () => expect((await vm.status()).recent.flatMap(({ causes }) => causes)).toContain(cause));
}

async function expectNoFurtherPass(vm, phase = 'Converged') {
  await vm.settles(phase);
  await steward.compares('machine');
  const { passes } = await vm.settles(phase);
  await steward.compares('machine');
  expect(await vm.status()).toMatchObject({ passes });
}

function deployment(cpu, ports = [80, 81]) {
  const labels = { app: 'web' };
  const env = [{ name: 'MODE', value: 'hush-hush' }];
  const container = {
    name: 'web',
    image: 'web',
    env,
    ports: ports.map((containerPort) => ({ containerPort })),
    resources: { limits: { cpu } },
  };
  return {
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers: [container] } } },
  };
}

describe('apply', () => {
  test.concurrent('creates an owned child, repairs it, removes a dropped field, and says what it did', async () => {
    const vm = await applying('config', { data: { a: '1', b: '2' } });
    const child = world.handle(ConfigMap, ref('config'));
    await child.reaches({
      metadata: { ownerReferences: [{ uid: (await vm.get()).metadata.uid, controller: true }] },
    });
    await expectNoFurtherPass(vm);
    const { passes } = await vm.force();
    await eventually(() => expect(actionsOf(vm)).toEqual(['created', ...Array(passes - 1).fill('unchanged')]));
    expect(child.writes()).toHaveLength(1);

    await child.patch({ data: { a: 'drifted', theirs: 'kept' } });
    await child.reaches({ data: { a: '1' } });
    await vm.patch({ spec: { draft: { data: { b: null } } } });
    await eventually(async () => expect((await child.get()).data).toEqual({ a: '1', theirs: 'kept' }));
    await child.delete();
    await child.reaches({ data: { a: '1' } });
    await eventually(() => expect(changesOf(vm)).toEqual(['created', 'configured', 'configured', 'created']));
    await vm.delete();
    await child.vanishes();
  });

  test.concurrent('sends nothing for a child that the API server has only filled with defaults', async () => {
    const vm = await applying('defaulted', deployment('500m'), { kind: 'Deployment' });
    const child = world.handle(Deployment, ref('defaulted'));
    await expectNoFurtherPass(vm);
    await child.patchStatus({ replicas: 1 });
    await hasPassFor(vm, 'Deployment default/defaulted changed');
    expect(child.writes()).toHaveLength(1);
    expect(await vm.payloads()).not.toMatch(/"kind":"Deployment"[^\n]*hush-hush/);

    await vm.patch({ spec: { draft: deployment('500m', [81, 80]) } });
    await child.reaches(deployment('500m', [81, 80]));
  });

  test.concurrent('changes nothing if only the spelling of a value differs', async () => {
    const vm = await applying('spelt', deployment('0.5'), { kind: 'Deployment' });
    await vm.settles('Converged');
    await vm.force();
    expect(changesOf(vm)).toEqual(['created']);
    expect(
      world
        .handle(Deployment, ref('spelt'))
        .writes()
        .filter(({ requestURI }) => !requestURI.includes('dryRun')),
    ).toHaveLength(1);
  });

  test.concurrent('is compared without a dry run by a process that only observes', async () => {
    const [metadata, manager] = [ref('observed'), 'observed'];
    await world.api.apply(Deployment, { metadata, ...deployment('0.5') }, { manager });
    const api = new KubernetesClient(world.api.connection, { observeOnly: true });
    async function compared(draft) {
      const input = { draft: { metadata, ...draft }, manager, preview: true };
      const { differs, undecided = false, planned } = await compare(api, Deployment, input, {});
      return [differs, undecided, planned];
    }
    expect(await compared(deployment('0.5'))).toEqual([false, false, undefined]);
    expect(await compared(deployment('0.6'))).toEqual([true, true, undefined]);
    await world.kubectl(['set', 'image', 'deployment/observed', 'web=other']);
    expect(await compared(deployment('0.5'))).toEqual([true, false, undefined]);
  });

  test.concurrent("leaves somebody else's object alone, and adopts one without an owner only if told to", async () => {
    const child = await world.add(ConfigMap, { metadata: ref('taken'), data: { a: 'theirs' } });
    const vm = await applying('taken', { data: { a: 'ours' } });
    await vm.settles('Blocked', {
      reason: 'NotOwned',
      message: expect.stringContaining('was not created by this resource'),
    });
    await vm.patch({ spec: { options: { adopt: true } } });
    await child.reaches({ data: { a: 'ours' } });

    const rival = await applying('rival', { metadata: { name: 'taken' } }, { options: { adopt: true } });
    await rival.settles('Blocked', {
      reason: 'NotOwned',
      message: expect.stringContaining('belongs to Machine taken'),
    });
  });

  test.concurrent(
    'lets two resources share an object that neither owns, and owns nothing outside its namespace',
    async () => {
      const share = (name) =>
        applying(name, { metadata: { name: 'shared' }, data: { [name]: 'here' } }, { options: { owned: false } });
      await Promise.all(['left', 'right'].map(share));
      const shared = await world.handle(ConfigMap, ref('shared')).reaches({ data: { left: 'here', right: 'here' } });
      expect(shared.metadata.ownerReferences).toBe(undefined);
      const vm = await applying('overreach', {}, { kind: 'Namespace' });
      await vm.settles('Blocked', { message: expect.stringContaining('cannot own Namespace overreach') });
    },
  );

  test.concurrent('is described by a plan, with the fields that it would remove', async () => {
    const vm = await applying('planned', { data: { a: '1', b: '2' } });
    await vm.settles('Converged');
    await vm.annotate({ 'kube-steward.io/suspend': 'to plan' });
    await vm.patch({ spec: { draft: { data: { a: '3', b: null } } } });
    expect((await command('plan', vm.id)).stdout).toBe(
      `${vm.id}\n  configure ConfigMap default/planned\n    - data.a: "1"\n    + data.a: "3"\n    - data.b: "2"\n`,
    );
    await world.handle(ConfigMap, ref('planned')).reaches({ data: { a: '1', b: '2' } });
  });
});

test.concurrent(
  'a secret is generated, copied, written and read, and no value is in the history or the log',
  async () => {
    const source = { metadata: ref('vault-source'), stringData: { ca: 'a certificate' } };
    const vm = await createMachine('vault', { does: 'keep secrets', user: 'admin' });
    await vm.settles('Blocked', {
      reason: 'SecretMissing',
      message: expect.stringContaining('default/vault-source does not exist'),
    });
    await world.add(Secret, source);
    cloud.strike('login', 'vault', { reply: { status: 401 }, times: 3 });
    await vm.force();
    const { recent } = await vm.settles('Converged');
    expect(recent.map(({ message }) => message)).toContainEqual(expect.stringContaining('"password":"[redacted]"'));

    const secret = world.handle(Secret, ref('vault'));
    const values = async () =>
      Object.fromEntries(Object.entries((await secret.get()).data).map(([key, value]) => [key, atob(value)]));
    const { password } = cloud.requests('login', 'vault')[0];
    expect(password).toMatch(/^[a-z0-9]{32}$/i);
    expect(await values()).toEqual({ user: 'admin', password, ca: 'a certificate', token: 'issued-to-vault' });

    await vm.patch({ spec: { user: 'root' } });
    await secret.reaches({ data: { user: btoa('root') } });
    await secret.patch({ data: { ca: null } });
    await eventually(async () =>
      expect(await values()).toEqual({ user: 'root', password, ca: 'a certificate', token: 'issued-to-vault' }),
    );
    const recorded = (await vm.payloads()) + JSON.stringify(steward.logs());
    for (const value of [password, 'a certificate', 'issued-to-vault'].flatMap((text) => [text, btoa(text)]))
      expect(recorded).not.toContain(value);
  },
);

test.concurrent('a pass that deletes a child and waits for it does not start the next pass itself', async () => {
  const vm = await applying('lingering', { metadata: { name: 'lingering', finalizers: ['example.com/hold'] } });
  await vm.settles('Converged');
  await vm.patch({ spec: { does: 'delete a child' } });
  await expectNoFurtherPass(vm, 'Waiting');
  await world.handle(ConfigMap, vm.ref).patch({ metadata: { finalizers: null } });
  await vm.settles('Converged');
});

test.concurrent('a write after a long step does not rest on what an apply returned before it', async () => {
  const call = cloud.hold('find', 'reused');
  await createMachine('reused', { does: 'use a child later' });
  await call.arrived();
  const readAt = Date.now();
  await world.handle(ConfigMap, ref('reused')).patch({ data: { colour: 'blue' } });
  // The write has 3 s of patience.
  await eventually(() => expect(Date.now() - readAt).toBeGreaterThan(3000));
  call.release();
  await eventually(() => expect(cloud.requests('tag', 'reused')).not.toEqual([]));
  expect(cloud.requests('tag', 'reused')[0].colour).toBe('blue');
});

test.concurrent('a follow of several names wakes for each, also for one that the pass does not read', async () => {
  const sources = ['one', 'two', 'three'];
  const vm = await createMachine('follower', { does: 'read its sources', sources, reads: 2 });
  await vm.reaches({ status: { seen: ['none', 'none'] } });
  const two = await world.add(ConfigMap, { metadata: ref('two'), data: { colour: 'red' } });
  await vm.reaches({ status: { seen: ['none', 'red'] } });
  await world.add(ConfigMap, { metadata: ref('three'), data: { colour: 'blue' } });
  await hasPassFor(vm, 'ConfigMap default/three created');
  await two.delete();
  await vm.reaches({ status: { seen: ['none', 'none'] } });
  await expectNoFurtherPass(vm);
  expect(await command('wait', vm.id, '--timeout', '10s')).toMatchObject({ code: 0 });
});

test.concurrent.each([
  ['waiting', 'Waiting'],
  ['blocked', 'Blocked'],
])('the status of the outcome %s is written once', async (id, phase) => {
  const vm = await createMachine(id, { does: `be ${id}` });
  await vm.settles(phase);
  await vm.reaches({
    status: { id, conditions: expect.arrayContaining([expect.objectContaining({ type: 'Ready', status: 'False' })]) },
  });
  const writes = vm.writes().length;
  await vm.force();
  expect(vm.writes()).toHaveLength(writes);
});

test.concurrent('a list that is larger than one step can return is read in parts', async () => {
  const namespace = await world.namespace();
  const names = ['a', 'b', 'c', 'd', 'e'];
  for (const name of names)
    await world.add(ConfigMap, {
      metadata: { namespace, name, labels: { listed: 'yes' } },
      data: { text: 'x'.repeat(450_000) },
    });
  const vm = await createMachine('lister', { does: 'list' }, namespace);
  await vm.reaches({ status: { id: (await vm.get()).metadata.creationTimestamp, seen: names } });
});
