import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { steward as builtIn } from '../../../controllers/index.ts';
import { fieldChanges } from '../../../resources/changes.ts';
import { createProgram } from '../../../workers/program/create.ts';
import { crdsOf } from '../../../workers/program/crds.ts';
import { runCommand } from '../../support/commands.ts';
import { eventually } from '../../support/eventually.ts';
import { useExamples } from '../../support/examples.ts';
import { createWorkload } from '../../support/keptn.ts';
import { node, ROOT, scratchFolder } from '../../support/program.ts';
import { useWorld } from '../../support/world.ts';

const world = useWorld();
const examples = useExamples(world);
let steward;

async function restart(...args) {
  await steward?.stop();
  steward = await world.startSteward({ args, env: examples.env });
}

function plan(...args) {
  const { kubernetes, temporal } = world.stack;
  return node(['cli/main.ts', 'plan', ...args], {
    KUBECONFIG: kubernetes.kubeconfig,
    TEMPORAL_ADDRESS: temporal.address,
  });
}

/** The labels of each resource's planned steps, ended by `…` where the plan stops. */
async function planAll() {
  const { code, stdout } = await plan('--all', '-A', '-o', 'json');
  const labels = ({ steps, stoppedAfter }) => [...steps.map(({ label }) => label), ...(stoppedAfter ? ['…'] : [])];
  return { code, plans: Object.fromEntries(JSON.parse(stdout).map((one) => [one.workflowId, labels(one).join('\n')])) };
}

const statusOf = (id) => world.temporal((client) => client.workflow.getHandle(id).query('status'));
const allSettle = (ids, expected) =>
  eventually(async () => {
    for (const id of ids) expect({ id, ...(await statusOf(id)) }).toMatchObject({ id, ...expected });
  });
const PLANNED = { phase: 'Waiting', reason: 'ChangesPlanned' };

/** Steward's writes by the API server's audit log, and every call to a simulator that is no read. */
function writes() {
  const isRead = ({ method, body }) =>
    method === 'GET' || new URLSearchParams(body).get('Action')?.startsWith('Describe');
  const calls = examples.simulated.flatMap(({ simulator }) => simulator.calls.filter((call) => !isRead(call)));
  return [
    ...world.writes().map(({ verb, requestURI }) => `${verb} ${requestURI}`),
    ...calls.map(({ method, url }) => `${method} ${url}`),
  ];
}

const patch = (resource, body, ...flags) =>
  world.kubectl(['patch', resource, ...flags, '--type=merge', '-p', JSON.stringify(body)]);

/** A command in this process. */
function command(words, program = builtIn) {
  const { kubernetes, temporal } = world.stack;
  return runCommand(program, words, { env: { KUBECONFIG: kubernetes.kubeconfig, TEMPORAL_ADDRESS: temporal.address } });
}

const listOf = (items) => ({ apiVersion: 'v1', kind: 'List', items });

/** Runs `plan -f` on these objects. `plans` is by workflow ID, and each plan's `labels` are those of its steps. */
async function planObjects(items, program) {
  const file = path.join(scratchFolder('manifests'), 'list.json');
  writeFileSync(file, JSON.stringify(listOf(items)));
  const { code, stdout, stderr } = await command(['plan', '-f', file, '-o', 'json'], program);
  expect(stderr).toBe('');
  const { manifests, plans } = JSON.parse(stdout);
  const entry = (one) => [one.workflowId, { ...one, labels: one.steps.map(({ label }) => label) }];
  return { code, manifests, plans: Object.fromEntries(plans.map(entry)) };
}

const maker = (apiVersion, kind, namespace) => (name, spec, metadata) => ({
  apiVersion,
  kind,
  metadata: { namespace, name, ...metadata },
  spec,
});
const nodeVersion = maker('update.edgeless.systems/v1alpha1', 'NodeVersion');
const group = maker('update.edgeless.systems/v1alpha1', 'ScalingGroup');
const WORKLOAD = { app: 'shop', version: '1', resourceReference: { kind: 'ReplicaSet', name: 'a', uid: 'b' } };
const keptnWorkload = maker('lifecycle.keptn.sh/v1', 'KeptnWorkload', 'shop');

// One cluster lives through all of these, in order.

test('with no worker, a plan times out and says why', async () => {
  const { code, stderr } = await plan('keptnworkload/web', '-n', 'shop', '--timeout', '3s');
  expect([code, stderr]).toEqual([5, 'steward: no controller worker picked up the plan within 3s\n']);
});

test('on a cluster that is new to it, --observe-only and plan show what each controller would do, and write nothing', async () => {
  await restart('--observe-only');
  await allSettle(examples.workflows, PLANNED);
  expect((await statusOf('keptn-workload/shop/web')).message).toBe(
    'would create KeptnWorkloadVersion shop/web-1.0.0; set the status of KeptnWorkload shop/web',
  );

  const { plans } = await planAll();
  expect(Object.keys(plans).sort()).toEqual(examples.workflows.toSorted());
  expect(plans).toMatchObject({
    'kpack-image/cf-workloads/billing': [
      'patch StatefulSet cf-workloads/billing-web',
      'set droplet droplet-1 to registry.example/billing:stack-2',
      'patch Image cf-workloads/billing',
      'record Normal Event StackRolledOut',
    ].join('\n'),
    'scaling-group/aws-workers': 'set the status of ScalingGroup aws-workers\nset workers to ami-00000002\n…',
    'scaling-group/gcp-workers': expect.stringMatching(/set workers to .*node-2\n…$/),
    'scaling-group/azure-workers': expect.stringMatching(/set workers to .*2\.0\.0\n…$/),
    'cluster-catalog/demo': expect.stringMatching(/^patch ClusterCatalog demo\n[^]*unpack .*@sha256:\w+\n…$/),
    'cluster-catalog-v1/demo': expect.stringMatching(/^patch ClusterCatalog demo\n[^]*unpack .*@sha256:\w+\n…$/),
    'bundle/greeter-v1': expect.stringMatching(/unpack .* into ConfigMaps\n…$/),
    'bundle-instance/greeter': 'set the status of BundleInstance greeter',
  });
  expect(writes()).toEqual([]);
  expect(examples.simulated.filter(({ simulator }) => simulator.calls.length > 0).map(({ name }) => name)).toEqual([
    'AWS',
    'GCP',
    'Azure',
  ]);
});

test('a plan shows Kubernetes writes as diffs, and says where it stops', async () => {
  const { code, stdout } = await plan('img/billing', 'scalinggroup/aws-workers', '-n', 'cf-workloads');
  expect(code).toBe(9);
  expect(stdout).toContain(`kpack-image/cf-workloads/billing
  patch StatefulSet cf-workloads/billing-web
    - spec.template.spec.containers[name=opi].image: "registry.example/billing:stack-1"
    + spec.template.spec.containers[name=opi].image: "registry.example/billing:stack-2"
  set droplet droplet-1 to registry.example/billing:stack-2
`);
  expect(stdout).toContain('  set workers to ami-00000002\n  The plan stops here');
});

test('a blocked resource gets no Event while Steward only observes, and an unknown one has no plan', async () => {
  const workload = await createWorkload(world, 'default', 'invalid', { version: '1+1' });
  await workload.settles('Blocked', { reason: 'InvalidVersionName' });
  const [blocked, unknown] = await Promise.all([plan('keptnworkload/invalid'), plan('keptnworkload/unknown')]);
  expect(blocked).toMatchObject({ code: 6, stdout: expect.stringContaining('Then blocked, InvalidVersionName: ') });
  expect(unknown).toMatchObject({ code: 3, stdout: expect.stringContaining('it does not exist') });
  expect(writes()).toEqual([]);
  await workload.delete();
});

test('a restart without --observe-only applies the changes, and then nothing is planned', async () => {
  await patch('clustercatalogs.catalogd.operatorframework.io/demo', {
    spec: { source: { image: { pollInterval: '1h' } } },
  });
  await restart();
  await allSettle(examples.workflows, { phase: 'Converged' });
  await eventually(async () => expect(await plan('--all', '-A')).toMatchObject({ code: 0, stdout: '' }));
});

describe('plan -f', () => {
  const provisionerClassName = 'kuberpak.io/registry+v1';
  const bundle = maker('olm.operatorframework.io/v1alpha1', 'Bundle');
  const instance = maker('olm.operatorframework.io/v1alpha1', 'BundleInstance');
  const stored = () => world.kubectl(['get', 'nodeversions,scalinggroups,bundles,bundleinstances,ns', '-o', 'json']);
  let before;
  beforeEach(async () => (before = [writes(), await stored()]));
  afterEach(async () => expect([writes(), await stored()]).toEqual(before));

  test('finds nothing to do for the manifests that were applied', async () => {
    const files = ['keptn-workload', 'kpack-image', 'scaling-group', 'bundle'];
    const flags = files.flatMap((name) => ['-f', path.join(ROOT, 'examples', `${name}.yaml`)]);
    const { code, stdout } = await command(['plan', ...flags]);
    expect(stdout).toMatch(/^Namespace shop concerns no controller \(.*keptn-workload.yaml, line 2\)\n/);
    expect(stdout).toContain('StatefulSet cf-workloads/billing-web would be changed');
    expect(stdout).toContain('KeptnWorkload shop/web is unchanged');
    expect(stdout).toContain('bundle-instance/greeter\n  No changes.\n');
    expect(code).toBe(0);
  });

  test('shows what a NodeVersion sets off in its groups, if they care about the change', async () => {
    const { code, manifests, plans } = await planObjects([
      nodeVersion('aws', { image: 'ami-00000003' }),
      nodeVersion('gcp', { image: 'projects/sandbox/global/images/node-2', imageVersion: 'v2' }),
    ]);
    expect(manifests).toMatchObject([
      { result: 'configured', fields: [{ path: 'spec.image', from: 'ami-00000002', to: 'ami-00000003' }], notes: [] },
      { result: 'configured', notes: ['it starts no pass'] },
    ]);
    expect(Object.keys(plans)).toEqual(['scaling-group/aws-workers']);
    expect(plans['scaling-group/aws-workers']).toMatchObject({
      causes: ['NodeVersion aws'],
      stoppedAfter: 'set workers to ami-00000003',
      warnings: [],
    });
    expect(code).toBe(9);
  });

  test('lets new objects refer to each other, and lets activities see them', async () => {
    const added = [
      nodeVersion('next', { image: 'ami-00000004' }),
      group('copy', { nodeImage: 'next', groupId: 'workers' }),
    ];
    const alone = await planObjects(added);
    expect(alone.plans['scaling-group/copy']).toMatchObject({ outcome: 'blocked', reason: 'ImageConflict' });
    expect(alone.code).toBe(6);

    const both = await planObjects([...added, group('aws-workers', { nodeImage: 'next', groupId: 'workers' })]);
    const planned = { stoppedAfter: 'set workers to ami-00000004', warnings: [] };
    expect(both.plans).toMatchObject({ 'scaling-group/copy': planned, 'scaling-group/aws-workers': planned });
  });

  test("shows a BundleInstance's upgrade, and says that it cannot see past a Bundle's unpacking", async () => {
    const upgrade = await planObjects([instance('greeter', { provisionerClassName, bundleName: 'greeter-v2' })]);
    expect(upgrade.plans['bundle-instance/greeter']).toMatchObject({
      labels: expect.arrayContaining([expect.stringMatching(/^add ClusterServiceVersion/), 'upgrade release greeter']),
      warnings: [],
    });

    const { code, plans } = await planObjects([
      bundle('new', { provisionerClassName, image: 'registry.example/greeter:v2' }),
      instance('new', { provisionerClassName, bundleName: 'new' }),
    ]);
    expect(plans).toMatchObject({
      'bundle/new': { stoppedAfter: expect.stringMatching(/^unpack /) },
      'bundle-instance/new': { reason: 'BundleUnpackPending', warnings: [expect.stringContaining('Bundle new')] },
    });
    expect(code).toBe(7);
  });

  test('plans catalogs, Images, and a workload in a namespace that is yet to be created', async () => {
    const image = { ref: 'registry.example/catalog:latest' };
    const labels = { 'cloudfoundry.org/app_guid': 'app-1', 'cloudfoundry.org/droplet_guid': 'droplet-2' };
    const { plans } = await planObjects([
      maker('olm.operatorframework.io/v1', 'ClusterCatalog')('new', { source: { type: 'Image', image } }),
      maker('catalogd.operatorframework.io/v1alpha1', 'ClusterCatalog')('new', { source: { type: 'image', image } }),
      maker('kpack.io/v1alpha2', 'Image', 'cf-workloads')('billing', { tag: 'registry.example/billing' }, { labels }),
      maker('v1', 'Namespace')('fresh'),
      keptnWorkload('cart', WORKLOAD, { namespace: 'fresh' }),
    ]);
    const unpacks = { stoppedAfter: expect.stringMatching(/^unpack /) };
    expect(plans).toMatchObject({
      'cluster-catalog/new': unpacks,
      'cluster-catalog-v1/new': unpacks,
      'kpack-image/cf-workloads/billing': { labels: expect.arrayContaining([expect.stringContaining('droplet-2')]) },
      'keptn-workload/fresh/cart': { labels: expect.arrayContaining(['create KeptnWorkloadVersion fresh/cart-1']) },
    });
  });

  test('reports what the API server would reject, and does not plan the live object instead', async () => {
    const { code, manifests, plans } = await planObjects([
      group('aws-workers', { nodeImage: 'aws', groupID: 'workers' }),
      group('gcp-workers', { role: 'Boss' }),
      { ...group('azure-workers', {}), kind: 'Scalinggroup' },
      keptnWorkload('cart', WORKLOAD, { namespace: 'missing' }),
      nodeVersion('aws', { image: 'ami-00000003' }),
    ]);
    expect(manifests.map(({ result, notes }) => `${result}: ${notes.join()}`)).toEqual([
      'rejected: unknown field "spec.groupID"',
      expect.stringMatching(/^rejected: .*spec.role: Unsupported value: "Boss"/),
      expect.stringMatching(/^rejected: the cluster has no kind Scalinggroup/),
      'rejected: namespaces "missing" not found',
      'configured: it starts no pass, except perhaps for a rejected manifest',
    ]);
    expect([code, plans]).toEqual([1, {}]);
  });

  test('sends Temporal no secret and no undeclared field, and warns of a step that missed a manifest', async () => {
    const secret = 'hunter2';
    const pullSecret = { namespace: 'default', name: 'login' };
    const marked = { labels: { note: secret }, annotations: { note: secret } };
    const set = JSON.parse(await world.kubectl(['get', 'sts', 'billing-web', '-n', 'cf-workloads', '-o', 'json']));
    set.spec.template.spec.containers = [{ name: 'opi', image: 'edited', env: [{ name: 'PASSWORD', value: secret }] }];
    const labels = { 'cloudfoundry.org/app_guid': 'app-1', 'cloudfoundry.org/droplet_guid': 'droplet-2' };
    const { plans } = await planObjects([
      { apiVersion: 'v1', kind: 'Secret', metadata: pullSecret, stringData: { '.dockerconfigjson': secret } },
      bundle('private', { provisionerClassName, image: 'registry.example/greeter:v1', imagePullSecrets: [pullSecret] }),
      maker('options.keptn.sh/v1alpha1', 'KeptnConfig', 'shop')('config', { cloudEventsEndpoint: `http://${secret}` }),
      keptnWorkload('cart', WORKLOAD, marked),
      maker('kpack.io/v1alpha2', 'Image', 'cf-workloads')('billing', { tag: secret }, { labels }),
      set,
    ]);
    expect(plans['bundle/private'].warnings).toEqual([expect.stringContaining('Secret default/login in the cluster')]);
    expect(plans['kpack-image/cf-workloads/billing'].steps).toContainEqual(
      expect.objectContaining({ fields: [expect.objectContaining({ from: 'edited' })] }),
    );

    await eventually(async () => {
      const text = await world.temporal(async (client) => {
        const runs = await Array.fromAsync(client.workflow.list({ query: 'WorkflowId STARTS_WITH "plan-"' }));
        const histories = runs.map(({ workflowId }) => client.workflow.getHandle(workflowId).fetchHistory());
        const decode = (key, value) => (key === 'data' && typeof value === 'string' ? atob(value) : value);
        return JSON.stringify(await Promise.all(histories), decode);
      });
      for (const sent of ['shop/cart', 'edited', 'private']) expect(text).toContain(sent);
      expect(text).not.toContain(secret);
    });
  });

  test('shows the object as kubectl apply then stores it', async () => {
    const catalog = (spec, metadata) =>
      maker('olm.operatorframework.io/v1', 'ClusterCatalog')('compared', spec, metadata);
    const source = { type: 'Image', image: { ref: 'registry.example/catalog:latest' } };
    const suspended = { annotations: { 'kube-steward.io/suspend': 'a test' } };
    const set = (containers) =>
      maker('apps/v1', 'StatefulSet', 'default')(
        'compared',
        { selector: { matchLabels: { a: 'b' } }, template: { metadata: { labels: { a: 'b' } }, spec: { containers } } },
        { labels: { 'cloudfoundry.org/app_guid': 'other' } },
      );
    const container = (name, more) => ({ name, image: name, ...more });
    await world.kubectl(
      ['apply', '-f', '-'],
      listOf([
        catalog({ source, priority: 5, availabilityMode: 'Unavailable' }, { ...suspended, labels: { a: '1', b: '2' } }),
        set([container('one', { env: [{ name: 'A', value: '1' }] }), container('two')]),
      ]),
    );
    await patch('clustercatalogs.olm.operatorframework.io/compared', { metadata: { labels: { theirs: 'kept' } } });
    const sidecar = { spec: { template: { spec: { containers: [container('sidecar')] } } } };
    await world.kubectl(['patch', 'sts/compared', '-p', JSON.stringify(sidecar)]);

    const next = [catalog({ source, priority: null }, { ...suspended, labels: { a: '3' } }), set([container('one')])];
    const { manifests, plans } = await planObjects(next);
    expect(plans['cluster-catalog-v1/compared'].warnings).toEqual([expect.stringContaining('suspended')]);

    const read = async () =>
      JSON.parse(await world.kubectl(['get', '-f', '-', '-o', 'json'], listOf(next))).items.map(
        ({ metadata: { labels }, spec }) => ({ metadata: { labels }, spec }),
      );
    const old = await read();
    await world.kubectl(['apply', '-f', '-'], listOf(next));
    const applied = (await read()).map((object, at) => fieldChanges(old[at], object));
    const byPath = (fields) => Object.fromEntries(fields.map(({ path, ...change }) => [path, change]));
    expect(manifests.map(({ fields }) => byPath(fields))).toEqual(applied.map(byPath));
    expect(applied[0]).toContainEqual({ path: 'spec.availabilityMode', from: 'Unavailable', to: 'Available' });
    await world.kubectl(['delete', '-f', '-'], listOf(next));
  });

  test("works for a user's controller, whose pass reads objects that it does not follow", async () => {
    const workflows = 'test/fixtures/gadgets/controller.ts';
    const program = await createProgram({ name: 'gadgets', controllers: path.join(ROOT, workflows) });
    await world.kubectl(['apply', '-f', '-'], listOf(crdsOf(program.controllers)));
    await world.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
    const worker = await world.startSteward({
      main: 'test/fixtures/gadgets/main.ts',
      workflows,
      args: ['--roles', 'controller'],
    });

    const make = (kind, ...args) => maker('test.kube-steward.io/v1', kind, 'default')(...args);
    const { plans } = await planObjects(
      [
        make('Gadget', 'counter', { does: 'list all parts' }),
        make('Rack', 'rack', { part: { namespace: 'default', name: 'red' } }),
        make('Part', 'red', { colour: 'red' }),
        make('Part', 'owned', {}, { labels: { 'test.kube-steward.io/owner': 'rack' } }),
      ],
      program,
    );
    expect(plans['gadget/default/counter'].steps).toMatchObject([{ fields: [{ path: 'status.parts', to: 2 }] }]);
    expect(plans['rack/rack'].steps).toMatchObject([{ fields: [{ to: 'red' }, { path: 'status.parts', to: 1 }] }]);
    await worker.kill();
  });
});

test.each([
  ['describe scalinggroup/a', ['scalinggroup/aws-workers', 'scalinggroup/azure-workers']],
  ['get -n shop keptnworkload ', ['web']],
  ['history keptn-workload/shop/', ['keptn-workload/shop/web']],
  ['get -n cf', ['cf-workloads']],
])('a shell completes %j from the cluster', async (line, words) => {
  const { stdout } = await command(['__complete', '--', ...line.split(' ')]);
  expect(stdout).toBe(`words\n${words.map((word) => `${word}\t\n`).join('')}`);
});

test('a suspended resource can be planned', async () => {
  const suspend = { metadata: { annotations: { 'kube-steward.io/suspend': 'an upgrade' } } };
  await patch('bundleinstance/greeter', { ...suspend, spec: { bundleName: 'greeter-v2' } });
  await allSettle(['bundle-instance/greeter'], { phase: 'Suspended' });
  const before = writes();
  expect(await plan('bundleinstance/greeter')).toMatchObject({
    code: 9,
    stdout: expect.stringContaining('upgrade release greeter'),
  });
  expect(writes()).toEqual(before);
});

test('as an emergency stop, --observe-only holds back upgrades, repairs and cleanup', async () => {
  await restart('--observe-only');
  const before = writes();
  await patch('bundleinstance/greeter', { metadata: { annotations: null } });
  await patch('nodeversion/aws', { spec: { image: 'ami-00000003' } });
  await world.kubectl(['delete', 'kwv', 'web-1.0.0', '-n', 'shop']);
  await world.kubectl(['delete', 'clustercatalogs.olm.operatorframework.io', 'demo', '--wait=false']);

  const held = [
    'bundle-instance/greeter',
    'scaling-group/aws-workers',
    'keptn-workload/shop/web',
    'cluster-catalog-v1/demo',
  ];
  await allSettle(held, PLANNED);
  await allSettle(['bundle/greeter-v1', 'scaling-group/gcp-workers'], { phase: 'Converged' });
  expect((await planAll()).code).toBe(9);
  expect(writes()).toEqual(before);
});

test('--namespaces and --selector limit Steward to part of the cluster', async () => {
  await steward.stop();
  const canary = { labels: { track: 'canary' } };
  const inside = await createWorkload(world, 'shop', 'inside', {}, canary);
  const unlabelled = await createWorkload(world, 'shop', 'unlabelled');
  const elsewhere = await createWorkload(world, 'default', 'elsewhere', {}, canary);
  await patch('scalinggroup/aws-workers', { metadata: canary });
  const before = writes();

  await restart('--namespaces', 'shop,other', '--selector', 'track in (canary, beta),!legacy');
  await inside.reaches({ status: { currentVersion: '1' } });
  await world.managed('scaling-group', undefined, { name: 'aws-workers' }).completes();
  const outside = (all) => all.filter((write) => !write.includes('/namespaces/shop/'));
  expect(outside(writes())).toEqual(outside(before));
  for (const workload of [unlabelled, elsewhere]) await expect(workload.describe()).rejects.toThrow(/not found/);

  const { manifests, plans } = await planObjects([
    keptnWorkload('unlabelled', WORKLOAD, canary),
    keptnWorkload('inside', WORKLOAD, { labels: { legacy: 'yes' } }),
    keptnWorkload('new', WORKLOAD, { ...canary, namespace: 'default' }),
    nodeVersion('aws', { image: 'ami-00000004' }),
  ]);
  expect(Object.keys(plans)).toEqual(['keptn-workload/shop/unlabelled']);
  expect(manifests.map(({ notes }) => notes)).toEqual([
    [],
    [expect.stringContaining('only objects with the labels track in')],
    [expect.stringContaining('only the namespaces')],
    ['it starts no pass'],
  ]);

  await unlabelled.patch({ metadata: canary });
  await unlabelled.reaches({ status: { currentVersion: '1' } });
  await inside.patch({ metadata: { labels: { legacy: 'yes' } } });
  await inside.completes();
});
