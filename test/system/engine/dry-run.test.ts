import { eventually } from '../../support/eventually.ts';
import { useExamples } from '../../support/examples.ts';
import { createWorkload } from '../../support/keptn.ts';
import { node } from '../../support/program.ts';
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

// One cluster lives through all of these, in order.

test('with no worker, a plan times out and says why', async () => {
  const { code, stderr } = await plan('keptnworkload/web', '-n', 'shop', '--timeout', '3s');
  expect([code, stderr]).toEqual([5, 'steward: no controller worker picked up the plan within 3s\n']);
});

test('on a cluster that is new to it, --observe-only and plan show what all seven would do, and write nothing', async () => {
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

  await unlabelled.patch({ metadata: canary });
  await unlabelled.reaches({ status: { currentVersion: '1' } });
  await inside.patch({ metadata: { labels: { legacy: 'yes' } } });
  await inside.completes();
});
