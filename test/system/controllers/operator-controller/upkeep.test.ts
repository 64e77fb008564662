/** What happens to an installed extension: drift, crashes, permissions, policies, deletion, and taking it over. */
import { once } from 'node:events';
import http from 'node:http';
import { V1Catalog } from '../../../../controllers/catalogd/kinds.ts';
import { steward } from '../../../../controllers/index.ts';
import { ClusterExtension, OWNER_KIND, OWNER_NAME } from '../../../../controllers/operator-controller/kinds.ts';
import { ClusterRole, ClusterRoleBinding, ConfigMap, ServiceAccount } from '../../../../resources/kinds/index.ts';
import { runCommand } from '../../../support/commands.ts';
import { eventually } from '../../../support/eventually.ts';
import { CATALOG_GROUP, EXTENSION_CONTROLLERS, jsonLines, useExtensions } from '../../../support/extensions.ts';
import { GATED, useGate } from '../../../support/gate.ts';
import { configMap, INVALID_SERVICE } from '../../../support/operator.ts';
import { RegistryProxy } from '../../../support/registry-proxy.ts';
import { createPolicy, isHeld, wave } from '../../../support/rollouts.ts';
import {
  FINALIZERS,
  handOver,
  OLM_NAMESPACE,
  referenceTo,
  storeRevision,
  upstreamSecrets,
} from '../../../support/take-over.ts';
import { useWorld } from '../../../support/world.ts';

const world = useWorld();
const extensions = useExtensions(world);
const gate = useGate(world);

let worker, crashed, restarted, cutOff, expectSurvivorIntact;

// The crash comes first, so that the other tests run while Steward waits for the dead Helm's time limit.
beforeAll(async () => {
  [crashed, restarted] = ['crashed', 'restarted'].map((name) => extensions.package(name));
  const env = { STEWARD_HELM_TIMEOUT: '20s', STEWARD_HELM_CONCURRENCY: '8' };
  worker = await extensions.startSteward(env, [...EXTENSION_CONTROLLERS, 'change-policy']);
  await Promise.all([
    crashed.install({ '1.0.0': {}, '1.1.0': { extra: [GATED] } }),
    restarted.install(),
    world.namespace(OLM_NAMESPACE),
  ]);
  await restarted.extension.converges('1.0.0');
  expectSurvivorIntact = await crashed.addWidget();

  const hold = gate.hold(crashed.namespace);
  await crashed.extension.wants({ version: '1.1.0' });
  await hold.reached;
  await worker.kill();
  process.kill(extensions.runs(crashed.name).at(-1).pid, 'SIGKILL');
  hold.open();
  cutOff = await crashed.extension.revisions();
  await worker.start();
});

/** Edits and deletes objects, and waits until both are undone. No poll comes within the time that this waits. */
async function expectDriftUndone(op, version = '1.0.0') {
  const revisions = await op.extension.revisions();
  await op.settings.patch({ data: { version: 'edited', added: 'stays' } });
  await op.settings.reaches({ data: { version, added: 'stays' } });
  const account = op.live(ServiceAccount, 'operator');
  await account.delete();
  await account.reaches({ metadata: { labels: { [OWNER_NAME]: op.extension.name } } });
  expect(await op.extension.revisions()).toEqual(revisions);
}

// This runs alone, because a change to any catalog would start a pass too.
test('drift is undone at once, also after a restart of the worker', async () => {
  await expectDriftUndone(restarted);
  const [role] = await world.api.list(ClusterRole, { labelSelector: `${OWNER_NAME}=restarted` });
  const live = world.handle(ClusterRole, role.metadata);
  await live.patch({ metadata: { labels: null }, rules: [] });
  await live.reaches({ metadata: { labels: role.metadata.labels }, rules: role.rules });
  await restarted.deployment.delete();
  await restarted.deployment.reaches({ spec: { replicas: 1 } });
  await restarted.extension.has('Available', 'False', 'Unavailable');
  expect(restarted.extension.helmStarts()).toEqual([]);
});

describe('an installed extension', () => {
  afterAll(() => extensions.deleteExtensions({ except: crashed.name }));

  test.concurrent('has its drift undone while an upgrade is refused', async () => {
    const op = extensions.package('refused');
    const extension = await op.install({ '1.0.0': {}, '1.1.0': { extra: [INVALID_SERVICE] } });
    await extension.wants({ version: '1.1.0' });
    await extension.retries('invalid');
    await extension.settles('Blocked');
    await expectDriftUndone(op);
  });

  test.concurrent(
    'has its drift undone while a catalog is broken, and carries on when no catalog is left',
    async () => {
      const op = extensions.package('stranded');
      const extension = await op.install();
      const broken = await world.add(V1Catalog, {
        metadata: { name: 'broken', labels: { [CATALOG_GROUP]: op.name } },
        spec: { source: { type: 'Image', image: { ref: `${extensions.registry.host}/no/catalog:v1` } } },
      });
      await extension.retries('broken');
      await extension.has('Installed', 'True', 'Succeeded');
      await expectDriftUndone(op);

      await Promise.all([broken.delete(), op.catalog.delete()]);
      await Promise.all([broken.vanishes(), op.catalog.vanishes()]);
      await extension.has('Deprecated', 'Unknown', 'DeprecationStatusUnknown');
      await extension.converges('1.0.0');
      await expectDriftUndone(op);
      await extension.wants({ version: '2.0.0' });
      await extension.retries(/catalog/i);
    },
  );

  test.concurrent('has its drift undone when its registry is gone', async () => {
    const op = extensions.package('offline');
    await op.add('1.0.0');
    const proxy = await new RegistryProxy(extensions.registry.host).listen();
    try {
      const image = op.entries.get('1.0.0').image.replace(extensions.registry.host, proxy.host);
      const extension = await op.install({ '1.0.0': { image } });
      void proxy.inject({ match: /./, effect: { status: 404 } });
      await extension.force();
      await extension.has('Installed', 'True', 'Succeeded');
      await expectDriftUndone(op);
      await extension.delete();
      await extension.vanishes();
    } finally {
      await proxy.close();
    }
  });

  test.concurrent(
    'is held by a policy for an upgrade only, whose hops are one change that ends with Available',
    async () => {
      const [canary, main] = ['canary', 'main'].map((name) => extensions.package(name));
      const selector = { matchLabels: { fleet: 'waves' } };
      const waves = [wave('canary', { approval: true }), wave('main')];
      const policy = await createPolicy(world, 'waves', {
        controller: 'cluster-extension',
        selector,
        waves,
        paused: true,
      });
      await Promise.all(
        [canary, main].map(async (op) => {
          await op.install(
            { '1.0.0': {}, '1.1.0': {}, '1.2.0': {} },
            { metadata: { labels: { fleet: 'waves', track: op.name } } },
          );
          await op.extension.converges('1.0.0');
          await op.extension.wants({ version: '1.x' });
          await isHeld(op.extension);
        }),
      );
      await main.extension.has('Progressing', 'True', 'RollingOut', 'main.v1.1.0');
      await main.extension.has('Installed', 'True', 'Succeeded');
      await expectDriftUndone(main);

      await policy.patch({ spec: { paused: false } });
      await policy.approveWave();
      await canary.extension.installs('1.2.0');
      await canary.extension.settles('Waiting', { reason: 'OperatorUnavailable' });
      expect((await policy.decides()).waves).toMatchObject([{ inProgress: 1 }, { pending: 1 }]);
      expect(main.extension.helmStarts()).toEqual([]);
      await canary.extension.converges('1.2.0');
      await main.extension.converges('1.2.0');
      await policy.is('Idle');
    },
  );

  test.concurrent(
    'loses both finalizers when it is deleted, whoever added them, and may orphan its objects',
    async () => {
      const op = extensions.package('orphan');
      const extension = await op.install(undefined, { metadata: { finalizers: ['example.com/mine', FINALIZERS[1]] } });
      await extension.delete({ propagationPolicy: 'Orphan' });
      await extension.reaches({ metadata: { finalizers: ['example.com/mine'] } });
      await extension.patch({ metadata: { finalizers: null } });
      await extension.completes();
      for (const { metadata } of [await op.deployment.get(), await op.settings.get()])
        expect([metadata.ownerReferences, metadata.deletionTimestamp]).toEqual([undefined, undefined]);

      // A namesake in another namespace must not claim the orphaned release, or deleting it would delete that too.
      await (await op.create({ spec: { namespace: 'elsewhere' } })).retries('elsewhere');
      await extension.has('Installed', 'False', 'Failed');
      expect((await extension.secrets()).map(({ metadata }) => metadata.ownerReferences)).toEqual([undefined]);
    },
  );
});

describe('an extension with a ServiceAccount', () => {
  const confined = { spec: { serviceAccount: { name: 'installer' } } };
  const rule = (group, resources, verbs) => ({ apiGroups: [group], resources, verbs });
  const MANAGE = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'];
  /** Upstream's documentation asks for these. They include no Secrets, since upstream stores the release itself. */
  const TO_MANAGE_OBJECTS = [
    rule('', ['configmaps', 'serviceaccounts'], MANAGE),
    rule('apps', ['deployments'], MANAGE),
    rule('apiextensions.k8s.io', ['customresourcedefinitions'], MANAGE),
    rule('rbac.authorization.k8s.io', ['clusterroles', 'clusterrolebindings'], MANAGE),
    rule(ClusterExtension.group, ['clusterextensions/finalizers'], ['update']),
  ];

  /** Creates the account, and returns its role. */
  async function addInstaller(op, rules) {
    const metadata = { name: `installer-of-${op.name}` };
    await world.add(ServiceAccount, { metadata: { namespace: op.namespace, name: 'installer' } });
    const role = await world.add(ClusterRole, { metadata, rules });
    await world.add(ClusterRoleBinding, {
      metadata,
      roleRef: { apiGroup: ClusterRole.group, kind: ClusterRole.kind, ...metadata },
      subjects: [{ kind: ServiceAccount.kind, namespace: op.namespace, name: 'installer' }],
    });
    return role;
  }

  /** Waits until the API server refuses the account this verb on ConfigMaps. */
  function loses(op, verb) {
    const question = ['auth', 'can-i', verb, 'configmaps', `--as=system:serviceaccount:${op.namespace}:installer`];
    return eventually(() => expect(world.kubectl(question)).rejects.toThrow('kubectl auth'));
  }

  test.concurrent(
    'needs the permission to undo a revision, and is looked after even if a rollback has failed',
    async () => {
      const op = extensions.package('undone');
      await Promise.all([
        op.prepare(),
        op.add('1.0.0').then(() => op.add('1.1.0', { extra: [GATED, INVALID_SERVICE] })),
      ]);
      await op.publish();
      const everything = [rule('*', ['*'], ['*'])];
      const noDelete = [rule('*', ['*'], MANAGE.slice(0, -1)), rule(ClusterRole.group, ['*'], ['*'])];
      const role = await addInstaller(op, noDelete);
      const extension = await op.create({ version: '1.0.0', ...confined });
      await extension.retries(/delete configmaps/, /remov.*serviceAccount/i);
      expect(op.writes()).toEqual([]);
      await role.patch({ rules: everything });
      await extension.converges('1.0.0');

      const hold = gate.hold(op.namespace);
      await extension.wants({ version: '1.1.0' });
      await hold.reached;
      await role.patch({
        rules: [
          rule('', ['*'], MANAGE.slice(0, -1)),
          ...TO_MANAGE_OBJECTS.slice(1),
          rule(ClusterRole.group, ['*'], ['*']),
        ],
      });
      await loses(op, 'delete');
      hold.open();
      await eventually(async () => expect((await extension.revisions()).slice(1, 3)).toEqual(['failed', 'failed']));
      await extension.settles('Blocked');
      await extension.retries('is invalid', /rollback .* has failed/);
      await op.deployment.delete();
      await extension.has('Available', 'False', 'Unavailable', 'does not exist');

      await role.patch({ rules: everything });
      await op.deployment.reaches({
        spec: { template: { spec: { containers: [{ image: 'registry.example/undone:1.0.0' }] } } },
      });
      await op.live(ConfigMap, 'gated').vanishes();
    },
  );

  test.concurrent('is told what the account lacks, and writes every object as that account', async () => {
    const op = extensions.package('confined');
    await op.add('1.0.0');
    await op.add('1.1.0');
    await op.publish();
    const extension = await op.create({ version: '1.0.0', ...confined });
    await extension.retries('installer', /not exist|not found|missing/, /remov.*serviceAccount/i);

    const role = await addInstaller(op, []);
    await extension.force();
    await extension.retries(
      'create',
      'deployments',
      'configmaps',
      'customresourcedefinitions',
      /remov.*serviceAccount/i,
    );

    // RBAC lets nobody grant what they do not have themselves.
    await role.patch({ rules: TO_MANAGE_OBJECTS });
    await extension.force();
    await eventually(async () => expect(await extension.retries('leases', 'widgets')).not.toContain('deployments'));
    expect(op.writes()).toEqual([]);

    const toGrant = [
      rule('coordination.k8s.io', ['leases'], ['get', 'list']),
      rule(op.Widget.group, ['widgets'], ['get', 'list']),
      rule('', ['namespaces'], ['get', 'list', 'watch']),
    ];
    await role.patch({ rules: [...TO_MANAGE_OBJECTS, ...toGrant] });
    await extension.force();
    await extension.installs('1.0.0');
    await extension.wants({ version: '1.1.0' });
    await extension.installs('1.1.0');
    await expectDriftUndone(op, '1.1.0');
    const writers = op
      .writes()
      .flatMap(({ objectRef, impersonatedUser }) =>
        objectRef.resource === 'secrets' ? [] : [impersonatedUser?.username],
      );
    expect(new Set(writers)).toEqual(new Set([`system:serviceaccount:${op.namespace}:installer`]));

    await role.patch({
      rules: [
        rule('', ['configmaps', 'serviceaccounts'], ['get', 'list', 'watch']),
        ...TO_MANAGE_OBJECTS.slice(1),
        ...toGrant,
      ],
    });
    await loses(op, 'create');
    await op.settings.delete();
    await extension.retries('configmaps', /remov.*serviceAccount/i);
    expect(await op.settings.get()).toBeUndefined();

    await extension.patch({ spec: { serviceAccount: null } });
    await op.settings.reaches({ data: { version: '1.1.0' } });
    await extension.installs('1.1.0');
  });
});

describe("upstream's release", () => {
  afterAll(() => extensions.deleteExtensions({ except: crashed.name }));

  /** The objects of version 1.0.0 as upstream would store them before v1.11, without the RBAC objects. */
  function storedObjects(op, extension, options) {
    const [csv, ...shipped] = op.objects('1.0.0', options);
    const [{ name, spec }] = csv.spec.install.spec.deployments;
    spec.template.metadata.annotations = { 'olm.targetNamespaces': '' };
    const deployment = {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name },
      spec: { ...spec, revisionHistoryLimit: 1 },
    };
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'operator' } };
    return [...shipped, deployment, account].map((object) => ({
      ...object,
      metadata: {
        ...object.metadata,
        namespace: object.kind === op.crd.kind ? undefined : op.namespace,
        labels: { [OWNER_KIND]: ClusterExtension.kind, [OWNER_NAME]: op.name },
        ownerReferences: [referenceTo(extension)],
      },
    }));
  }

  /**
   * Leaves version 1.0.0 deployed in three chunks, and a failed 1.1.0 whose objects are the live ones. `good` and `bad`
   * are the options of those two bundles.
   */
  async function leaveRelease(op, extension, good = {}, bad = { extra: [configMap('leftover')] }) {
    const [deployed, failed] = [good, bad].map((options) => storedObjects(op, extension, options));
    const annotations = { 'meta.helm.sh/release-name': op.name, 'meta.helm.sh/release-namespace': op.namespace };
    const items = failed.map(({ metadata, ...object }) => ({
      ...object,
      metadata: {
        ...metadata,
        annotations,
        labels: { ...metadata.labels, 'app.kubernetes.io/managed-by': 'kustomize' },
      },
    }));
    await world.kubectl(['create', '-f', '-'], { apiVersion: 'v1', kind: 'List', items });
    const revision = (version, status, bundle, objects) => ({
      name: op.name,
      namespace: op.namespace,
      version,
      info: { status },
      manifest: jsonLines(objects),
      labels: {
        'olm.operatorframework.io/package-name': op.name,
        'olm.operatorframework.io/bundle-name': op.bundleName(bundle),
        'olm.operatorframework.io/bundle-version': bundle,
        'olm.operatorframework.io/bundle-reference': `${extensions.registry.host}/gone:${bundle}`,
      },
    });
    await storeRevision(world, extension, revision(4, 'deployed', '1.0.0', deployed), 3);
    await storeRevision(world, extension, revision(5, 'failed', '1.1.0', failed));
    return op.deployment.get();
  }

  test.concurrent('that cannot be applied any more gives way to another bundle that is wanted', async () => {
    const op = extensions.package('outdated');
    await Promise.all([op.prepare(), op.add('1.0.0').then(() => op.add('1.1.0'))]);
    await op.publish();
    const budget = { apiVersion: 'policy/v1beta1', kind: 'PodDisruptionBudget', metadata: { name: 'old' } };
    const { extension } = await handOver(extensions, op.draft({ version: '1.0.0' }), (stored) =>
      leaveRelease(op, stored, { extra: [budget] }),
    );
    await extension.retries(/taking over/, 'policy/v1beta1');
    await extension.wants({ version: '1.1.0' });
    await extension.installs('1.1.0');
    expect([(await op.settings.get()).data, await upstreamSecrets(world, op.name)]).toEqual([{ version: '1.1.0' }, []]);
  });

  test.concurrent(
    'is taken over from its chunks with no catalog and no restart of a pod, and then upgraded',
    async () => {
      const op = extensions.package('inherited');
      await op.prepare();
      const { extension, populated: before } = await handOver(extensions, op.draft(), (stored) =>
        leaveRelease(op, stored),
      );
      await extension.converges('1.0.0');
      await eventually(async () => expect(await upstreamSecrets(world, op.name)).toEqual([]));
      expect(await extension.revisions()).toEqual(['deployed']);
      expect(await op.live(ConfigMap, 'leftover').get()).toBeUndefined();
      expect((await op.liveCrd.get()).metadata.ownerReferences).toBeUndefined();
      await expectDriftUndone(op);

      await op.add('1.0.0');
      await op.publish();
      await extension.has('Deprecated', 'False', 'NotDeprecated');
      await extension.force();
      await extension.installs('1.0.0');
      const after = await op.deployment.get();
      expect([after.metadata.uid, after.spec.template]).toEqual([before.metadata.uid, before.spec.template]);

      await op.add('1.1.0');
      await op.publish();
      await extension.installs('1.1.0');
      expect((await op.settings.get()).data).toMatchObject({ version: '1.1.0' });
    },
  );

  test.concurrent('is left alone if a chunk is missing, and its CRD outlives the extension even then', async () => {
    const op = extensions.package('damaged');
    await Promise.all([op.prepare(), op.add('1.1.0')]);
    await op.publish();
    const chunk = 'sh.helm.release.v1.damaged.v4-2';
    const { extension } = await handOver(extensions, op.draft(), async (stored) => {
      await leaveRelease(op, stored);
      await world.kubectl(['delete', 'secret', '-n', OLM_NAMESPACE, chunk]);
    });
    await extension.has('Installed', 'Unknown', 'Failed');
    await extension.retries(chunk);
    expect(await upstreamSecrets(world, op.name)).toHaveLength(3);
    expect([(await op.settings.get()).data, await extension.revisions()]).toEqual([{ version: '1.0.0' }, []]);

    const expectWidgetIntact = await op.addWidget();
    await extension.delete();
    await Promise.all([extension.vanishes(), op.settings.vanishes(), op.deployment.vanishes()]);
    await expectWidgetIntact();
  });

  test('is planned with the bundle that comes next, and keeps the fields that a failed upgrade gave a CRD', async () => {
    const op = extensions.package('widened');
    const [good, bad] = [{ a: { type: 'string' } }, { a: { type: 'string' }, b: { type: 'string' } }].map(
      (properties) => ({ crd: op.crdWith({ properties }) }),
    );
    await Promise.all([op.prepare(), op.add('1.0.0', good).then(() => op.add('1.1.0', bad))]);
    await op.publish();
    const env = { KUBECONFIG: world.stack.kubernetes.kubeconfig, TEMPORAL_ADDRESS: world.stack.temporal.address };
    const { extension, populated: expectWidgetIntact } = await handOver(extensions, op.draft(), async (stored) => {
      await leaveRelease(op, stored, good, bad);
      const { stdout } = await runCommand(steward, ['plan', 'clusterextension/widened'], { env });
      expect(stdout).toContain('widened.v1.1.0');
      await op.extension.wants({ version: '1.0.0' });
      return op.addWidget({ a: 'old', b: 'precious' });
    });
    await extension.installs('1.0.0');
    await extension.force();
    expect((await op.liveCrd.get()).spec.versions).toEqual(bad.crd.spec.versions);
    await expectWidgetIntact();
  });
});

test('a denied upgrade is retried although drift keeps starting passes', async () => {
  const op = extensions.package('restless');
  const extension = await op.install({ '1.0.0': {}, '1.1.0': { extra: [GATED] } });
  gate.refuse(op.namespace, 'not now');
  await extension.wants({ version: '1.1.0' });
  await extension.retries('not now');
  await eventually(async () => {
    await op.settings.patch({ data: { version: 'edited' } });
    if ((await extension.status()).failures >= 3) gate.allow(op.namespace);
    expect((await extension.get()).status.install.bundle.version).toBe('1.1.0');
  });
});

test('an extension recovers from kill -9 of the worker and of Helm during an upgrade', async () => {
  expect(cutOff).toEqual(['deployed', 'pending-upgrade']);
  await crashed.extension.installs('1.1.0');
  expect(await crashed.extension.revisions()).toEqual(['superseded', 'failed', 'superseded', 'deployed']);
  expect((await crashed.settings.get()).data).toEqual({ version: '1.1.0' });
  await expectSurvivorIntact();
});

test('a change to a catalog makes no Helm call and no write for an extension that it does not affect', async () => {
  const [op, neighbour] = ['calm', 'neighbour'].map((name) => extensions.package(name));
  const extension = await op.install(undefined, { version: undefined });
  await extension.converges('1.0.0');
  const { passes } = await extension.force();
  const before = [op.writes(), extension.writes(), extension.helmStarts()];

  await neighbour.add('1.0.0');
  await extensions.serve(op.name, [...op.metas(), ...neighbour.metas()]);
  await eventually(async () => expect((await extension.settles('Converged')).passes).toBeGreaterThan(passes));
  await extension.force();
  expect([op.writes(), extension.writes(), extension.helmStarts()]).toEqual(before);
});

test("a catalog that upstream's catalogd serves is read, and read again when its digest changes", async () => {
  await extensions.deleteExtensions();
  await worker.stop();
  const op = extensions.package('foreign');
  const server = http.createServer((request, response) =>
    request.url === '/catalogs/foreign/api/v1/all'
      ? response.end(jsonLines(op.metas()))
      : response.writeHead(404).end(),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    await Promise.all([op.add('1.0.0'), extensions.startSteward({}, ['cluster-extension'])]);
    const repository = `${extensions.registry.host}/foreign`;
    const catalog = await world.add(V1Catalog, {
      metadata: { name: op.name, labels: { [CATALOG_GROUP]: op.name } },
      spec: { source: { type: 'Image', image: { ref: `${repository}:latest` } } },
    });
    const lastTransitionTime = '2026-01-01T00:00:00Z';
    const serve = (digit) =>
      catalog.patchStatus({
        urls: { base: `http://127.0.0.1:${server.address().port}/catalogs/foreign` },
        resolvedSource: { type: 'Image', image: { ref: `${repository}@sha256:${digit.repeat(64)}` } },
        conditions: [{ type: 'Serving', status: 'True', reason: 'Available', message: '', lastTransitionTime }],
      });
    await serve('1');
    const extension = await op.create();
    await extension.converges('1.0.0');

    await op.add('1.1.0');
    await serve('2');
    await extension.installs('1.1.0');
    expect((await op.settings.get()).data).toEqual({ version: '1.1.0' });
  } finally {
    server.close().closeAllConnections();
  }
});
