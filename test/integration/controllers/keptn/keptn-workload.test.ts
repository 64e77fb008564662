import { KeptnConfig, KeptnWorkload, KeptnWorkloadVersion } from '../../../../controllers/keptn/kinds.ts';
import { Simulator } from '../../../../infra/sandbox/simulators/simulator.ts';
import { eventually } from '../../../support/eventually.ts';
import { createWorkload, REFERENCE, versionNames } from '../../../support/keptn.ts';
import { useWorld } from '../../../support/world.ts';

const TRACEPARENT = '00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01';
const world = useWorld();

let namespace;
beforeAll(() => world.startSteward({ args: ['--controllers', 'keptn-workload'] }));
beforeEach(async () => {
  namespace = await world.namespace();
});

const create = (name, spec, metadata) => createWorkload(world, namespace, name, spec, metadata);
async function deployed(name, spec, metadata) {
  const workload = await create(name, spec, metadata);
  await workload.reaches({ status: { currentVersion: spec?.version ?? '1' } });
  return workload;
}

describe('a pass', () => {
  test("creates the version, with the workload's spec, an owner and only the trace context", async () => {
    const spec = {
      version: '1',
      preDeploymentTasks: ['b', 'a'],
      postDeploymentEvaluations: ['slo'],
      metadata: { team: 'x' },
    };
    const annotations = { traceparent: TRACEPARENT, tracestate: 'a=1, b=2', baggage: 'team=shop', other: 'y' };
    const workload = await deployed('web', spec, { annotations, labels: { tier: 'front' } });

    const version = await workload.version('1').get();
    expect(version.spec).toEqual({ ...(await workload.get()).spec, workloadName: 'web' });
    expect(version.metadata.labels).toBeUndefined();
    expect(version.metadata.annotations).toEqual({
      traceparent: TRACEPARENT,
      tracestate: 'a=1,b=2',
      baggage: 'team=shop',
    });
    expect(version.metadata.ownerReferences).toEqual([
      {
        apiVersion: 'lifecycle.keptn.sh/v1',
        kind: 'KeptnWorkload',
        name: 'web',
        uid: (await workload.get()).metadata.uid,
        controller: true,
        blockOwnerDeletion: true,
      },
    ]);
  });

  test('records the previous version, and keeps the old one', async () => {
    const workload = await deployed('web');
    await workload.deploy('2');
    expect((await workload.version('2').get()).spec.previousVersion).toBe('1');
    expect(await versionNames(world, namespace)).toEqual(['web-1', 'web-2']);
  });

  test('takes three local steps for a new version, since pods wait for it', async () => {
    const workload = await deployed('web');
    await workload.settles('Converged');
    const history = await workload.history();
    const firstPass = history.slice(
      0,
      history.findIndex((event) => event.workflowPropertiesModifiedEventAttributes),
    );
    expect(
      firstPass.filter((event) => event.markerRecordedEventAttributes?.markerName === 'core_local_activity'),
    ).toHaveLength(3);
  });

  test('does nothing for a workload without a spec', async () => {
    const workload = await world.create('keptn-workload', KeptnWorkload, { metadata: { namespace, name: 'empty' } });
    await workload.settles('Converged');
    expect(workload.writes()).toEqual([]);
    expect(await versionNames(world, namespace)).toEqual([]);
  });

  test("sets all eight fields, removes those that were dropped, and leaves other controllers' alone", async () => {
    const workload = await deployed('web', {
      preDeploymentTasks: ['a', 'b'],
      postDeploymentTasks: ['c'],
      metadata: { x: '1', y: '2' },
    });
    const version = workload.version('1');
    await version.patch({
      metadata: { labels: { seen: 'yes' } },
      spec: { traceId: { traceparent: 't' }, previousVersion: '0' },
    });
    await version.patchStatus({ currentPhase: 'Deploying' });

    await workload.patch({
      spec: { app: 'mall', preDeploymentTasks: ['b', 'a'], postDeploymentTasks: null, metadata: { x: null } },
    });
    const { spec } = await version.reaches({
      metadata: { labels: { seen: 'yes' } },
      spec: { app: 'mall' },
      status: { currentPhase: 'Deploying' },
    });
    expect(spec).toEqual({
      app: 'mall',
      version: '1',
      resourceReference: REFERENCE,
      preDeploymentTasks: ['b', 'a'],
      metadata: { y: '2' },
      workloadName: 'web',
      previousVersion: '0',
      traceId: { traceparent: 't' },
    });
  });

  test('takes an empty list or map for an absent one', async () => {
    const workload = await deployed('web');
    await workload.patch({ spec: { preDeploymentTasks: [], metadata: {} } });
    await workload.force();
    expect(
      workload
        .version('1')
        .writes()
        .map(({ verb }) => verb),
    ).toEqual(['create']);
  });

  test("is not woken by the version's status or trace ID", async () => {
    const workload = await deployed('web');
    const { passes } = await workload.force();
    for (const currentPhase of ['a', 'b', 'c']) await workload.version('1').patchStatus({ currentPhase });
    await workload.version('1').patch({ spec: { traceId: { traceparent: 't' } } });
    // The watch delivers in order, so once this edit is undone the changes before it have been seen.
    await workload.version('1').patch({ spec: { app: 'edited' } });
    await workload.version('1').reaches({ spec: { app: 'shop' } });
    await workload.settles('Converged', { passes: passes + 1 });
  });

  test('leaves the versions of a deleted workload to the garbage collector, and its workflow completes', async () => {
    const workload = await deployed('web');
    expect((await workload.get()).metadata.finalizers).toBeUndefined();
    await workload.delete({ propagationPolicy: 'Foreground' });
    await workload.completes();
    expect(await versionNames(world, namespace)).toEqual([]);
  });
});

describe("what Keptn's users have hit", () => {
  test('version 17.0.0_29', async () => {
    const workload = await deployed('java', { version: '17.0.0_29' });
    expect((await workload.version('17.0.0-29').get()).spec.version).toBe('17.0.0_29');
  });

  test('a new ReplicaSet under the same version updates the reference', async () => {
    const workload = await deployed('web');
    const resourceReference = { kind: 'ReplicaSet', name: 'web-2', uid: 'uid-2' };
    await workload.patch({ spec: { resourceReference } });
    await workload.version('1').reaches({ spec: { resourceReference } });
    expect(await versionNames(world, namespace)).toEqual(['web-1']);
  });

  test('a name long enough to be cut', async () => {
    await deployed('a'.repeat(253), { version: '1.0.0' });
    expect(await versionNames(world, namespace)).toEqual([`${'a'.repeat(247)}-1.0.0`]);
  });
});

describe('better than upstream', () => {
  test('a crash between the create and the status write is made up for', async () => {
    // What such a crash leaves: the version of the current spec, and a status that is behind.
    const workload = await deployed('web');
    await workload.deploy('2');
    await workload.settles('Converged');
    await workload.patchStatus({ currentVersion: '1' });
    await workload.force();
    expect((await workload.get()).status.currentVersion).toBe('2');
    expect(workload.version('2').writes()).toHaveLength(1);
  });

  test('after a rollback from 2 to 1, version 3 records 1 as previous', async () => {
    const workload = await deployed('web');
    for (const version of ['2', '1', '3']) await workload.deploy(version);
    expect((await workload.version('3').get()).spec.previousVersion).toBe('1');
  });

  test('the current version is restored when it is deleted or edited, again and again', async () => {
    const version = (await deployed('web')).version('1');
    for (let round = 0; round < 5; round++) {
      await version.delete();
      await version.reaches({ spec: { app: 'shop' } });
      await version.patch({ spec: { app: 'edited', preDeploymentTasks: ['extra'] } });
      expect((await version.reaches({ spec: { app: 'shop' } })).spec.preDeploymentTasks).toBeUndefined();
    }
  });

  test('a version that makes an invalid name blocks, with the cause on the workload', async () => {
    const workload = await deployed('web', {}, { annotations: { traceparent: TRACEPARENT } });
    await workload.patch({ spec: { version: '1.0.0+build5' } });
    await workload.settles('Blocked', { reason: 'InvalidVersionName' });
    expect(await workload.events()).toMatchObject([
      { type: 'Warning', message: expect.stringMatching(/"1.0.0\+build5".*contains "\+"/) },
    ]);

    const name = 'web-1.0.0+build5';
    const [event] = await workload.version('1.0.0+build5').events();
    expect(event).toMatchObject({
      type: 'Warning',
      reason: 'CreateWorkloadVersionFailed',
      source: { component: 'keptnworkload-controller' },
      message: `Create WorkloadVersion: could not create KeptnWorkloadVersion  / Namespace: ${namespace}, Name: ${name}, Version: 1.0.0+build5`,
    });
    expect(event.metadata.annotations).toEqual({
      namespace,
      name,
      phase: 'CreateWorkloadVersion',
      appName: 'shop',
      workloadName: 'web',
      workloadVersion: '1.0.0+build5',
      workloadVersionName: name,
      traceparent: TRACEPARENT,
    });

    await workload.deploy('2');
    expect((await workload.version('2').get()).spec.previousVersion).toBe('1');
  });

  test.each(['', '../../secrets', 'a b?c#d%2f', '\u2028日本'])('version %j blocks, and stays text', async (version) => {
    const workload = await create('web', { version });
    await workload.settles('Blocked', { reason: 'InvalidVersionName' });
    expect(await workload.version(version).events()).toHaveLength(1);
    await workload.deploy('1');
  });

  test('of two workloads with one version name, the second is blocked until the first lets go', async () => {
    const first = await deployed('a-b', { version: 'c' });
    const second = await create('a', { version: 'b-c', app: 'other' });
    await second.settles('Blocked', {
      reason: 'VersionNameTaken',
      message: expect.stringContaining('KeptnWorkload a-b'),
    });
    expect((await first.version('c').get()).spec).toMatchObject({ workloadName: 'a-b', app: 'shop' });

    await first.delete();
    await second.version('b-c').reaches({ spec: { workloadName: 'a', app: 'other' } });
  });

  test('a workload recreated under its old name waits for the old version to go, and gets its own', async () => {
    const old = await deployed('web');
    await old.version('1').patch({ metadata: { finalizers: ['example.com/slow'] } });
    await old.delete();
    const workload = await create('web');
    await workload.settles('Waiting', { reason: 'OldVersionPresent' });

    await old.version('1').patch({ metadata: { finalizers: null } });
    await workload
      .version('1')
      .reaches({ metadata: { ownerReferences: [{ uid: (await workload.get()).metadata.uid }] } });
    await workload.reaches({ status: { currentVersion: '1' } });
  });
});

describe('when a version cannot be created', () => {
  class Receiver extends Simulator {
    handle = () => ({ status: 202 });
  }
  const receiver = new Receiver();
  const configure = (where, path) =>
    world.add(KeptnConfig, {
      metadata: { namespace: where, name: 'config' },
      spec: { cloudEventsEndpoint: receiver.url + path },
    });

  beforeAll(async () => {
    await receiver.listen();
    await configure('default', '/tenant');
    await configure(await world.namespace('keptn-system'), '/keptn?token=hunter2');
  });
  afterAll(() => receiver.close());

  test("one CloudEvent goes to the endpoint of Keptn's own namespace, and to no other", async () => {
    const workload = await create('web', { version: '' });
    await workload.settles('Blocked');

    const [call, ...others] = receiver.calls.filter(({ body }) => body.includes(`"${namespace}"`));
    expect(others).toEqual([]);
    expect(call).toMatchObject({
      method: 'POST',
      url: expect.objectContaining({ pathname: '/keptn' }),
      headers: {
        'ce-specversion': '1.0',
        'ce-type': 'Create WorkloadVersion.Failed',
        'ce-source': 'keptn.sh',
        'content-type': 'application/json',
      },
    });
    expect(call.body).toBe(
      `{"message":"Create WorkloadVersion: could not create KeptnWorkloadVersion  / Namespace: ${namespace}, Name: web-",` +
        `"resource":{"group":"","kind":"","name":"web-","namespace":"${namespace}","version":""},"type":"Warning","version":""}`,
    );
    expect(await workload.payloads()).not.toContain('hunter2');
  });

  test('nothing is announced while the namespace is being deleted', async () => {
    const workload = await deployed('web');
    // Without the namespace controller, the moment lasts in which the version is gone and the workload is not.
    await world.stack.kubernetes.controllerManager.stop();
    await world.kubectl(['delete', 'namespace', namespace, '--wait=false']);
    await eventually(() => expect(create(`probe-${Date.now()}`)).rejects.toThrow('being terminated'));
    await workload.version('1').delete();
    await workload.settles('Waiting', { message: expect.stringContaining('being terminated'), failures: 0 });
    expect(receiver.calls.filter(({ body }) => body.includes(`"${namespace}"`))).toEqual([]);
    await world.stack.kubernetes.controllerManager.start();
  });

  test('a failure to send it does not fail the pass', async () => {
    receiver.inject({ match: ({ body }) => body.includes(`"${namespace}"`), reply: 'reset' });
    const workload = await create('web', { version: '+' });
    await workload.settles('Blocked', { reason: 'InvalidVersionName', failures: 0, passes: 1 });
  });

  test("the API server's refusal is announced too, and retried", async () => {
    const count = `count/${KeptnWorkloadVersion.plural}.${KeptnWorkloadVersion.group}`;
    await world.kubectl(['create', 'quota', 'none', '-n', namespace, `--hard=${count}=0`]);
    // No quota controller runs here to fill in the status, which is what admission goes by.
    const status = JSON.stringify({ status: { hard: { [count]: '0' }, used: { [count]: '0' } } });
    await world.kubectl([
      'patch',
      'quota',
      'none',
      '-n',
      namespace,
      '--subresource=status',
      '--type=merge',
      '-p',
      status,
    ]);
    const workload = await create('web');
    await workload.settles('Retrying', { message: expect.stringContaining('quota') });
    await eventually(async () =>
      expect(await workload.version('1').events()).toMatchObject([{ reason: 'CreateWorkloadVersionFailed' }]),
    );

    await world.kubectl(['delete', 'quota', 'none', '-n', namespace]);
    await workload.reaches({ status: { currentVersion: '1' } });
  });
});
