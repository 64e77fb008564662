import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { steward } from '../../../controllers/index.ts';
import { allow, OWN_NAMESPACE } from '../../../index.ts';
import { parseYaml } from '../../../lib/documents/yaml.ts';
import { render } from '../../support/chart.ts';
import { runCommand } from '../../support/commands.ts';
import { scratchFolder } from '../../support/program.ts';

const kindOf = (kind, fields) => ({
  group: 'a.example',
  versions: ['v1'],
  kind,
  plural: `${kind.toLowerCase()}s`,
  scope: 'Namespaced',
  schema: (z) => z.object({ status: z.object({}).optional() }),
  ...fields,
});
const [Mailbox, Key] = [kindOf('Mailbox', { crd: {} }), kindOf('Key')];

function programWith({ name = 'mail', rules = [], ...controller } = {}) {
  const uses = { smtp: { name: 'smtp', role: 'smtp', steps: {} } };
  const controllers = [{ name: 'box', kind: Mailbox, uses, ...controller }];
  return { name, controllers, providers: [], rbac: { box: { controller: rules } } };
}

async function manifests(program, flags = [], env = {}) {
  const words = ['manifests', '--image', 'registry.example/mail:1', ...flags];
  const printed = await runCommand(program, words, { env: { KUBECONFIG: '/nonexistent', ...env } });
  const objects = parseYaml(printed.stdout, { file: 'output', line: 1 }).map(({ value }) => value);
  const of = (kind, role) =>
    objects.filter((one) => one.kind === kind && one.metadata.labels['app.kubernetes.io/component'] === role);
  const pod = (role) => of('Deployment', role)[0].spec.template.spec;
  const variables = (role) =>
    Object.fromEntries(pod(role).containers[0].env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]));
  return { ...printed, objects, of, pod, variables };
}

/** Each grant as `<account> <namespace> <verb> <group> <resource> <name>`. */
function grantsIn(objects) {
  const roles = objects.filter(({ kind }) => kind === 'Role' || kind === 'ClusterRole');
  const grants = roles.flatMap(({ metadata: { labels, namespace = '*' }, rules }) =>
    rules.flatMap(({ apiGroups, resources, resourceNames = '*', verbs }) =>
      verbs.map((verb) =>
        [labels['app.kubernetes.io/component'], namespace, verb, apiGroups, resources, resourceNames].join(' '),
      ),
    ),
  );
  return [...new Set(grants)];
}

test.each([
  [[], 'AlwaysAllow'],
  [['--kube-version', '1.27'], 'AlwaysAllow'],
  [['--kube-version', 'v1.26.15-eks-1'], undefined],
])('with the flags %j, the eviction policy for unhealthy pods is %s', async (flags, policy) => {
  const { of } = await manifests(programWith(), flags);
  expect(of('PodDisruptionBudget', 'controller')[0].spec.unhealthyPodEvictionPolicy).toBe(policy);
});

test('a --kube-version that is no version is refused', async () => {
  const { stdout, stderr } = await manifests(programWith(), ['--kube-version', 'old']);
  expect([stdout, stderr]).toEqual(['', expect.stringContaining('--kube-version: expected a version such as 1.24')]);
});

describe('for Steward itself', () => {
  let ours, chart;
  beforeAll(async () => {
    ours = await manifests(steward, ['-n', 'steward-system', '--cluster-id', 'uid']);
    chart = (await render({}))();
  });

  test('it warns of nothing, and grants nothing that the chart does not, but for a status that a pass may return', () => {
    expect(ours).toMatchObject({ code: 0, stderr: '' });
    const extra = grantsIn(ours.objects).filter((grant) => !grantsIn(chart).includes(grant));
    expect(extra.filter((grant) => !/^controller \S+ patch \S+ \w+\/status \*$/.test(grant))).toEqual([]);
    expect(grantsIn(ours.objects)).toContain('helm * * * * *');
  });

  test("with --observe-only, it grants only reads, and so does the chart's observeOnly", async () => {
    const { objects, pod } = await manifests(steward, ['-n', 'steward-system', '--observe-only']);
    const [printed, installed] = [objects, (await render({ observeOnly: true }))()].map(grantsIn);
    expect(installed).toEqual(expect.arrayContaining(printed));
    expect(new Set(installed.map((grant) => grant.split(' ')[2]))).toEqual(new Set(['get', 'list', 'watch']));
    expect(printed).toContain('helm * list * * *');
    expect(pod('helm').containers[0].args).toContain('--observe-only');
    // With `get` on everything, it could also run commands in any pod.
    expect(installed.filter((grant) => grant.startsWith('helm '))).toEqual(['helm * list * * *', 'helm * watch * * *']);
  });

  test.each(['dispatcher', 'controller', 'cloud-foundry'])("the pod of %s is like the chart's", (role) => {
    const { spec } = chart.find(({ kind, metadata }) => kind === 'Deployment' && metadata.name === `steward-${role}`);
    const { containers, topologySpreadConstraints: _, ...pod } = spec.template.spec;
    const { image: __, args: ___, env: ____, ...container } = containers[0];
    expect(ours.pod(role)).toMatchObject({ ...pod, containers: [container] });
  });
});

describe('the namespace', () => {
  const folder = scratchFolder('manifests');
  const file = (name, config) => (
    writeFileSync(path.join(folder, name), JSON.stringify(config)),
    path.join(folder, name)
  );
  const config = {
    clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:1' } }],
    contexts: [
      { name: 'shop', context: { cluster: 'c', namespace: 'shop' } },
      { name: 'bare', context: { cluster: 'c' } },
    ],
  };
  const [current, none] = [file('current', { ...config, 'current-context': 'shop' }), file('none', config)];

  test.each([
    ['default', [], {}],
    ['default', [], { KUBECONFIG: none }],
    ['shop', [], { KUBECONFIG: current, STEWARD_NAMESPACE: 'ignored' }],
    ['shop', ['--kubeconfig', none, '--context', 'shop'], {}],
    ['default', ['--context', 'bare'], { KUBECONFIG: current }],
    ['no', ['-n', 'no'], { KUBECONFIG: current }],
  ])('is %s in case %#', async (namespace, flags, env) => {
    const { of, variables } = await manifests(programWith(), flags, env);
    expect(of('ServiceAccount', 'controller')[0].metadata.namespace).toBe(namespace);
    expect(of('ClusterRoleBinding', 'controller')[0].subjects[0].namespace).toBe(namespace);
    expect(variables('controller').STEWARD_NAMESPACE).toBe(namespace);
  });
});

test('no two installations share the name of a role or a binding', async () => {
  const rules = [allow(['get'], Key, { namespace: 'keys' })];
  const names = [];
  for (const [name, namespace] of [
    ['a-b', 'c'],
    ['a', 'b-c'],
    ['a', 'c'],
  ]) {
    const { objects } = await manifests(programWith({ name, rules }), ['-n', namespace]);
    names.push(...objects.filter(({ kind }) => /Role/.test(kind)).map(({ kind, metadata }) => kind + metadata.name));
  }
  expect(new Set(names).size).toBe(3 * 6);
});

test("rules follow the pods' settings, and not the shell's", async () => {
  const program = programWith({
    settings: (env) => env.namespace('BOXES'),
    namespace: (namespace) => namespace,
    rules: [
      allow(['get'], Key, { namespace: { setting: 'KEYS', default: 'keys' } }),
      allow(['create'], Key, { namespace: OWN_NAMESPACE, subresource: 'finalizers' }),
    ],
  });
  const { objects, variables } = await manifests(program, ['-n', 'mail', '--env', 'BOXES=boxes'], { KEYS: 'shell' });
  expect(grantsIn(objects)).toEqual(
    expect.arrayContaining([
      'dispatcher boxes watch a.example mailboxs *',
      'controller boxes patch a.example mailboxs/status *',
      'controller keys get a.example keys *',
      'controller mail create a.example keys/finalizers *',
    ]),
  );
  expect(variables('dispatcher').BOXES).toBe('boxes');
  for (const flags of [
    ['--env', 'controller:KEYS=a'],
    ['--secret-env', 'BOXES=a/b'],
  ]) {
    expect(await manifests(program, flags)).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('with --env and without a role'),
    });
  }
});

test.each([
  [true, {}],
  [true, { conditions: true, kind: { ...Mailbox, schema: (z) => z.object({}) } }],
  [false, { conditions: 'annotation' }],
  [false, { kind: Key }],
  [false, { kind: { ...Mailbox, schema: (z) => z.object({}) } }],
])('that the controller role may patch the status is %s in case %#', async (granted, controller) => {
  const { objects } = await manifests(programWith(controller));
  expect(grantsIn(objects).some((grant) => grant.includes('/status'))).toBe(granted);
});

test.each([
  [true, {}],
  [true, { permits: true, kind: Key }],
  [false, { permits: false }],
  [false, { kind: Key }],
])('that the controller role gets what change policies need is %s in case %#', async (granted, controller) => {
  const program = programWith({ namespace: () => 'mail', ...controller });
  const { plural } = program.controllers[0].kind;
  const needed = [
    ...['list', 'watch'].map((verb) => `controller * ${verb} kube-steward.io changepolicies *`),
    ...['list', 'watch', 'patch'].map((verb) => `controller mail ${verb} a.example ${plural} *`),
  ];
  const grants = grantsIn((await manifests(program)).objects);
  expect(needed.filter((grant) => grants.includes(grant))).toEqual(granted ? needed : []);
});

test('a role without rules gets no token, and gets the ID of the cluster or a warning', async () => {
  const { pod, of, variables, stderr } = await manifests(programWith(), ['--cluster-id', 'uid']);
  expect(pod('smtp')).toMatchObject({ automountServiceAccountToken: false, serviceAccountName: 'mail-smtp' });
  expect([of('ClusterRole', 'smtp'), variables('smtp').STEWARD_CLUSTER_ID, stderr]).toEqual([[], 'uid', '']);
  expect((await manifests(programWith())).stderr).toMatch(/^Warning: the role smtp .*--cluster-id/);
});

test('a kind in kinds that has no rule gets a warning', async () => {
  const warnings = async (rules) => (await manifests(programWith({ kinds: [Key], rules }), ['--cluster-id=a'])).stderr;
  expect(await warnings([])).toMatch(/^Warning: the controller box has keys\.a\.example in its kinds, but no rule/);
  expect(await warnings([allow(['get'], Key)])).toBe('');
});

test('a setting reaches only its role, and sets the port and the grace period', async () => {
  const { variables, pod } = await manifests(programWith(), [
    '--temporal-address=temporal.example:7233',
    '--secret-env=smtp:PASSWORD=smtp/password',
    '--env=smtp:STEWARD_DRAIN_TIMEOUT=2m',
    '--env=STEWARD_DRAIN_TIMEOUT=4s',
    '--env=STEWARD_HTTP_ADDRESS=[::]:9000',
  ]);
  expect(variables('smtp').PASSWORD).toEqual({ secretKeyRef: { name: 'smtp', key: 'password' } });
  expect(variables('controller')).not.toHaveProperty('PASSWORD');
  expect(variables('controller').TEMPORAL_ADDRESS).toBe('temporal.example:7233');
  expect(['smtp', 'controller'].map((role) => pod(role).terminationGracePeriodSeconds)).toEqual([165, 20]);
  expect(pod('smtp').containers[0].ports).toEqual([{ name: 'http', containerPort: 9000 }]);
});

test.each(['yes', '0755', '0X1F', '1e3', '', 'a:b=c,d', 'a\n---\nb: c', '$(HOME) $$'])(
  '%j stays text',
  async (text) => {
    const { variables } = await manifests(programWith(), ['--env', `TEXT=${text}`]);
    expect(variables('smtp').TEXT).toBe(text.split('$').join('$$'));
  },
);

test.each([
  [['--image', ''], '--image: expected an image'],
  [['-n', 'Shop'], '"Shop" is not the name of a namespace'],
  [['--kubeconfig', '/nonexistent'], '--kubeconfig: /nonexistent does not exist'],
  [['--context', 'shop'], 'KUBECONFIG: /nonexistent does not exist'],
  [['--temporal-address', 'http://temporal'], 'TEMPORAL_ADDRESS: expected host:port'],
  [['--cluster-id', ''], '--cluster-id: expected the UID'],
  [['--env', 'hunter2'], '--env: expected NAME=value'],
  [['--env', 'imap:A=b'], 'expected one of the roles dispatcher, controller, smtp, got "imap"'],
  [['--env', 'A=b', '--secret-env', 'A=b/c'], 'A is set twice'],
  [['--secret-env', 'A=hunter2'], 'expected A=<the name of a Secret>/<its key>'],
  [['--env', 'STEWARD_HTTP_ADDRESS=:0'], 'the probes need a fixed port'],
])('%j is refused', async (flags, message) => {
  const { code, stdout, stderr } = await manifests(programWith(), flags);
  expect({ code, stdout, stderr }).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
  expect(stderr).not.toContain('hunter2');
});
