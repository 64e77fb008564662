/**
 * One installation from beginning to end, on the oldest Kubernetes that Steward supports. Each test goes on from the one
 * before.
 */
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { connect, createServer as createTcpServer } from 'node:net';
import path from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { jest } from '@jest/globals';
import { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import { AlphaCatalog, V1Catalog } from '../../../controllers/catalogd/kinds.ts';
import { steward } from '../../../controllers/index.ts';
import { AwsSimulator } from '../../../infra/sandbox/simulators/aws/index.ts';
import { crdsOf } from '../../../workers/program/crds.ts';
import { chooseControllers } from '../../../workers/program/program.ts';
import { NEVER } from '../../../workers/temporal/client.ts';
import { deploymentWorkflowId } from '../../../workers/temporal/deployment.ts';
import { selfSignedCertificate } from '../../support/certificate.ts';
import { CHART, helm, namesOf, NAMESPACE, render, roleOf } from '../../support/chart.ts';
import { runCommand } from '../../support/commands.ts';
import { eventually } from '../../support/eventually.ts';
import { useExamples } from '../../support/examples.ts';
import { Extensions } from '../../support/extensions.ts';
import { get } from '../../support/http-get.ts';
import { buildImage } from '../../support/image.ts';
import { expectOnlyLoopback } from '../../support/loopback.ts';
import * as normalised from '../../support/normalised.ts';
import { configMap } from '../../support/operator.ts';
import { preparePod } from '../../support/pod.ts';
import { ROOT } from '../../support/program.ts';
import { renderMonitoring, startPrometheus } from '../../support/prometheus.ts';
import { createFleet, isHeld, wave } from '../../support/rollouts.ts';
import { useWorld } from '../../support/world.ts';

const MINUTES = 60_000;
const ALL = steward.controllers.map(({ name }) => name);
const [upstreamCrd] = crdsOf(chooseControllers(steward, ['kpack-image']));
upstreamCrd.spec.names.categories = ['upstream'];
const certificate = selfSignedCertificate({ leaf: true });

let image;
beforeAll(async () => void (image = await buildImage()), 10 * MINUTES);

const world = useWorld({ crds: [upstreamCrd], kubernetes: 'oldest' });
const onCluster = (args, values) => helm(args, { values, kubeconfig: world.stack.kubernetes.kubeconfig });
const install = (values) => onCluster(['upgrade', '--install', 'steward', CHART, '--values', '-'], values);
const list = async (...args) => JSON.parse(await world.kubectl(['get', ...args, '-o', 'json'])).items;
const crdNamed = async (name) => JSON.parse(await world.kubectl(['get', 'crd', name, '-o', 'json']));
const create = (object, ...flags) => world.kubectl(['create', '-n', NAMESPACE, '-f', '-', ...flags], object);

let upstreamBefore;
beforeAll(async () => {
  upstreamBefore = await crdNamed(upstreamCrd.metadata.name);
  await world.namespace(NAMESPACE);
  await world.kubectl(['label', 'namespace', NAMESPACE, 'pod-security.kubernetes.io/enforce=restricted']);
  await world.namespace('cf-workloads');
  await install({ controllers: ALL, crds: ALL });
  await world.kubectl(['wait', 'crd', '--all', '--for=condition=Established']);
});

const examples = useExamples(world, ALL);
const managed = (id) => {
  const [name, ...ref] = id.split('/');
  const { kind } = chooseControllers(steward, [name])[0];
  return world.managed(name, kind, { name: ref.at(-1), namespace: ref.at(-2) });
};

/** Temporal, for those who show the certificate. */
const front = createServer(
  { ...certificate, ca: certificate.cert, requestCert: true, ALPNProtocols: ['h2'] },
  (client) => pipeline(client, connect(world.stack.temporal.address.split(':')[1], '127.0.0.1'), client, () => {}),
);
afterAll(() => void front.close());

let values, prometheus, fleet;
const pods = {};
const eachPod = (action) => Promise.all(Object.values(pods).map(action));

/** In place of the catalogs' Service, whose name means nothing outside a cluster. */
const service = createTcpServer((client) =>
  pipeline(client, connect(pods.registry.ports.catalogs, '127.0.0.1'), client, () => {}),
);
afterAll(() => void service.close());

describe('the chart', () => {
  beforeAll(async () => {
    await once(service.listen(0, '127.0.0.1'), 'listening');
    await once(front.listen(0, '127.0.0.1'), 'listening');
    const only = (names) => Object.fromEntries(Object.entries(examples.env).filter(([name]) => names.test(name)));
    const secrets = {
      tls: { 'tls.crt': certificate.cert, 'tls.key': certificate.key, 'ca.crt': certificate.cert },
      temporal: { apiKey: 'unchecked' },
      cloud: only(/^(AWS_|STEWARD_(GCP|AZURE)_)/),
      uaa: only(/^(CF|UAA)_/),
    };
    for (const [name, stringData] of Object.entries(secrets)) {
      await create({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData });
    }
    const tls = { clientSecret: 'tls', caSecret: 'tls', serverName: 'localhost' };
    values = {
      controllers: ALL,
      crds: ALL,
      temporal: { address: `127.0.0.1:${front.address().port}`, apiKeySecret: 'temporal', tls },
      catalog: { tlsSecret: 'tls', caSecret: 'tls', url: `https://127.0.0.1:${service.address().port}` },
      env: { STEWARD_COMPARE_INTERVAL: '5s', ...examples.registry.env },
      roles: {
        cloud: { envFrom: [{ secretRef: { name: 'cloud' } }] },
        'cloud-foundry': { envFrom: [{ secretRef: { name: 'uaa' } }] },
      },
    };
    await install(values);
  });

  test("installs the CRDs that are missing, and leaves upstream's alone", async () => {
    expect(namesOf(await list('crds'))).toEqual(expect.arrayContaining(namesOf(crdsOf(steward.controllers))));
    expect(await crdNamed(upstreamCrd.metadata.name)).toEqual(upstreamBefore);
  });

  test('creates the namespaces that its Roles need, and claims none that exists', async () => {
    const claimed = (await list('namespaces')).filter(
      ({ metadata }) => metadata.annotations?.['meta.helm.sh/release-name'],
    );
    expect(namesOf(claimed)).toEqual(['keptn-system', 'kuberpak-system']);
  });

  test('its pods are admitted at the restricted level, which refuses one without their security context', async () => {
    const admit = (spec) =>
      create({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'pod' }, spec }, '--dry-run=server');
    const withClaim = await render({ catalog: { volume: { storageClass: 'fast' } }, controllers: ['bundle'] });
    const specs = [...(await list('deployments', '-n', NAMESPACE)), ...withClaim('Deployment')].map(
      ({ spec }) => spec.template.spec,
    );
    expect(specs).toHaveLength(9);
    for (const spec of specs) expect(await admit(spec)).toContain('created');
    await expect(admit({ ...specs[0], securityContext: {} })).rejects.toThrow('violates PodSecurity "restricted');
  });

  test.each([
    ['create', 'clusterrolebindings', '', ['helm'], 'rbac.authorization.k8s.io'],
    ['create', 'deployments', 'default', ['helm'], 'apps'],
    ['create', 'pods', NAMESPACE, ['helm'], ''],
    ['create', 'namespaces', '', ['helm'], ''],
    ['create', 'configmaps', 'default', ['helm'], ''],
    ['create', 'configmaps', 'kuberpak-system', ['helm', 'registry'], ''],
    ['get', 'secrets', NAMESPACE, ['helm', 'registry'], ''],
    ['get', 'secrets', 'kube-system', ['helm', 'registry'], ''],
    ['list', 'secrets', NAMESPACE, ['helm'], ''],
    ['patch', 'statefulsets', 'cf-workloads', ['controller', 'helm'], 'apps'],
    ['patch', 'statefulsets', 'default', ['helm'], 'apps'],
    ['delete', V1Catalog.plural, '', ['helm'], V1Catalog.group],
  ])('who may %s %s in the namespace %j: only %j', async (verb, resource, namespace, expected, group) => {
    const allowed = [];
    for (const account of (await list('serviceaccounts', '-n', NAMESPACE)).filter(({ metadata }) => metadata.labels)) {
      const user = `system:serviceaccount:${NAMESPACE}:${account.metadata.name}`;
      const groups = ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${NAMESPACE}`];
      const { status } = await world.api.connection.json({
        method: 'POST',
        path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
        body: { spec: { user, groups, resourceAttributes: { verb, group, resource, namespace } } },
      });
      if (status.allowed) allowed.push(roleOf(account));
    }
    expect(allowed).toEqual(expected);
  });

  test('cloud and cloud-foundry are bound to nothing', async () => {
    const bindings = await list('rolebindings,clusterrolebindings', '-A');
    const bound = bindings.flatMap(({ subjects = [] }) => subjects).filter(({ namespace }) => namespace === NAMESPACE);
    expect(new Set(bound.map(({ name }) => name))).toEqual(
      new Set(['steward-dispatcher', 'steward-controller', 'steward-registry', 'steward-helm']),
    );
  });
});

describe('the image', () => {
  test("runs as the chart's user, and has what it needs and no tool of the build", async () => {
    const [{ spec }] = await list('deployments', '-n', NAMESPACE);
    const { runAsUser, runAsGroup } = spec.template.spec.securityContext;
    expect(image).toMatchObject({ user: `${runAsUser}:${runAsGroup}`, base: expect.stringMatching(/^node:24-/) });
    expect(readFileSync(path.join(image.root, 'etc/ssl/certs/ca-certificates.crt'), 'utf8')).toContain('-\n-----BEGIN');
    const has = (file) => existsSync(path.join(image.root, 'app', file));
    expect(['dist/workflow-bundle.js', 'bin/helm', 'node_modules/jest', 'cli'].map(has)).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });
});

describe("each role, from the image, with its Deployment's settings and its own token", () => {
  test(
    'passes its probes',
    async () => {
      for (const deployment of await list('deployments', '-n', NAMESPACE)) {
        pods[roleOf(deployment)] = await preparePod(world, image, deployment);
      }
      await eachPod(({ daemon }) => daemon.start());
      const targets = await eachPod(({ role, ports }) => [role, `http://127.0.0.1:${ports.http}`]);
      prometheus = await startPrometheus(world.stack.workspace, Object.fromEntries(targets));
      const withToken = Object.values(pods).filter(({ env }) => env.KUBECONFIG);
      expect(withToken.map(({ role }) => role)).toEqual(['controller', 'dispatcher', 'helm', 'registry']);
    },
    3 * MINUTES,
  );

  test('the roles without a token are told which cluster they serve', async () => {
    const id = await world.kubectl(['get', 'namespace', 'kube-system', '-o', 'jsonpath={.metadata.uid}']);
    expect([pods.cloud, pods['cloud-foundry']].map(({ env }) => env.STEWARD_CLUSTER_ID)).toEqual([id, id]);
  });

  test('brings the examples of all controllers to convergence', async () => {
    expect(new Set(examples.workflows.map((id) => id.split('/')[0]))).toEqual(new Set(ALL));
    await new Extensions(world).extension('reminder').converges('1.0.0');
    for (const id of examples.workflows) await managed(id).settles('Converged');

    const [{ status }] = await list('clustercatalogs.olm.operatorframework.io');
    expect(status.urls.base).toBe(`${values.catalog.url}/catalogs/demo`);
    const url = `https://127.0.0.1:${pods.registry.ports.catalogs}/catalogs/demo/api/v1/all`;
    expect((await get(url, { ca: certificate.cert })).text).toContain('greeter');
    const [{ spec }] = await list('statefulsets', '-n', 'cf-workloads');
    expect(spec.template.spec.containers[0].image).toBe('registry.example/billing:stack-2');
    expect(namesOf(await list('keptnworkloadversions', '-n', 'shop'))).toEqual(['web-1.0.0']);
  });

  test('follows changes', async () => {
    const [instance, workload] = ['bundle-instance/greeter', 'keptn-workload/shop/web'].map(managed);
    await instance.patch({ spec: { bundleName: 'greeter-v2' } });
    await workload.patch({ spec: { preDeploymentTasks: ['another'] } });
    await instance.reaches({ status: { installedBundleName: 'greeter-v2' } });
    for (const id of examples.workflows) expect(await managed(id).force()).toMatchObject({ phase: 'Converged' });
  });

  test('takes a rollout through its waves', async () => {
    const [OLD, NEW] = ['ami-0000000a', 'ami-0000000b'];
    const aws = examples.simulated.map(({ simulator }) => simulator).find((one) => one instanceof AwsSimulator);
    for (const name of [OLD, NEW]) aws.addImage(name);
    const waves = [wave('first'), wave('second', { approval: true })];
    fleet = await createFleet(world, Object.assign(aws, { OLD }), ['first', 'second'], { waves });

    await fleet.version.want(NEW);
    await isHeld(fleet.groups[1], 'waits for an approval of the wave second');
    expect(fleet.images()).toEqual([NEW, OLD]);
    await fleet.policy.approveWave();
    await fleet.launches(NEW, NEW);
    await fleet.policy.is('Idle');
  });

  test('exports every series that the alerts select, and raises no alert', async () => {
    const { rules } = await renderMonitoring();
    const selectors = rules.flatMap(({ expr }) => expr.match(/\w+\{job=.*?\}/g));
    await eventually(async () => {
      for (const selector of selectors)
        expect([selector, await prometheus.query(selector)]).not.toEqual([selector, []]);
      expect(await prometheus.query('ALERTS')).toEqual([]);
    });
    await prometheus.daemon.stop();
  });

  describe('with observeOnly', () => {
    const WITH_TOKEN = ['controller', 'dispatcher', 'helm', 'registry'];
    const EDITS = {
      image: [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'other' }],
      quantity: [{ op: 'replace', path: '/spec/template/spec/containers/0/resources/limits/cpu', value: '501m' }],
      limits: [{ op: 'remove', path: '/spec/template/spec/containers/0/resources/limits' }],
      variable: [{ op: 'remove', path: '/spec/template/spec/containers/0/env/1' }],
      argument: [{ op: 'add', path: '/spec/template/spec/containers/0/args/-', value: '--debug' }],
      selector: [{ op: 'replace', path: '/spec/template/spec/nodeSelector', value: { zone: 'b' } }],
    };
    const extensions = new Extensions(world);
    let op, instance, extension, logLength;
    normalised.useRewriter(world);

    const inBundle = (...args) => world.kubectl([...args, '-n', 'spelt-system']);
    async function command(...words) {
      const env = { KUBECONFIG: world.stack.kubernetes.kubeconfig, TEMPORAL_ADDRESS: world.stack.temporal.address };
      const { code, stdout } = await runCommand(steward, [...words, '-o', 'json'], { env });
      return { code, output: JSON.parse(stdout) };
    }

    /** Gives the exit code, and the labels of all steps but the one that every extension's plan has. */
    async function plan(name) {
      const { code, output } = await command('plan', name);
      return { code, labels: output[0].steps.flatMap(({ label }) => (label.startsWith('choose bundle') ? [] : label)) };
    }
    const planBoth = async () => [await plan('bundleinstance/spelt'), await plan('clusterextension/respelt')];

    async function upgrade(observeOnly) {
      await Promise.all(WITH_TOKEN.map((role) => pods[role].daemon.stop()));
      await install({ ...values, observeOnly });
      for (const deployment of await list('deployments', '-n', NAMESPACE)) {
        const role = roleOf(deployment);
        if (WITH_TOKEN.includes(role)) pods[role] = await preparePod(world, image, deployment);
      }
      await Promise.all(WITH_TOKEN.map((role) => pods[role].daemon.start()));
    }

    beforeAll(async () => {
      const { deployment, deploymentSpec, SECRET, STATEFUL_SET, CRD_WITH_DIALS, REWRITTEN } = normalised;
      await extensions.start();
      const objects = [...Object.keys(EDITS), 'sidecar'].map(deployment);
      objects.push(SECRET, STATEFUL_SET, ...CRD_WITH_DIALS, REWRITTEN, configMap('settings'));
      await extensions.filled('spelt', 'spelt', objects);
      instance = await extensions.instance('spelt', 'spelt');

      const deployments = [{ name: 'operator', spec: deploymentSpec('operator') }];
      const csv = { install: { strategy: 'deployment', spec: { deployments } } };
      op = extensions.package('respelt');
      await op.prepare();
      await world.kubectl(['create', 'serviceaccount', 'installer', '-n', op.namespace]);
      const account = `--serviceaccount=${op.namespace}:installer`;
      await world.kubectl(['create', 'clusterrolebinding', 'installer', '--clusterrole=cluster-admin', account]);
      const confined = { spec: { serviceAccount: { name: 'installer' } } };
      extension = await op.install({ '1.0.0': { csv, extra: [SECRET] } }, confined);
      await extension.converges('1.0.0');
      await instance.installs();

      await upgrade(true);
      logLength = world.stack.kubernetes.apiServer.log().length;
    }, 3 * MINUTES);

    test('every role may only read', async () => {
      const roles = await list('roles,clusterroles', '-A', '-l', 'app.kubernetes.io/name=steward');
      const verbs = roles.flatMap(({ rules }) => rules.flatMap((rule) => rule.verbs));
      expect(new Set(verbs)).toEqual(new Set(['get', 'list', 'watch']));
    });

    test('plan shows no drift in what the API server has normalised, and names what it cannot judge', async () => {
      const sidecar = { op: 'add', path: '/spec/template/spec/containers/-', value: { name: 'proxy', image: 'proxy' } };
      await inBundle('patch', 'deployment/sidecar', '--type=json', '-p', JSON.stringify([sidecar]));
      expect(await planBoth()).toEqual([
        {
          code: 0,
          labels: [expect.stringMatching(/cannot tell .* ConfigMap \S*rewritten has drifted: .*data\.debug/)],
        },
        { code: 0, labels: [] },
      ]);
      const { output } = await command('plan', '--all', '-A');
      expect(output.map(({ workflowId }) => workflowId)).toEqual(expect.arrayContaining(examples.workflows));
      expect(output.filter(({ outcome }) => outcome !== 'converged')).toEqual([]);
      for (const one of [instance, extension]) expect(await one.force()).toMatchObject({ phase: 'Converged' });
    });

    test('plan shows each object that was edited or deleted', async () => {
      for (const [name, edit] of Object.entries(EDITS))
        await inBundle('patch', `deployment/${name}`, '--type=json', '-p', JSON.stringify(edit));
      await inBundle('patch', 'secret/login', '-p', '{"stringData":{"word":"other"}}');
      await inBundle('patch', 'dial/second', '--type=merge', '-p', '{"spec":{"size":null}}');
      await inBundle('delete', 'configmap/settings');
      await world.kubectl(['scale', 'deployment/operator', '--replicas=0', '-n', op.namespace]);

      const [ofInstance, ofExtension] = await planBoth();
      const changed = ({ labels }) => labels.flatMap((label) => /^(?:add|change) .*\b(\w+)$/.exec(label)?.[1] ?? []);
      expect(changed(ofInstance).sort()).toEqual([...Object.keys(EDITS), 'login', 'second', 'settings'].sort());
      expect([ofInstance.code, changed(ofExtension)]).toEqual([9, ['operator']]);
      expect(ofExtension.labels).toContainEqual(expect.stringMatching(/cannot tell .* respelt-system\/installer may/));
      for (const one of [instance, extension]) expect(await one.force()).toMatchObject({ reason: 'ChangesPlanned' });
    });

    test('the API server has refused no role anything', () => {
      const lines = world.stack.kubernetes.apiServer.log().split('\n');
      const refusals = (some) => some.filter((line) => /RBAC.*user "system:serviceaccount:steward-system:/.test(line));
      // The access reviews of the chart's tests are logged in the same way.
      expect(refusals(lines)).not.toEqual([]);
      expect(refusals(lines.join('\n').slice(logLength).split('\n'))).toEqual([]);
    });

    test.each(WITH_TOKEN)('doctor finds that %s may observe, and may do no more', async (role) => {
      async function permissions(...flags) {
        const account = `${NAMESPACE}/steward-${role}`;
        const { output } = await command('doctor', '--roles', role, '--service-account', account, ...flags);
        return output.findings.find(({ check, subject }) => check === 'permissions' && subject === role);
      }
      expect(await permissions()).toMatchObject({ result: 'ok', message: expect.stringContaining('to observe') });
      expect((await permissions('--no-observe-only')).result).toBe(role === 'dispatcher' ? 'ok' : 'failed');
    });

    test(
      'an upgrade without it repairs the drift, and then dry runs find none',
      async () => {
        await upgrade(false);
        await op.deployment.reaches({ spec: { replicas: 1 } });
        await extension.converges('1.0.0');
        await instance.settles('Converged');
        expect(await planBoth()).toEqual(Array(2).fill({ code: 0, labels: [] }));
        const all = [instance, extension, op.catalog];
        for (const one of all) await one.delete();
        for (const one of all) await Promise.all([one.vanishes(), one.completes()]);
      },
      3 * MINUTES,
    );
  });

  test('sees the examples through deletion', async () => {
    const all = [...examples.workflows.map(managed), fleet.policy, ...fleet.groups];
    for (const one of all) await one.delete();
    for (const one of all) {
      // If the dispatcher ends a workflow because it is stuck, only its log says which one that was, and why.
      await Promise.all([one.vanishes(), one.completes()]).finally(() =>
        expect(pods.dispatcher.daemon.log().match(/.*its workflow was replaced.*/g)).toBeNull(),
      );
    }
    expect(
      (await get(`https://127.0.0.1:${pods.registry.ports.catalogs}/catalogs/demo/all.json`, { ca: certificate.cert }))
        .status,
    ).toBe(404);
  });

  test('was refused nothing, and fetched and wrote nothing outside its volumes', async () => {
    const logs = (await eachPod(({ daemon }) => daemon.log())).join('\n');
    const events = (await list('events', '-A')).map(({ message }) => message);
    expect([...logs.split('\n'), ...events].filter((line) => /forbidden/i.test(line))).toEqual([]);
    expectOnlyLoopback(logs, [world.api.connection.server]);
    expect(Object.values(pods).filter(({ env }) => existsSync(env.HOME))).toEqual([]);
  });
});

describe('uninstalling', () => {
  const [ALPHA, V1] = steward.controllers.flatMap(({ finalizer }) => finalizer?.name ?? []);
  const OTHER = 'example.com/other';
  const OF_OLM = ['unpack', 'contentmanager'].map((name) => `olm.operatorframework.io/cleanup-${name}-cache`);
  let alpha, v1, workload, extension, memo;
  const finalizersOf = async (one) => (await one.get()).metadata.finalizers;
  const stateOf = async (one) => (await one.describe()).status.name;
  const idsOf = (items) => items.map(({ workflowId }) => workflowId);

  function uninstall(flags = [], env = {}) {
    const { kubernetes, temporal } = world.stack;
    const shell = { env: { KUBECONFIG: kubernetes.kubeconfig, TEMPORAL_ADDRESS: temporal.address, ...env } };
    return runCommand(steward, ['uninstall', ...flags], shell);
  }

  /** Has someone else act just before, or just after, the command's next patch. */
  function aroundNextPatch({ before, after }) {
    const spy = jest.spyOn(KubernetesClient.prototype, 'patch').mockImplementationOnce(async function (...args) {
      spy.mockRestore();
      await before?.();
      return this.patch(...args).finally(after);
    });
  }

  beforeAll(async () => {
    for (const name of ['cluster-catalog', 'keptn-workload']) {
      await world.kubectl(['apply', '-f', path.join(ROOT, 'examples', `${name}.yaml`)]);
    }
    [alpha, v1, workload] = ['cluster-catalog/demo', 'cluster-catalog-v1/demo', 'keptn-workload/shop/web'].map(managed);
    for (const one of [alpha, v1, workload]) await one.settles('Converged');
    const spec = { namespace: 'default', source: { sourceType: 'Catalog', catalog: { packageName: 'unknown' } } };
    extension = await new Extensions(world).createExtension({ metadata: { name: 'unknown' }, spec });
    await extension.retries('unknown');
    ({ memo } = await world.temporal(({ workflow }) => workflow.getHandle(deploymentWorkflowId('steward')).describe()));
    await eventually(async () => {
      const { workflows } = JSON.parse((await uninstall(['--dry-run', '-o', 'json'])).stdout);
      expect(idsOf(workflows)).toEqual([v1.id, alpha.id, extension.id, workload.id]);
    });
  });

  test('steward uninstall refuses while Steward runs, and refuses a namespace', async () => {
    expect(await uninstall()).toEqual({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('stop all its roles first'),
    });
    expect(await uninstall(['-n', 'shop'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('every namespace'),
    });
    expect([await finalizersOf(v1), await stateOf(v1)]).toEqual([[V1], 'RUNNING']);
  });

  test('every role drains within its grace period', async () => {
    expect(await eachPod(({ daemon }) => daemon.stop())).toEqual([0, 0, 0, 0, 0, 0]);
  });

  test('an upgrade lets go of a CRD that someone else has replaced since', async () => {
    const name = 'nodeversions.update.edgeless.systems';
    await world.kubectl(['patch', 'crd', name, '--type=merge', '-p', '{"spec":{"names":{"shortNames":["theirs"]}}}']);
    await install(values);
    expect((await crdNamed(name)).spec.names.shortNames).toEqual(['theirs']);
    const manifest = await onCluster(['get', 'manifest', 'steward']);
    expect([name, 'scalinggroups.update.edgeless.systems'].map((one) => manifest.includes(one))).toEqual([false, true]);
  });

  test('CRDs, namespaces and resources survive helm uninstall, and nothing else does', async () => {
    const lasting = async () =>
      (await list('crds,namespaces')).map(({ metadata: { uid, deletionTimestamp } }) => [uid, deletionTimestamp]);
    const before = await lasting();
    await onCluster(['uninstall', 'steward']);
    expect(await lasting()).toEqual(before);
    expect(await workload.get()).toBeDefined();
    const kinds = 'deployments,services,serviceaccounts,pdb,roles,rolebindings,clusterroles,clusterrolebindings';
    expect(await list(kinds, '-A', '-l', 'app.kubernetes.io/name=steward')).toEqual([]);
  });

  test('--dry-run lists what is left, and changes nothing', async () => {
    await alpha.delete();
    const { code, stdout, stderr } = await uninstall(['--dry-run']);
    expect([code, stderr]).toEqual([0, 'Finalizers to remove: 4. Workflows to end: 4.\n']);
    expect(stdout).toContain(`${alpha.id} would lose the finalizer ${ALPHA}; it is being deleted`);
    expect([await finalizersOf(alpha), await finalizersOf(v1), await stateOf(workload)]).toEqual([
      [ALPHA],
      [V1],
      'RUNNING',
    ]);
  });

  test('it leaves the finalizers to a catalogd and an operator-controller that run', async () => {
    const olm = ['catalogd', 'operator-controller'].map((name) => [
      'deployment',
      `${name}-controller-manager`,
      '-n',
      'default',
    ]);
    for (const deployment of olm) await world.kubectl(['create', ...deployment, '--image=olm']);
    const { code, stderr } = await uninstall(['--dry-run']);
    for (const deployment of olm) await world.kubectl(['scale', ...deployment, '--replicas=0']);
    expect(stderr).toContain('left to operator-controller');
    expect([code, stderr]).toEqual([0, expect.stringMatching(/left to catalogd[^]*Finalizers to remove: 0/)]);
  });

  test('it fails if a finalizer comes back', async () => {
    aroundNextPatch({ after: () => v1.patch({ metadata: { finalizers: [V1] } }) });
    const { code, stderr } = await uninstall(['--controllers', 'cluster-catalog-v1']);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`${v1.id} has its finalizer back`)]);
    expect([await stateOf(v1), await stateOf(alpha), await finalizersOf(alpha)]).toEqual([
      'TERMINATED',
      'RUNNING',
      [ALPHA],
    ]);
  });

  test("with Temporal gone it takes its finalizer off, and keeps another's that came meanwhile", async () => {
    aroundNextPatch({ before: () => v1.patch({ metadata: { finalizers: [V1, OTHER] } }) });
    const TEMPORAL_ADDRESS = `127.0.0.1:${await world.stack.workspace.ports.take('nothing')}`;
    const { code, stdout, stderr } = await uninstall(['--controllers', 'cluster-catalog-v1'], { TEMPORAL_ADDRESS });
    expect([code, stdout]).toEqual([4, `${v1.id} lost the finalizer ${V1}\n`]);
    expect(stderr).toMatch(/the workflows are left: Temporal at .* is unreachable/);
    expect(await finalizersOf(v1)).toEqual([OTHER]);
  });

  test('it ends the workflows, lets a deletion finish, and deletes nothing else', async () => {
    const before = [await v1.get(), await workload.get()];
    const { code, stdout } = await uninstall(['-o', 'json']);
    const { finalizers, workflows, problems } = JSON.parse(stdout);
    expect([code, problems, idsOf(workflows)]).toEqual([0, [], [alpha.id, extension.id, workload.id]]);
    expect(finalizers).toMatchObject([
      { workflowId: alpha.id, finalizer: ALPHA, deleting: true },
      ...OF_OLM.map((finalizer) => ({ workflowId: extension.id, finalizer, deleting: false })),
    ]);
    expect(await finalizersOf(extension)).toBeUndefined();
    expect([await stateOf(alpha), await stateOf(workload)]).toEqual(['TERMINATED', 'TERMINATED']);
    expect([await alpha.get(), await v1.get(), await workload.get()]).toEqual([undefined, ...before]);
  });

  test("without the deployment record it leaves OLM's finalizers, so an attempt that fails keeps the record", async () => {
    await extension.patch({ metadata: { finalizers: OF_OLM } });
    expect([(await uninstall()).code, await finalizersOf(extension)]).toEqual([0, OF_OLM]);

    await world.stack.temporal.client.startMarker(deploymentWorkflowId('steward'), { memo, startDelay: NEVER });
    aroundNextPatch({ before: () => Promise.reject(new Error('it fails')) });
    expect([(await uninstall()).code, await finalizersOf(extension)]).toEqual([1, OF_OLM]);
    expect([(await uninstall()).code, await finalizersOf(extension)]).toEqual([0, undefined]);
  });

  test('a second time it finds nothing, also where a CRD is not installed', async () => {
    await world.kubectl(['delete', 'crd', `${AlphaCatalog.plural}.${AlphaCatalog.group}`]);
    expect(await uninstall()).toEqual({ code: 0, stdout: '', stderr: 'Finalizers removed: 0. Workflows ended: 0.\n' });
  });
});
