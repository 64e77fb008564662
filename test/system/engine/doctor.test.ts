import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import { Connection } from '../../../activities/kubernetes/connection.ts';
import { Deployment } from '../../../activities/kubernetes/kinds.ts';
import { loadKubeconfig } from '../../../activities/kubernetes/kubeconfig.ts';
import { runChecks } from '../../../cli/commands/doctor/doctor.ts';
import { V1Catalog } from '../../../controllers/catalogd/kinds.ts';
import { NodeVersion, ScalingGroup } from '../../../controllers/constellation/kinds.ts';
import { steward } from '../../../controllers/index.ts';
import { KeptnWorkload } from '../../../controllers/keptn/kinds.ts';
import { APP_GUID, Image, StatefulSet } from '../../../controllers/kpack/kinds.ts';
import { Bundle } from '../../../controllers/kuberpak/kinds.ts';
import { ClusterExtension } from '../../../controllers/operator-controller/kinds.ts';
import { ChangePolicy } from '../../../resources/change-policy/kind.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { crdsOf } from '../../../workers/program/crds.ts';
import { chooseControllers } from '../../../workers/program/program.ts';
import { describePermission, permissionsOf } from '../../../workers/program/rbac.ts';
import { OUR_CLASS } from '../../support/bundles.ts';
import { runCommand } from '../../support/commands.ts';
import { createGroup, useClouds } from '../../support/constellation.ts';
import { eventually } from '../../support/eventually.ts';
import { createWorkload } from '../../support/keptn.ts';
import { node, ROOT, scratchFolder } from '../../support/program.ts';
import { firstPermissionsOf } from '../../support/released.ts';
import { isHeld } from '../../support/rollouts.ts';
import { useWorld } from '../../support/world.ts';

const world = useWorld();
const folder = scratchFolder('doctor');
const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

const send = (method, path, body, query) => {
  const contentType = method === 'PATCH' ? 'application/merge-patch+json' : undefined;
  return world.api.connection.json({ method, path, body, query, contentType });
};

/** Returns a function from a check to its findings. */
async function doctor({ kubeconfig, address, temporalNamespace = 'default', env = {}, ...options } = {}) {
  const endpoints = {
    loadConfig: () => loadKubeconfig(kubeconfig ?? world.stack.kubernetes.kubeconfig),
    temporal: { namespace: temporalNamespace, connection: { address: address ?? world.stack.temporal.address } },
  };
  const all = await runChecks(steward, { timeout: 30_000, ...options }, endpoints, readEnvironment(env));
  return (check, subject) => all.filter((one) => one.check === check && (subject ?? one.subject) === one.subject);
}

const command = (args, env) =>
  node(['cli/main.ts', 'doctor', ...args], {
    KUBECONFIG: world.stack.kubernetes.kubeconfig,
    TEMPORAL_ADDRESS: world.stack.temporal.address,
    ...env,
  });

const found = (result, message = '', remedy) => [
  expect.objectContaining({
    result,
    message: expect.stringContaining(message),
    ...(remedy && { remedy: expect.stringContaining(remedy) }),
  }),
];

function kubeconfigWith(name, change) {
  const config = JSON.parse(readFileSync(world.stack.kubernetes.kubeconfig, 'utf8'));
  change({ user: config.users[0].user, cluster: config.clusters[0].cluster });
  writeFileSync(path.join(folder, name), JSON.stringify(config));
  return path.join(folder, name);
}

/** A ServiceAccount with these permissions and no others. */
async function account(name, permissions, home = 'default') {
  const accounts = `/api/v1/namespaces/${home}/serviceaccounts`;
  await send('POST', accounts, { metadata: { name } });
  for (const [namespace, some] of Map.groupBy(permissions, (permission) => permission.namespace)) {
    const [kind, base] = namespace ? ['Role', `${RBAC}/namespaces/${namespace}/`] : ['ClusterRole', `${RBAC}/cluster`];
    const rules = some.map(({ verb, group, resource, subresource, name }) => ({
      verbs: [verb],
      apiGroups: [group],
      resources: [subresource ? `${resource}/${subresource}` : resource],
      resourceNames: name && [name],
    }));
    await send('POST', `${base}roles`, { metadata: { name }, rules });
    const subjects = [{ kind: 'ServiceAccount', namespace: home, name }];
    await send('POST', `${base}rolebindings`, { metadata: { name }, roleRef: { kind, name }, subjects });
  }
  const { status } = await send('POST', `${accounts}/${name}/token`, { spec: {} });
  return kubeconfigWith(name, ({ user }) => (user.token = status.token));
}

const declared = (...roles) =>
  roles.flatMap((role) => permissionsOf(steward, chooseControllers(steward), role, readEnvironment({})));

const EXTENSION_SPEC = { namespace: 'default', source: { sourceType: 'Catalog', catalog: { packageName: 'demo' } } };

async function listener(onConnection) {
  const server = createServer(onConnection).listen(0, '127.0.0.1').unref();
  await once(server, 'listening');
  return `127.0.0.1:${server.address().port}`;
}

beforeAll(() =>
  Promise.all(['keptn-system', 'cf-workloads', 'kuberpak-system', 'steward-system'].map((one) => world.namespace(one))),
);

describe('before Steward has ever run', () => {
  test('it says what to start, and changes nothing', async () => {
    const { stewardKubeconfig } = world.stack.kubernetes;
    await doctor({ kubeconfig: stewardKubeconfig });
    const findings = await doctor();

    expect(findings('crds')).toEqual(found('ok'));
    expect(findings('search-attributes')).toEqual(found('failed', 'StewardPhase', 'search-attribute create'));
    expect(findings('pollers', 'steward-helm')).toEqual(found('failed', 'no worker', 'run --roles helm'));
    expect(findings('settings', 'here')).toEqual(found('warning', 'kpack-image needs CF_API_HOST'));
    expect(findings('settings', 'workers')).toEqual(found('skipped', 'this check needs the search attributes'));
    const written = new Set(world.writes().map(({ objectRef }) => objectRef.resource));
    expect(written).toEqual(new Set(['selfsubjectreviews', 'selfsubjectaccessreviews']));
  });

  test('a malformed setting fails by name, and hides no other check', async () => {
    const { code, stdout } = await command([], { STEWARD_LOG_LEVEL: 'loud', STEWARD_BUNDLE_POLL: 'often' });
    expect(code).toBe(1);
    expect(stdout).toMatch(/^failed +settings +here +STEWARD_LOG_LEVEL: expected one of/m);
    expect(stdout).toMatch(/^skipped +permissions +helm +a setting is malformed$/m);
    expect(stdout).toMatch(/^ok +crds /m);
    expect(stdout).toMatch(/^To fix settings \(here\):\n {2}Correct it/m);
  });

  test.each([
    ['v3.19.0+g3d8990f', 'failed', 'is v3.19.0, and Helm 4.2 or a later 4.x is needed'],
    ['v4.1.4+g05fa379', 'failed', 'is v4.1.4, and Helm 4.2'],
    ['v5.2.0', 'failed', 'is v5.2.0, and Helm 4.2'],
    ['v4.10.0', 'ok', 'v4.10.0'],
    ['hello', 'failed', 'is not Helm'],
    ['v4.2.0+g3e5ed4b', 'ok', 'v4.2.0'],
  ])('a helm that says %s is %s', async (answer, result, message) => {
    const program = path.join(folder, `helm ${answer}`);
    writeFileSync(program, `#!/bin/sh\necho ${answer}\n`, { mode: 0o700 });
    const findings = await doctor({ roles: ['helm'], env: { STEWARD_HELM_PROGRAM: program } });
    expect(findings('helm', 'here')).toEqual(found(result, message));
  });

  test.each([
    [{ roles: ['cook'] }, '--roles'],
    [{ controllers: [] }, '--controllers'],
    [{ serviceAccount: 'steward' }, '--service-account'],
    [{ serviceAccount: '' }, '--service-account'],
  ])('%j is rejected', (options, flag) => expect(doctor(options)).rejects.toThrow(flag));
});

describe('a server that is down skips what depends on it, and nothing else', () => {
  const hangsUp = () => listener((socket) => socket.destroy());
  const silent = () => listener((socket) => socket.unref().on('error', () => {}));
  const at = (address) => kubeconfigWith('elsewhere', ({ cluster }) => (cluster.server = `https://${address}`));

  test.each([
    ['is down', async () => ({ address: await hangsUp() }), 'unreachable at', 'TEMPORAL_ADDRESS'],
    ['lacks the namespace', () => ({ temporalNamespace: 'nope' }), 'does not exist', 'namespace create'],
  ])('Temporal %s', async (_, options, message, remedy) => {
    const findings = await doctor({ roles: ['controller'], ...(await options()) });
    expect(findings('temporal')).toEqual(found('failed', message, remedy));
    for (const check of ['search-attributes', 'pollers']) expect(findings(check)).toEqual(found('skipped', 'Temporal'));
    expect(findings('permissions', 'controller')).toEqual(found('ok'));
  });

  test.each([
    ['is down', async () => at(await hangsUp()), '', 'can reach it'],
    ['refuses the token', () => kubeconfigWith('old', ({ user }) => (user.token = 'old')), 'Unauthorized', 'Renew'],
    ['has no kubeconfig', () => path.join(folder, 'none'), 'does not exist', '--kubeconfig'],
  ])('the API server %s', async (_, kubeconfig, message, remedy) => {
    const findings = await doctor({ kubeconfig: await kubeconfig() });
    expect(findings('cluster')).toEqual(found('failed', message, remedy));
    for (const check of ['crds', 'permissions', 'upstream']) {
      expect(findings(check, 'all')).toEqual(found('skipped', 'this check needs the cluster'));
    }
    expect(findings('temporal')).toEqual(found('ok'));
  });

  test('both are silent', async () => {
    const address = await silent();
    const findings = await doctor({ address, kubeconfig: at(address), timeout: 100 });
    for (const check of ['cluster', 'temporal']) expect(findings(check)).toEqual(found('failed', 'within 100ms'));
  });

  test('a role that does not use the cluster needs no kubeconfig', async () => {
    const findings = await doctor({ roles: ['cloud'], kubeconfig: path.join(folder, 'none') });
    expect(findings('cluster')).toEqual(found('skipped', 'do not use it'));
  });
});

describe('permissions', () => {
  test('the permission that only the status annotation needs is a warning', async () => {
    const permission = 'patch keptnworkloads.lifecycle.keptn.sh';
    await account(
      'older',
      declared('controller').filter((one) => describePermission(one) !== permission),
    );
    await eventually(async () => {
      const findings = await doctor({ roles: ['controller'], serviceAccount: 'default/older' });
      expect(findings('permissions', 'controller')).toEqual(found('warning', `may not ${permission}`));
    });
  });

  test('the permission that only an admission plugin demands is named, and fails nothing', async () => {
    await account(
      'unenforced',
      declared('registry').filter(({ subresource }) => subresource !== 'finalizers'),
    );
    await eventually(async () => {
      const findings = await doctor({ roles: ['registry'], serviceAccount: 'default/unenforced' });
      const message = 'may not update bundles.olm.operatorframework.io/finalizers, which matters only if';
      expect(findings('permissions', 'registry')).toEqual(found('skipped', message));
    });
  });

  test.each([
    ['dispatcher', 'watch statefulsets.apps in cf-workloads'],
    ['controller', 'patch scalinggroups.update.edgeless.systems/status'],
    ['registry', 'get namespaces named kuberpak-system'],
    ['helm', 'do anything'],
  ])('the declared permissions of %s pass, and without "%s" they fail by that name', async (role, permission) => {
    const kubeconfig = await account(role, declared(role));
    const fewer = declared(role).filter((one) => describePermission(one) !== permission);
    await account(`${role}-short`, fewer);

    await eventually(async () => {
      expect((await doctor({ roles: [role], kubeconfig }))('permissions', role)).toEqual(found('ok'));
      const findings = await doctor({ roles: [role], serviceAccount: `default/${role}-short` });
      const message = `system:serviceaccount:default:${role}-short may not ${permission}`;
      expect(findings('permissions', role)).toMatchObject([{ result: 'failed', message }]);
    });
  });
});

describe('upstream', () => {
  const may = (verbs, { group, plural }, more) => verbs.map((verb) => ({ verb, group, resource: plural, ...more }));
  const mayWriteStatus = (kind) => may(['update', 'patch'], kind, { subresource: 'status' });
  const check = async (controller, options) =>
    (await doctor({ controllers: [controller], roles: ['dispatcher'], ...options }))('upstream');
  const reports = (controller, ...finding) =>
    eventually(async () => expect(await check(controller)).toEqual(found(...finding)));

  const CLEARS = 'clears by itself 10m after the last write';

  /** Kubernetes records times in whole seconds, so two events have an order only if their seconds differ. */
  function nextSecond() {
    const next = (Math.floor(Date.now() / 1000) + 1) * 1000;
    return eventually(() => expect(Date.now()).toBeGreaterThanOrEqual(next));
  }

  function podsOf(name, pod) {
    const spec = { containers: [{ name: 'manager', image: 'unused' }], ...pod };
    return { selector: { matchLabels: { name } }, template: { metadata: { labels: { name } }, spec } };
  }

  /** Installs an upstream's Deployment and ServiceAccount. Its requests are made with that account's own token. */
  async function install(namespace, name, permissions) {
    const kubeconfig = await account(name, permissions, namespace);
    const spec = podsOf(name, { serviceAccountName: name });
    const deployment = await world.add(Deployment, { metadata: { namespace, name }, spec });
    const api = new KubernetesClient(new Connection(() => loadKubeconfig(kubeconfig)));
    return { deployment, api };
  }

  /** Patches an object under a field manager's name. */
  function writeAs(fieldManager, kind, { namespace, name }, patch, { connection } = world.api) {
    const scope = namespace ? `/namespaces/${namespace}` : '';
    const path = `/apis/${kind.group}/${kind.versions[0]}${scope}/${kind.plural}/${name}${patch.status ? '/status' : ''}`;
    const contentType = 'application/merge-patch+json';
    return eventually(() =>
      connection.json({ method: 'PATCH', path, query: { fieldManager }, body: patch, contentType }),
    );
  }

  test('a Deployment fails for as long as it runs and may write', async () => {
    const name = 'constellation-operator-controller-manager';
    const permission = {
      verb: 'update',
      group: ScalingGroup.group,
      resource: ScalingGroup.plural,
      subresource: 'status',
    };
    const deployments = '/apis/apps/v1/namespaces/default/deployments';
    const pod = { serviceAccountName: name, containers: [{ name: 'manager', image: 'unused' }] };
    const spec = { selector: { matchLabels: { name } }, template: { metadata: { labels: { name } }, spec: pod } };
    const comesTo = (...finding) =>
      eventually(async () =>
        expect((await doctor({ controllers: ['scaling-group'] }))('upstream')).toEqual(found(...finding)),
      );

    await account(name, [permission]);
    await send('POST', deployments, { metadata: { name }, spec });
    await comesTo('failed', `runs as default/${name}`, 'scalinggroups/status');
    await send('PATCH', `${RBAC}/clusterroles/${name}`, { rules: [] });
    await comesTo('ok', 'runs, but has no permission to write');
    await send('PATCH', `${deployments}/${name}`, { spec: { replicas: 0 } });
    await comesTo('ok', 'not running');
    await world.kubectl(['delete', 'deployment,clusterrole,clusterrolebinding', name]);
  });

  test("a recent write fails, unless the object is another provisioner's", async () => {
    const write = async (name, provisionerClassName) => {
      await world.add(Bundle, { metadata: { name }, spec: { provisionerClassName, image: 'unused' } });
      const status = `/apis/${Bundle.group}/v1alpha1/bundles/${name}/status`;
      await send('PATCH', status, { status: { phase: 'Pending' } }, { fieldManager: 'manager' });
      const findings = await doctor({ controllers: ['bundle'], roles: ['dispatcher'] });
      await world.api.delete(Bundle, { name });
      return findings('upstream');
    };
    expect(await write('theirs', 'other')).toEqual(found('ok'));
    expect(await write('ours', OUR_CLASS)).toEqual(found('failed', 'kuberpak wrote Bundle ours', 'to zero'));
  });

  test("a writer with the name of Keptn's operator is reported if that operator does not exist", async () => {
    const ref = { namespace: 'keptn-system', name: 'contested' };
    await createWorkload(world, ref.namespace, ref.name);
    await writeAs('steward', KeptnWorkload, ref, { status: { currentVersion: '1' } });
    await writeAs('manager', KeptnWorkload, ref, { status: { currentVersion: '2' } });
    expect(await check('keptn-workload')).toEqual(
      found('warning', 'something wrote KeptnWorkload', 'another controller'),
    );
    await world.api.delete(KeptnWorkload, ref);
  });

  test("Keptn's operator may run and write, but another writer is reported", async () => {
    const { api } = await install('keptn-system', 'lifecycle-operator', mayWriteStatus(KeptnWorkload));
    const [first, second] = ['first', 'second'].map((name) => ({ namespace: 'keptn-system', name }));
    for (const { namespace, name } of [first, second]) await createWorkload(world, namespace, name);

    await writeAs('steward', KeptnWorkload, second, { status: { currentVersion: '1' } });
    await writeAs('manager', KeptnWorkload, first, { status: { currentVersion: '1' } }, api);
    await reports('keptn-workload', 'ok', 'as "manager"; keptn-system/lifecycle-operator runs, as it should');
    await writeAs('a-fork', KeptnWorkload, second, { status: { currentVersion: '2' } });
    expect(await check('keptn-workload')).toEqual(found('warning', 'as "a-fork"'));
    for (const ref of [first, second]) await world.api.delete(KeptnWorkload, ref);
  });

  test("Cloud Foundry's controllers pass once the RoleBinding is deleted, unless they recently set an image", async () => {
    const [namespace, name] = ['cf-workloads', 'cf-api-controllers'];
    const { api } = await install('default', name, may(['list', 'update', 'patch'], StatefulSet, { namespace }));
    const ref = { namespace, name: 'app' };
    const app = { metadata: { ...ref, labels: { [APP_GUID]: 'other' } }, spec: podsOf('app') };
    await send('POST', `/apis/apps/v1/namespaces/${namespace}/statefulsets`, app, { fieldManager: 'eirini' });
    const setImage = (manager, client) => {
      const containers = [{ name: 'manager', image: crypto.randomUUID() }];
      return writeAs(manager, StatefulSet, ref, { spec: { template: { spec: { containers } } } }, client);
    };

    await setImage(name, api);
    await reports('kpack-image', 'failed', 'can write the same objects', 'Delete the RoleBinding');
    await world.kubectl(['delete', 'rolebinding', name, '-n', namespace]);
    await reports('kpack-image', 'warning', 'wrote StatefulSet', CLEARS);
    await setImage('steward');
    expect(await check('kpack-image')).toEqual(found('ok', 'runs, but has no permission to write'));
    // A second copy takes Steward's only field, which removes Steward from managedFields.
    await setImage(name);
    expect(await check('kpack-image')).toEqual(found('warning', 'wrote StatefulSet', 'other copy'));
    await world.api.delete(StatefulSet, ref);
  });

  test.each([
    ['bundle', 'kuberpak', Bundle, { provisionerClassName: OUR_CLASS, image: 'unused' }, (phase) => ({ phase })],
    [
      'cluster-catalog-v1',
      'catalogd',
      V1Catalog,
      { source: { type: 'Image', image: { ref: 'registry.invalid/catalog:1' } } },
      (path) => ({ urls: { base: `https://catalogd.invalid/${path}` } }),
    ],
    [
      'cluster-extension',
      'operator-controller',
      ClusterExtension,
      EXTENSION_SPEC,
      (name) => ({ install: { bundle: { name, version: '1.0.0' } } }),
    ],
  ])(
    '%s passes once %s is scaled to zero, unless an object has a recent write by it',
    async (controller, project, kind, spec, status) => {
      const { api, deployment } = await install('default', `${project}-controller-manager`, mayWriteStatus(kind));
      const ref = { name: 'handed-over' };
      await world.add(kind, { metadata: ref, spec });
      const write = (manager, client) => writeAs(manager, kind, ref, { status: status(crypto.randomUUID()) }, client);
      const manager = kind === ClusterExtension ? project : 'manager';

      await write(manager, api);
      await reports(controller, 'failed', 'can write the same objects', 'to zero');
      await deployment.patch({ spec: { replicas: 0 } });
      expect(await check(controller)).toEqual(found('warning', `${project} wrote`, CLEARS));
      await write('steward');
      await write(manager);
      // A later change to the Deployment must not make the second copy's write look like an earlier one.
      await nextSecond();
      await deployment.patch({ metadata: { labels: { changed: 'later' } } });
      expect(await check(controller)).toEqual(found('warning', `${project} wrote`, 'other copy'));
      await world.api.delete(kind, ref);
      expect(await check(controller)).toEqual(found('ok', 'it is not running'));
    },
  );

  describe("the policy for Constellation's node operator", () => {
    const MANIFEST = 'examples/scaling-group-policy.yaml';
    const OPERATOR = 'constellation-operator-controller-manager';
    const ROLE = `${RBAC}/clusterroles/${OPERATOR}`;
    const [POLICY, BINDING] = ['policies', 'policybindings'].map(
      (name) => `/apis/admissionregistration.k8s.io/v1/validatingadmission${name}/steward-scaling-group`,
    );
    const DENIAL = "ValidatingAdmissionPolicy 'steward-scaling-group'";
    const clouds = useClouds();
    const apply = () => world.kubectl(['apply', '-f', path.join(ROOT, MANIFEST)]);
    let operator, group, auditor;

    const patchStatus = () => operator.patch(ScalingGroup, { name: group.name }, {}, { subresource: 'status' });
    /** This is the request that upstream makes: an update of the whole status, even if nothing has changed. */
    async function updateStatus() {
      const path = `/apis/${ScalingGroup.group}/v1alpha1/scalinggroups/${group.name}/status`;
      return operator.connection.json({ method: 'PUT', path, body: await send('GET', path) });
    }

    beforeAll(async () => {
      const own = [ScalingGroup, NodeVersion].flatMap((kind) => [
        ...may(['create', 'patch', 'delete'], kind),
        ...mayWriteStatus(kind),
      ]);
      operator = (await install('kube-system', OPERATOR, own)).api;
      auditor = await account('auditor', [
        ...may(['get', 'list'], { group: '*', plural: '*' }),
        ...may(['create'], { group: 'authorization.k8s.io', plural: 'subjectaccessreviews' }),
      ]);
      group = await createGroup(world, clouds.aws);
      const status = { imageReference: clouds.aws.OLD, conditions: [] };
      await writeAs('node-operator', ScalingGroup, { name: group.name }, { status }, operator);
      await nextSecond();
    });

    test('is the one that the docs and the remedy name, and doctor passes as soon as it is applied', async () => {
      expect(readFileSync(path.join(ROOT, 'docs/controllers/scaling-group.md'), 'utf8')).toContain(
        `kubectl apply -f ${MANIFEST}`,
      );
      const before = await world.api.get(ScalingGroup, { name: group.name });
      await reports('scaling-group', 'failed', 'can write the same objects', MANIFEST);
      await apply();
      await reports('scaling-group', 'ok', 'runs, but admission control denies its writes');
      expect(await world.api.get(ScalingGroup, { name: group.name })).toEqual(before);
    });

    test('denies its status writes, also after its ClusterRole is restored', async () => {
      const { rules } = await send('GET', ROLE);
      await send('PATCH', ROLE, { rules: rules.filter(({ resources }) => resources[0] !== 'scalinggroups/status') });
      await reports('scaling-group', 'ok', 'runs, but has no permission to write');
      await send('PATCH', ROLE, { rules });
      await reports('scaling-group', 'ok', 'admission control denies');
      await expect(updateStatus()).rejects.toThrow(DENIAL);
      await expect(patchStatus()).rejects.toThrow(DENIAL);
    });

    test('allows its other writes', async () => {
      for (const kind of [ScalingGroup, NodeVersion]) {
        const ref = { name: 'its-own' };
        await operator.create(kind, { metadata: ref, spec: {} });
        const { metadata } = await operator.patch(kind, ref, { metadata: { labels: { a: 'b' } } });
        expect(metadata.labels).toEqual({ a: 'b' });
        await operator.delete(kind, ref);
      }
      await operator.patch(NodeVersion, { name: group.version.name }, {}, { subresource: 'status' });
    });

    test("allows Steward's writes", async () => {
      const running = await world.startSteward({ args: ['--controllers', 'scaling-group'], env: clouds.environment() });
      await group.version.want(clouds.aws.NEW);
      await group.reports(clouds.aws.NEW);
      expect(await check('scaling-group')).toEqual(found('ok', 'admission control denies'));
      await running.kill();
    });

    test('does not hide a second copy that fights Steward', async () => {
      const ref = { name: 'contested' };
      await world.add(ScalingGroup, { metadata: ref, spec: {} });
      const write = (manager, status) => writeAs(manager, ScalingGroup, ref, { status });
      const outdated = (status) => [
        { type: 'Outdated', status, reason: 'Test', message: '', lastTransitionTime: '2026-01-01T00:00:00Z' },
      ];
      const warning = found('warning', 'wrote ScalingGroup contested', 'other copy');

      await write('steward', { imageReference: 'a', conditions: outdated('False') });
      await write('node-operator', { imageReference: 'b', conditions: outdated('True') });
      expect(await check('scaling-group')).toEqual(warning);
      await nextSecond();
      await write('steward', { conditions: outdated('False') });
      expect(await check('scaling-group')).toEqual(warning);
      await world.api.delete(ScalingGroup, ref);
    });

    test('is not tested for a user who may not impersonate, even if the credentials behind that user may', async () => {
      const as = 'system:serviceaccount:default:auditor';
      for (const kubeconfig of [auditor, kubeconfigWith('as-auditor', ({ user }) => (user.as = as))]) {
        expect(await check('scaling-group', { kubeconfig })).toEqual(found('skipped', 'permission to impersonate'));
      }
    });

    const elsewhere = { objectSelector: { matchLabels: { pool: 'other' } } };
    test.each([
      ['has no binding', () => send('DELETE', BINDING), 'failed'],
      ['is missing, but its binding is not', () => send('DELETE', POLICY), 'failed'],
      ['only warns', () => send('PATCH', BINDING, { spec: { validationActions: ['Warn', 'Audit'] } }), 'failed'],
      ['is bound to other objects', () => send('PATCH', BINDING, { spec: { matchResources: elsewhere } }), 'skipped'],
    ])('does not count if it %s', async (_, weaken, withoutImpersonation) => {
      await apply();
      await reports('scaling-group', 'ok');
      await weaken();
      await reports('scaling-group', 'failed', 'can write the same objects');
      expect(await check('scaling-group', { kubeconfig: auditor })).toEqual(found(withoutImpersonation));
      await expect(updateStatus()).resolves.toMatchObject({ kind: 'ScalingGroup' });
    });
  });
});

describe('with workers that have only the declared permissions', () => {
  beforeAll(async () => {
    const KUBECONFIG = await account('workers', declared('dispatcher', 'controller'));
    const args = ['--controllers', 'keptn-workload,kpack-image'];
    await world.startSteward({ args, env: { KUBECONFIG } });
  });
  const options = { controllers: ['keptn-workload', 'kpack-image'] };

  test("it passes from a shell that lacks the workers' settings, unless told that they run there", async () => {
    await (await createWorkload(world, 'default', 'web')).settles('Converged');
    const { code, stdout } = await command(['--strict', '-o', 'json']);
    const { passed, findings } = JSON.parse(stdout);
    expect(findings.filter(({ result }) => result !== 'ok')).toMatchObject([
      { check: 'pollers', subject: 'dispatcher', result: 'skipped' },
      { check: 'settings', subject: 'here', result: 'skipped' },
    ]);
    expect({ code, passed }).toEqual({ code: 0, passed: true });
    expect((await doctor({ ...options, local: true }))('settings', 'here')).toEqual(found('failed', 'CF_API_HOST'));
  });

  test("it checks what is deployed, with the workers' settings, unless flags say otherwise", async () => {
    const subjects = (findings) => findings('pollers').map(({ subject }) => subject);
    const findings = await doctor();
    expect(findings('deployment')).toEqual(
      found('ok', 'runs keptn-workload, kpack-image; roles dispatcher, controller, cloud-foundry'),
    );
    expect(subjects(findings)).toEqual(['dispatcher', 'steward', 'steward-cloud-foundry']);
    expect(subjects(await doctor({ controllers: ['bundle-instance'] }))).toContain('steward-helm');

    const env = { WORKLOADS_NAMESPACE: 'laptop', KEPTN_NAMESPACE: 'laptop' };
    const permissions = async (more) =>
      (await doctor({ roles: ['controller'], serviceAccount: 'default/workers', env, ...more }))(
        'permissions',
        'controller',
      );
    expect(await permissions()).toEqual(found('ok'));
    expect(await permissions({ local: true })).toEqual(found('failed', 'in laptop'));
  });

  test('their resources reveal the setting and the permission that they lack', async () => {
    const metadata = { namespace: 'default', name: 'app', labels: { [APP_GUID]: 'app' } };
    await world.add(Image, { metadata, spec: { tag: 'app' } });
    const { rules } = await send('GET', `${RBAC}/clusterroles/workers`);
    const fewer = rules.filter(({ resources }) => resources[0] !== 'keptnworkloads/status');
    await send('PATCH', `${RBAC}/clusterroles/workers`, { rules: fewer });
    await eventually(async () => {
      const findings = await doctor({ ...options, roles: ['controller'], serviceAccount: 'default/workers' });
      expect(findings('permissions', 'controller')).toEqual(found('failed', 'keptnworkloads'));
    });
    await createWorkload(world, 'default', 'refused');

    await eventually(async () => {
      const findings = await doctor({ ...options, roles: ['cloud-foundry'] });
      expect(findings('settings', 'workers')).toEqual(found('failed', 'default/app: the kpack-image controller needs'));
      expect(findings('permissions', 'workers')).toEqual(found('failed', 'patch resource "keptnworkloads/status"'));
    });
    const elsewhere = await doctor({ ...options, namespace: 'cf-workloads' });
    expect(elsewhere('settings', 'workers')).toEqual(found('ok'));
  });
});

describe('with the default controllers, and the permissions of version 0.1.0', () => {
  const clouds = useClouds();
  const { OLD, NEW } = clouds.aws;
  const [crd] = crdsOf(chooseControllers(steward, ['change-policy']));
  const ROLES = ['dispatcher', 'controller'];
  const check = (role) => doctor({ roles: [role], serviceAccount: `default/first-${role}` });
  let processes, group;

  beforeAll(async () => {
    await world.killStewards();
    await world.kubectl(['delete', 'crd', crd.metadata.name]);
    await eventually(() => expect(world.api.versionsOf(ChangePolicy, {})).rejects.toThrow('not installed'));
    const start = async (role) => {
      const KUBECONFIG = await account(`first-${role}`, firstPermissionsOf(role));
      const args = ['--roles', role === 'controller' ? 'controller,cloud' : role];
      const env = { ...clouds.environment(), KUBECONFIG, STEWARD_CATALOG_URL: 'http://catalogs.example' };
      return world.startSteward({ args, env });
    };
    processes = await Promise.all(ROLES.map(start));
    group = await createGroup(world, clouds.aws);
  });

  test('without the CRD of change policies, a group is changed, and neither a log nor doctor mentions them', async () => {
    await group.version.want(NEW);
    await group.reports(NEW);
    await processes[0].hasCompared('change-policy');
    expect([group.launches(), (await group.get()).metadata.annotations]).toEqual([NEW, undefined]);

    const aboutPolicies = (items) => items.filter((item) => /change.?polic/i.test(JSON.stringify(item)));
    const problems = processes.flatMap((one) => one.logs()).filter(({ level }) => level !== 'info');
    expect(aboutPolicies(problems)).toEqual([]);
    for (const one of processes) expect(await one.fetch('/readyz')).toMatchObject({ status: 200 });

    const [dispatcher, controller] = await Promise.all(ROLES.map(check));
    expect(dispatcher('deployment')).toEqual(found('ok', 'change-policy'));
    expect(dispatcher('crds')).toEqual(found('ok'));
    expect(dispatcher('permissions', 'dispatcher')).toEqual(found('ok'));
    const message = 'system:serviceaccount:default:first-controller may not patch keptnworkloads.lifecycle.keptn.sh';
    expect(controller('permissions', 'controller')).toMatchObject([{ result: 'warning', message }]);
  });

  test("OLM's ClusterExtensions concern no role and no command, unless their controller is named", async () => {
    const finalizers = ['unpack', 'contentmanager'].map((name) => `olm.operatorframework.io/cleanup-${name}-cache`);
    const metadata = { name: 'theirs', finalizers };
    const manifest = {
      apiVersion: `${ClusterExtension.group}/v1`,
      kind: 'ClusterExtension',
      metadata,
      spec: EXTENSION_SPEC,
    };
    await world.add(ClusterExtension, manifest);
    const file = path.join(folder, 'extension.json');
    writeFileSync(file, JSON.stringify(manifest));
    const env = { KUBECONFIG: world.stack.kubernetes.kubeconfig, TEMPORAL_ADDRESS: world.stack.temporal.address };
    const run = (line, ...more) => runCommand(steward, [...line.split(' '), ...more], { env });

    for (const line of ['get -A', 'uninstall --dry-run', 'doctor'])
      expect([line, JSON.stringify(await run(line))]).toEqual([line, expect.not.stringMatching(/extension/i)]);
    expect(await run('plan -f', file)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('concerns no controller'),
    });
    const problems = processes.flatMap((one) => one.logs()).filter(({ level }) => level !== 'info');
    expect(JSON.stringify(problems)).not.toMatch(/extension/i);
    for (const one of processes) expect(await one.fetch('/readyz')).toMatchObject({ status: 200 });

    const { stdout } = await run('uninstall --dry-run --controllers cluster-extension -o json');
    expect(
      JSON.parse(stdout)
        .finalizers.map(({ finalizer }) => finalizer)
        .sort(),
    ).toEqual(finalizers.toSorted());
  });

  test('with that CRD, a change waits and says why, and doctor names the missing permissions', async () => {
    await send('POST', CRDS, crd);
    await eventually(() => world.api.versionsOf(ChangePolicy, {}));
    await group.version.want(OLD);
    await isHeld(group, 'because the policies cannot be read: changepolicies.kube-steward.io is forbidden');
    expect(group.launches()).toBe(NEW);

    expect((await check('dispatcher'))('permissions', 'dispatcher')).toEqual(found('failed', 'watch changepolicies'));
    const findings = await check('controller');
    for (const permission of ['list changepolicies', 'patch scalinggroups.update.edgeless.systems,', 'watch images'])
      expect(findings('permissions', 'controller')).toEqual(found('failed', permission));
    await eventually(async () => {
      const ofWorkers = await doctor({ controllers: ['scaling-group'], roles: ['cloud'] });
      expect(ofWorkers('permissions', 'workers')).toEqual(found('failed', 'the policies cannot be read'));
    });
  });
});

test('each CRD that is absent, in another version or without a status is named', async () => {
  await world.killStewards();
  const changeVersion = async (name, change) => {
    const [version] = (await send('GET', `${CRDS}/${name}`)).spec.versions;
    await send('PATCH', `${CRDS}/${name}`, { spec: { versions: change(version) } });
  };
  await send('DELETE', `${CRDS}/nodeversions.update.edgeless.systems`);
  await send('DELETE', `${CRDS}/keptnconfigs.options.keptn.sh`);
  for (const name of ['scalinggroups.update.edgeless.systems', 'keptnworkloadversions.lifecycle.keptn.sh']) {
    await changeVersion(name, (version) => [{ ...version, subresources: undefined }]);
  }
  await changeVersion('bundles.olm.operatorframework.io', (version) => [
    { ...version, served: false },
    { ...version, name: 'v2', storage: false },
  ]);

  await eventually(async () =>
    expect((await doctor({ roles: ['helm'] }))('crds')).toEqual([
      ...found('warning', 'not installed, so keptn-workload finds no such objects'),
      ...found('failed', 'v1alpha1 has no status subresource', 'kubectl edit crd scalinggroups'),
      ...found('failed', 'not installed', 'steward crds --controllers scaling-group'),
      ...found('failed', 'served as v2, not as v1alpha1'),
      ...found('ok'),
    ]),
  );
});

test('--strict fails on a warning', async () => {
  // The test above has removed an optional CRD of this controller.
  const env = { KUBECONFIG: world.stack.kubernetes.kubeconfig, TEMPORAL_ADDRESS: world.stack.temporal.address };
  const check = async (...more) => {
    const words = [
      'doctor',
      '--controllers',
      'keptn-workload',
      '--roles',
      'dispatcher',
      '-n',
      'keptn-system',
      '-o',
      'json',
      ...more,
    ];
    const { code, stdout } = await runCommand(steward, words, { env });
    const { passed, findings } = JSON.parse(stdout);
    return { code, passed, toFix: findings.filter(({ remedy }) => remedy).map(({ result }) => result) };
  };
  expect(await check()).toEqual({ code: 0, passed: true, toFix: expect.arrayContaining(['warning']) });
  expect(await check('--strict')).toMatchObject({ code: 1, passed: false });
});
