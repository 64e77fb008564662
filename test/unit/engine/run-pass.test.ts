import { keptnWorkload } from '../../../controllers/keptn/keptn-workload.controller.ts';
import { KeptnWorkloadVersion } from '../../../controllers/keptn/kinds.ts';
import { readSecret, writeSecret } from '../../../index.ts';
import { runPass } from '../../../infra/testing/index.ts';
import { ConfigMap, Deployment, Namespace, Secret, Service } from '../../../resources/kinds/index.ts';
import { BlockedError, converged, HOUR, MINUTE, notDone, RetryLaterError } from '../../../workflows/api/index.ts';
import { machine } from '../../fixtures/machines/controller.ts';

const NOW = Date.parse('2020-01-01T00:00:00Z');
const CONVERGED = { type: 'converged' };

const vm = (spec = {}, metadata = {}) => ({ metadata: { name: 'a', ...metadata }, spec });
const configMap = (name, data, metadata) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  data,
});
/** The machine controller with another `reconcile`, and nothing that the lifecycle would write for it. */
const doing = (reconcile, more) => ({
  ...machine,
  finalizer: undefined,
  conditions: false,
  reconcile: async (object, pass) => (await reconcile(pass, object)) ?? converged(),
  ...more,
});

/** Fakes that record their calls. */
function cloud(overrides) {
  const calls = [];
  const activities = { create: () => 'vm-1', remove() {}, tag() {}, find() {}, ...overrides };
  const recording = Object.entries(activities).map(([name, activity]) => [
    name,
    (input, call) => (calls.push({ name, input, key: call.idempotencyKey }), activity(input, call)),
  ]);
  return { services: { vms: Object.fromEntries(recording) }, calls, names: () => calls.map(({ name }) => name) };
}

const failing = (error) => () => Promise.reject(error);

describe('the lifecycle', () => {
  test('a pass adds the finalizer, applies the defaults, and writes the status and the conditions', async () => {
    const result = await runPass(machine, vm(), { ...cloud(), now: NOW });
    expect(result.outcome).toStrictEqual(CONVERGED);
    expect(result.object).toMatchObject({
      kind: 'Machine',
      metadata: { namespace: 'default', generation: 1, creationTimestamp: '2020-01-01T00:00:00Z' },
      spec: { does: 'create' },
      status: { id: 'vm-1', observedGeneration: 1, conditions: [{ type: 'Ready', status: 'True' }] },
    });
    expect(result.object.metadata.finalizers).toEqual([machine.finalizer.name]);
    expect(result.get(ConfigMap, 'a').metadata.ownerReferences).toMatchObject([{ uid: result.object.metadata.uid }]);
    expect(result.writes).toEqual([
      'patch Machine default/a',
      'once "create": record the start',
      'once "create": create a',
      'once "create": record the result',
      'create ConfigMap default/a',
      'set the status of Machine default/a',
      'show Converged on the object',
    ]);
    expect((await result.next()).steps).toEqual(['get Machine default/a', 'compare ConfigMap default/a']);
  });

  test('a deletion runs cleanup with the result of once, and the earlier result stays as it was', async () => {
    const { services, calls } = cloud();
    const first = await runPass(machine, vm(), { services });
    const last = await first.next({ delete: true });
    expect([last.outcome, last.object]).toEqual([CONVERGED, undefined]);
    expect(calls.at(-1)).toMatchObject({ name: 'remove', input: 'vm-1' });
    expect((await last.next()).outcome).toMatchObject({ type: 'skipped', reason: 'Gone' });
    expect(first.get(machine.kind, 'a').metadata.deletionTimestamp).toBeUndefined();
    expect((await first.next()).outcome).toEqual(CONVERGED);
  });

  test('an object that is given as being deleted keeps its finalizer until cleanup has converged', async () => {
    const once = { create: { state: 'Done', attempt: 'x', result: '"vm-7"' } };
    const object = { ...vm({}, { deletionTimestamp: '2020-01-01T00:00:00Z' }), status: { once } };
    const first = await runPass(machine, object, cloud({ remove: failing(new BlockedError('InUse', 'it is in use')) }));
    expect(first.outcome).toEqual({ type: 'blocked', reason: 'InUse', message: 'it is in use' });
    expect(first.events).toMatchObject([{ type: 'Warning', reason: 'InUse', count: 1 }]);
    expect(first.object.metadata.finalizers).toHaveLength(1);
    expect((await first.next(cloud())).object).toBeUndefined();
  });

  test.each([
    ['Suspended', machine, vm({}, { annotations: { 'kube-steward.io/suspend': 'a freeze' } })],
    ['NotManaged', { ...machine, selects: () => false }, vm()],
    ['AwaitingFinalizers', machine, vm({}, { deletionTimestamp: '2020-01-01T00:00:00Z', finalizers: ['a/b'] })],
  ])('the controller is not called if the object is %s', async (reason, controller, object) => {
    expect(await runPass(controller, object)).toMatchObject({ outcome: { type: 'skipped', reason }, writes: [] });
  });

  test('a thrown error is an outcome that keeps its stack, and backs off', async () => {
    const error = new TypeError('x is not a function');
    const first = await runPass(doing(failing(error)), vm());
    expect(first.outcome).toEqual({ type: 'failed', reason: 'PassFailed', message: 'x is not a function' });
    expect(first.error).toBe(error);
    const third = await (await first.next()).next();
    expect(third.requeueAfter).toBeGreaterThan(first.requeueAfter);
  });

  test('a malformed object blocks the pass', async () => {
    const { outcome } = await runPass(machine, vm({ does: 1 }));
    expect(outcome).toMatchObject({ reason: 'Malformed', message: expect.stringContaining('spec.does') });
  });

  test('a pass gets its settings, is forced only once, and logs', async () => {
    const controller = doing(({ log, settings, forced }) => log.warn('hello', { ...settings, forced }), {
      settings: (env) => ({ poll: env.duration('POLL') }),
      poll: (_, { poll }) => poll,
    });
    const first = await runPass(controller, vm(), { env: { POLL: '1m' }, forced: true });
    expect(first.log).toEqual([{ level: 'warn', message: 'hello', fields: { poll: MINUTE, forced: true } }]);
    expect(first.requeueAfter).toBe(MINUTE);
    expect((await first.next()).log[0].fields.forced).toBe(false);
    expect((await runPass(controller, vm(), { settings: { poll: 5 } })).requeueAfter).toBe(5);
  });
});

describe('durable steps', () => {
  test('once is not repeated after an edit', async () => {
    const { services, names } = cloud();
    const second = await (await runPass(machine, vm(), { services })).next({ patch: { spec: { size: 2 } } });
    expect(second.object).toMatchObject({ metadata: { generation: 2 }, status: { id: 'vm-1', observedGeneration: 2 } });
    expect(names()).toEqual(['create']);
  });

  test('an edit during one of its parallel writes does not cut a once step short', async () => {
    const tagged = [];
    const services = (api) => ({
      vms: {
        create: () =>
          api.patch(machine.kind, { namespace: 'default', name: 'a' }, { spec: { size: 2 } }).then(() => {}),
        tag: ({ name }) => void tagged.push(name),
      },
    });
    const all = (vms) => Promise.all([vms.create({}), vms.tag({ name: 'b' }), vms.tag({ name: 'c' })]);
    const controller = doing(({ once, vms }) => once('all', () => all(vms)).then(() => converged()));
    expect((await runPass(controller, vm(), { services })).outcome).toEqual(CONVERGED);
    expect(tagged).toEqual(['b', 'c']);
  });

  test('a missing Secret is no unknown outcome', async () => {
    const ref = { namespace: 'default', name: 'key', key: 'password' };
    const services = (api) => ({ vms: { create: (_, call) => readSecret(api, ref, call) } });
    expect((await runPass(machine, vm(), { services })).outcome).toMatchObject({ reason: 'SecretMissing' });
  });

  test('a returned status with a field that the schema lacks is warned of', async () => {
    const { log } = await runPass(
      doing(() => converged({ status: { id: 'a', sean: ['b'] } })),
      vm(),
    );
    expect(log).toMatchObject([{ level: 'warn', message: expect.stringMatching(/its CRD lacks: status\.sean$/) }]);
  });

  test('a returned status with a null field is written once', async () => {
    const first = await runPass(
      doing(() => converged({ status: { id: 'a', seen: null } })),
      vm(),
    );
    expect([first.writes.length, (await first.next()).writes.length, first.log]).toEqual([1, 0, []]);
  });

  test('a write inside once gets one attempt, and an unknown outcome blocks or is recovered', async () => {
    const { services, names } = cloud({ create: failing(new Error('reset')), find: () => 'vm-9' });
    const first = await runPass(machine, vm(), { services });
    expect(first.outcome).toMatchObject({ type: 'blocked', reason: 'OutcomeUnknown' });
    expect((await first.next({ patch: { spec: { recover: true } } })).object.status.id).toBe('vm-9');
    expect(names()).toEqual(['create', 'find']);
  });

  test('a step that was surely not done runs again with the same idempotency key', async () => {
    const [refusing, working] = [cloud({ create: failing(notDone(new RetryLaterError('busy', 7000))) }), cloud()];
    const first = await runPass(machine, vm(), refusing);
    expect(first).toMatchObject({ outcome: { type: 'failed', message: 'busy' }, requeueAfter: 7000 });
    expect((await first.next(working)).outcome).toEqual(CONVERGED);
    expect(working.calls[0].key).toMatch(/^[\da-f-]{36}$/);
    expect(working.calls[0].key).toBe(refusing.calls[0].key);
  });

  test('each approval lets the pass go on, and an edit voids it', async () => {
    const first = await runPass(machine, vm({ approvals: ['cost', 'risk'] }), cloud());
    const second = await first.next({ approve: true });
    expect([first, second].map(({ outcome }) => outcome.message.slice(0, 6))).toEqual(['"cost"', '"risk"']);
    expect((await second.next({ approve: true })).outcome).toEqual(CONVERGED);
    const edited = await second.next({ approve: true, patch: { spec: { size: 9 } } });
    expect(edited.outcome).toMatchObject({ reason: 'AwaitingApproval', message: expect.stringMatching(/^"cost"/) });
  });

  test('a change is permitted, unless the test has it held, and a repair always is', async () => {
    const upgrading = (repair) =>
      doing(async ({ permit, cluster }) => {
        await permit({ from: 'v1', to: 'v2', repair });
        await cluster.apply(ConfigMap, { metadata: { name: 'release' }, data: { version: 'v2' } });
      });
    expect((await runPass(upgrading(), vm())).outcome).toEqual(CONVERGED);
    expect((await runPass(upgrading(true), vm(), { holdChanges: true })).outcome).toEqual(CONVERGED);

    const held = await runPass(upgrading(), vm(), { holdChanges: true });
    const message = 'ChangePolicy test holds the change v1 → v2, which waits for its turn';
    expect([held.outcome, held.list(ConfigMap)]).toEqual([{ type: 'waiting', reason: 'AwaitingRollout', message }, []]);
    expect((await held.next({ holdChanges: true })).outcome).toEqual(held.outcome);
    expect((await held.next()).get(ConfigMap, 'release').data).toEqual({ version: 'v2' });
  });

  test('the timeout of until counts from the first pass', async () => {
    const first = await runPass(machine, vm({ does: 'wait', timeout: HOUR }), { ...cloud(), now: new Date(NOW) });
    expect(first).toMatchObject({ outcome: { reason: 'AwaitingCondition' }, requeueAfter: 200 });
    const second = await first.next({ after: HOUR - 1 });
    expect(second.outcome.type).toBe('waiting');
    expect((await second.next({ after: 1 })).outcome.reason).toBe('WaitTimedOut');
    expect((await second.next(cloud({ find: () => 'vm-2' }))).object.status.id).toBe('vm-2');
  });

  test('concurrent durable steps keep their own labels', async () => {
    const find = (pass, name) => pass.until(name, () => pass.sleep(1, 'nap').then(() => pass.vms.find({ name })));
    const controller = doing((pass) => Promise.all([find(pass, 'x'), find(pass, 'y')]).then(() => converged()));
    const { steps } = await runPass(controller, vm(), cloud({ find: () => 'found' }));
    expect(steps.slice(-2)).toEqual(['until "x": find x', 'until "y": find y']);
  });
});

describe('steps and time', () => {
  test('a write after a long sleep is not stale', async () => {
    const objects = [configMap('a-input', { colour: 'red' })];
    const result = await runPass(machine, vm({ does: 'take long', sleep: 24 * HOUR }), { objects });
    expect([result.outcome, result.get(ConfigMap, 'a').data]).toEqual([CONVERGED, { colour: 'red' }]);
  });

  test('concurrent sleeps overlap, and a step wins a race with a sleep', async () => {
    const controller = doing(async (pass) => {
      await Promise.all([pass.sleep(HOUR, 'long'), pass.sleep(MINUTE, 'short')]);
      const winner = await Promise.race([pass.sleep(HOUR, 'give up'), pass.vms.find({})]);
      pass.log(winner, { elapsed: pass.now - NOW });
    });
    const services = cloud({ find: () => new Promise((resolve) => setTimeout(resolve, 5, 'step')) });
    const { log } = await runPass(controller, vm(), { ...services, now: NOW });
    expect(log).toMatchObject([{ message: 'step', fields: { elapsed: HOUR } }]);
  });

  test('inputs and results go through JSON', async () => {
    const { services, calls } = cloud({ find: () => new Date(NOW) });
    const controller = doing(async (pass) =>
      pass.log(typeof (await pass.vms.find({ at: new Date(NOW), no: undefined }))),
    );
    expect((await runPass(controller, vm(), { services })).log[0].message).toBe('string');
    expect(calls[0].input).toStrictEqual({ at: '2020-01-01T00:00:00.000Z' });
  });

  test('a step gets three attempts that share a key and a checkpoint, and its error loses its class', async () => {
    const seen = [];
    function tag(_, call) {
      call.checkpoint(seen.push(call.lastCheckpoint));
      throw new RangeError('down');
    }
    const { services, calls } = cloud({ tag });
    const { error } = await runPass(machine, vm({ does: 'tag' }), { services });
    expect([error.name, error.message, seen]).toEqual(['Error', 'down', [undefined, 1, 2]]);
    expect(new Set(calls.map(({ key }) => key)).size).toBe(1);
  });

  test('a failed pass waits for its writes, and its other branches take no further step', async () => {
    let hasEnded = false;
    const tag = () => new Promise((resolve) => setTimeout(resolve, 5)).then(() => (hasEnded = true));
    const { services, names } = cloud({ tag });
    const branches = (pass) => [pass.vms.tag({}).then(() => pass.vms.remove('x')), Promise.reject(new Error('no'))];
    await runPass(
      doing((pass) => Promise.all(branches(pass))),
      vm(),
      { services },
    );
    expect([hasEnded, names()]).toEqual([true, ['tag']]);
  });
});

describe('the cluster', () => {
  const applying = (draft, more) => vm({ does: 'apply', draft: { metadata: { name: 'c' }, ...draft }, ...more });
  const actionOf = ({ log }) => log[0].fields.action;

  test('an apply creates, leaves alone, removes what it drops, and keeps what others have set', async () => {
    const first = await runPass(machine, applying({ data: { x: '1', y: '2' } }));
    const second = await first.next({ objects: [configMap('c', { z: '3' })] });
    const third = await second.next({ patch: { spec: { draft: { data: { y: null } } } } });
    const drifted = await third.next({ objects: [configMap('c', { x: 'drift' })] });
    const deleted = await drifted.next({ deleteObjects: [configMap('c')] });
    expect(
      [first, second, third, drifted, deleted].map((one) => [actionOf(one), one.get(ConfigMap, 'c').data]),
    ).toEqual([
      ['created', { x: '1', y: '2' }],
      ['unchanged', { x: '1', y: '2', z: '3' }],
      ['configured', { x: '1', z: '3' }],
      ['configured', { x: '1', z: '3' }],
      ['created', { x: '1' }],
    ]);
  });

  test('a dropped field stays if someone else has changed it', async () => {
    const first = await runPass(machine, applying({ spec: { replicas: 1, paused: true } }, { kind: 'Deployment' }));
    const scaled = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'c' }, spec: { replicas: 5 } };
    const second = await first.next({ objects: [scaled], patch: { spec: { draft: { spec: { replicas: null } } } } });
    expect(actionOf(second)).toBe('unchanged');
    expect(second.get(Deployment, 'c')).toMatchObject({ metadata: { generation: 2 }, spec: { replicas: 5 } });
  });

  test.each([
    ['an empty map', { data: {} }, {}],
    ['only a name, and no owner', {}, { options: { owned: false } }],
    [
      'a cluster-scoped object',
      { metadata: { name: 'c', labels: { a: 'b' } } },
      { kind: 'Namespace', options: { owned: false } },
    ],
  ])('a second apply of %s is unchanged', async (_, draft, spec) => {
    const first = await runPass(machine, applying(draft, spec));
    expect([actionOf(first), actionOf(await first.next())]).toEqual(['created', 'unchanged']);
    expect([...first.list(ConfigMap), ...first.list(Namespace)]).toHaveLength(1);
  });

  test("someone else's object is not touched unless it is adopted, and keeps its other owners", async () => {
    const other = { apiVersion: 'v1', kind: 'Pod', name: 'p', uid: 'u' };
    const objects = [configMap('c', { x: '0' }, { ownerReferences: [other] })];
    const first = await runPass(machine, applying({ data: { x: '1' } }), { objects });
    expect([first.outcome.reason, first.get(ConfigMap, 'c').data]).toEqual(['NotOwned', { x: '0' }]);
    const second = await first.next({ patch: { spec: { options: { adopt: true } } } });
    expect(second.get(ConfigMap, 'c').metadata.ownerReferences).toMatchObject([other, { kind: 'Machine' }]);
  });

  test('a read is cut down to the schema, and an undeclared kind blocks', async () => {
    const controller = doing(async ({ cluster, log }) => {
      log('read', await cluster.get(Secret, 's'));
      await cluster.get(Service, 's');
    });
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 's', labels: { a: 'b' } },
      data: { k: 'dg==' },
    };
    const { log, outcome } = await runPass(controller, vm(), { objects: [secret] });
    expect(log[0].fields).toEqual({
      ...secret,
      data: undefined,
      metadata: expect.not.objectContaining({ labels: { a: 'b' } }),
    });
    expect(outcome.reason).toBe('UndeclaredKind');
  });

  test('a list selects by namespace and label, even if it needs several steps', async () => {
    const [labels, data] = [{ listed: 'yes' }, { text: 'x'.repeat(400_000) }];
    const listed = ['d', 'c', 'b', 'a'].map((name) => configMap(name, data, { labels }));
    const objects = [...listed, configMap('e'), configMap('f', {}, { labels, namespace: 'shop-2' })];
    const { object, steps } = await runPass(machine, vm({ does: 'list' }, { namespace: 'shop' }), { objects });
    expect(object.status.seen).toEqual(['a', 'b', 'c', 'd']);
    expect(steps).toContain('list more of ConfigMap yes');
  });

  test('a write that is based on an outdated read is stale', async () => {
    const controller = doing(async ({ cluster }) => {
      const read = await cluster.get(ConfigMap, 'c');
      await cluster.patch(ConfigMap, read, { data: { x: '1' } });
      await cluster.delete(ConfigMap, read);
    });
    const result = await runPass(controller, vm(), { objects: [configMap('c')] });
    expect([result.outcome.type, result.get(ConfigMap, 'c').data]).toEqual(['stale', { x: '1' }]);
  });

  test('activities can read and write Secrets, and a generated value is kept', async () => {
    const logins = [];
    const services = (kubernetes) => ({
      vms: {
        issue: ({ secret }, call) => writeSecret(kubernetes, secret, 'token', call),
        login: async ({ secret }, call) => void logins.push(await readSecret(kubernetes, secret, call)),
      },
    });
    const objects = [{ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a-source' }, stringData: { ca: 'CA' } }];
    const second = await (
      await runPass(machine, vm({ does: 'keep secrets', user: 'u' }), { services, objects })
    ).next();
    expect(second.writes).toEqual([]);
    expect(logins).toEqual([expect.stringMatching(/^\w{16,}$/), logins[0]]);
    expect(second.get(Secret, 'a').data).toEqual({
      user: btoa('u'),
      ca: btoa('CA'),
      token: btoa('token'),
      password: btoa(logins[0]),
    });
  });
});

test('a built-in controller creates its child, and restores it', async () => {
  const spec = { app: 'shop', version: '1.0', resourceReference: { uid: 'u', kind: 'ReplicaSet', name: 'web' } };
  const first = await runPass(keptnWorkload, { metadata: { name: 'web' }, spec });
  expect([first.outcome, first.object.status]).toEqual([CONVERGED, { currentVersion: '1.0' }]);
  expect((await first.next()).writes).toEqual([]);
  const { apiVersion, kind, metadata } = first.get(KeptnWorkloadVersion, 'web-1.0');
  const second = await first.next({ objects: [{ apiVersion, kind, metadata, spec: { app: 'other' } }] });
  expect(second.writes).toEqual(['patch KeptnWorkloadVersion default/web-1.0']);
  expect(second.get(KeptnWorkloadVersion, 'web-1.0').spec.app).toBe('shop');
});

describe('a mistake in the test throws', () => {
  const idle = doing(() => {});
  const next = async (options) => (await runPass(idle, vm())).next(options);
  const sleepless = doing(async (pass) => {
    for (;;) await pass.sleep(1, 'again');
  });

  test.each([
    [
      'the pass took the step "once "create": create a", but runPass was not given services.vms.create',
      () => runPass(machine, vm()),
    ],
    [
      'not given services.vms.tag',
      () =>
        runPass(
          doing((pass) => pass.vms.tag({}).catch(() => {})),
          vm(),
        ),
    ],
    [
      'services.vm, but the controller machine uses vms, nearby',
      () => runPass(machine, vm(), { services: { vm: {} } }),
    ],
    ['has not ended after 10000 steps; the last one is "again"', () => runPass(sleepless, vm())],
    ['must be a controller', () => runPass(machine.kind, vm())],
    ['needs a metadata.name', () => runPass(machine, { spec: {} })],
    ['the object a needs an apiVersion and a kind', () => runPass(machine, vm(), { objects: [vm()] })],
    ['"now" of runPass must be', () => runPass(machine, vm(), { now: new Date('never') })],
    ['"settings" or "env", not both', () => runPass(machine, vm(), { settings: {}, env: {} })],
    ['waits for no approval', () => next({ approve: true })],
    ['must be a number of milliseconds', () => next({ after: '5m' })],
    ['cannot delete ConfigMap default/c, which does not exist', () => next({ deleteObjects: [configMap('c')] })],
  ])('%s', (message, action) => expect(action()).rejects.toThrow(message));
});
