/** What an extension installs, and what it refuses. `upkeep.test.ts` has what happens to it afterwards. */
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { steward } from '../../../../controllers/index.ts';
import { OWNER_KIND, OWNER_NAME, WATCH_NAMESPACE } from '../../../../controllers/operator-controller/kinds.ts';
import {
  ClusterRole,
  ClusterRoleBinding,
  ConfigMap,
  Role,
  Service,
  ServiceAccount,
} from '../../../../resources/kinds/index.ts';
import { DELETE_CRDS } from '../../../../resources/release/annotations.ts';
import { crdsOf } from '../../../../workers/program/crds.ts';
import { crdFor, kindOf } from '../../../support/bundles.ts';
import { runCommand } from '../../../support/commands.ts';
import { eventually } from '../../../support/eventually.ts';
import { stuckStatus, useExtensions } from '../../../support/extensions.ts';
import { configMap, INVALID_SERVICE } from '../../../support/operator.ts';
import { CERT_MANAGER_CRDS, Certificate, FINALIZERS, Issuer } from '../../../support/take-over.ts';
import { useWorld } from '../../../support/world.ts';

const world = useWorld({ crds: [...crdsOf(steward.controllers), ...CERT_MANAGER_CRDS] });
const extensions = useExtensions(world);
beforeAll(() => extensions.startSteward({ STEWARD_HELM_CONCURRENCY: '8' }));

const Webhooks = kindOf(
  'admissionregistration.k8s.io',
  'ValidatingWebhookConfiguration',
  'validatingwebhookconfigurations',
  'Cluster',
);
const ownedBy = (op, kind) => world.api.list(kind, { labelSelector: `${OWNER_NAME}=${op.name}` });
const helm = async (op, ...args) => JSON.parse(await extensions.helm([...args, '-n', op.namespace, '-o', 'json']));
const text = { type: 'string' };

/** Runs the steps, and checks that version 1.0.0 is still installed and that nothing of it was written. */
async function expectUntouched(op, steps) {
  const before = [op.writes(), op.extension.helmStarts()];
  await steps();
  await op.extension.has('Installed', 'True', 'Succeeded');
  expect((await op.extension.get()).status.install.bundle.version).toBe('1.0.0');
  expect([op.writes(), op.extension.helmStarts()]).toEqual(before);
}

describe('a first install', () => {
  afterAll(() => extensions.deleteExtensions());

  test.concurrent('makes the objects of the highest version as a release that Helm shows', async () => {
    const op = extensions.package('first');
    await op.add('1.0.0', { image: `${extensions.registry.host}/never/pulled:v1` });
    await op.add('1.10.0');
    await op.publish();
    const extension = await op.create();
    await extension.converges('1.10.0');

    const { metadata, status } = await extension.get();
    expect(status.install).toEqual({ bundle: { name: 'first.v1.10.0', version: '1.10.0' } });
    expect(metadata.finalizers).toEqual(expect.arrayContaining(FINALIZERS));
    for (const type of ['Deprecated', 'PackageDeprecated', 'ChannelDeprecated', 'BundleDeprecated'])
      await extension.has(type, 'False', 'NotDeprecated');
    expect(await op.deployment.get()).toMatchObject({
      metadata: {
        labels: { [OWNER_KIND]: 'ClusterExtension', [OWNER_NAME]: 'first' },
        ownerReferences: [{ uid: metadata.uid, controller: true }],
      },
      spec: {
        revisionHistoryLimit: 1,
        template: { metadata: { annotations: { 'olm.targetNamespaces': '', 'olm.operatorNamespace': op.namespace } } },
      },
    });
    const subjects = [{ kind: 'ServiceAccount', namespace: op.namespace, name: 'operator' }];
    expect(await ownedBy(op, ClusterRoleBinding)).toMatchObject([{ subjects }, { subjects }]);
    expect(await helm(op, 'list')).toMatchObject([{ name: 'first', status: 'deployed' }]);
    expect(await helm(op, 'history', 'first')).toMatchObject([{ revision: 1, status: 'deployed' }]);

    const writes = [op.writes(), extension.writes()];
    expect(await extension.force()).toMatchObject({ phase: 'Converged' });
    expect([op.writes(), extension.writes(), extension.helmStarts()]).toEqual([...writes, []]);
  });

  test.concurrent(
    'makes one object of one that is shipped and generated, and serves webhooks with a Certificate',
    async () => {
      const op = extensions.package('hooked');
      const account = {
        apiVersion: 'v1',
        kind: 'ServiceAccount',
        metadata: { name: 'operator' },
        imagePullSecrets: [{ name: 'shipped' }],
      };
      const service = {
        apiVersion: 'v1',
        kind: 'Service',
        metadata: { name: 'operator-service' },
        spec: { ports: [{ port: 8080 }] },
      };
      const webhook = {
        type: 'ValidatingAdmissionWebhook',
        generateName: 'widgets.hooked.example',
        deploymentName: 'operator',
        webhookPath: '/validate',
        containerPort: 443,
        targetPort: 9443,
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
        // No test creates a Widget of this group, so the API server never calls the Service.
        rules: [{ apiGroups: [op.Widget.group], apiVersions: ['v1'], operations: ['CREATE'], resources: ['widgets'] }],
      };
      await op.install({ '1.0.0': { extra: [account, service], csv: { webhookdefinitions: [webhook] } } });

      expect(await ownedBy(op, ServiceAccount)).toMatchObject([{ imagePullSecrets: [{ name: 'shipped' }] }]);
      expect(await ownedBy(op, Service)).toMatchObject([{ spec: { ports: [{ port: 443, targetPort: 9443 }] } }]);
      const secretName = 'operator-service-cert';
      const [issuer] = await ownedBy(op, Issuer);
      expect(await ownedBy(op, Certificate)).toMatchObject([
        { spec: { secretName, issuerRef: { name: issuer.metadata.name } } },
      ]);
      expect((await op.deployment.get()).spec.template.spec.volumes).toMatchObject([
        { secret: { secretName } },
        { secret: { secretName } },
      ]);

      const live = world.handle(Webhooks, { name: webhook.generateName });
      const { metadata, webhooks } = await live.get();
      expect(metadata.annotations['cert-manager.io/inject-ca-from']).toBe(`${op.namespace}/${secretName}`);
      const [{ clientConfig }] = webhooks;
      expect(clientConfig.service).toEqual({
        namespace: op.namespace,
        name: 'operator-service',
        path: '/validate',
        port: 443,
      });
      const caBundle = btoa('what cert-manager injects');
      await live.patch({ webhooks: [{ ...webhooks[0], clientConfig: { ...clientConfig, caBundle } }] });
      await op.extension.force();
      expect((await live.get()).webhooks[0].clientConfig.caBundle).toBe(caBundle);
    },
  );

  test.concurrent("works with a resource of the bundle's own CRD, and with a name of 53 characters", async () => {
    const op = extensions.package('own');
    const Own = kindOf('own.example', 'Secret', 'secrets');
    const own = { apiVersion: 'own.example/v1', kind: 'Secret', metadata: { name: 'sample' }, spec: { size: 1 } };
    const metadata = { name: 'n'.repeat(53) };
    const extension = await op.install({ '1.0.0': { crd: crdFor(Own), extra: [own] } }, { metadata });
    expect(await op.live(Own, 'sample').get()).toMatchObject({ spec: own.spec });
    expect(await extension.revisions()).toEqual(['deployed']);
  });

  test.concurrent('of a bundle whose name is no DNS subdomain saves the conditions without `install`', async () => {
    const op = extensions.package('odd');
    await op.add('1.0.0', { name: 'Odd_Operator.v1.0.0' });
    await op.add('1.1.0');
    await op.publish();
    const extension = await op.create({ version: '1.0.0' });
    await extension.has('Installed', 'True', 'Succeeded');
    await extension.has('Progressing', 'True', 'Succeeded');
    expect((await extension.get()).status.install).toBeUndefined();
    await extension.wants({ version: null });
    await extension.installs('1.1.0');
  });

  test.concurrent(
    'of a bundle without AllNamespaces needs a namespace to watch, from the spec or an annotation',
    async () => {
      const op = extensions.package('narrow');
      const watched = await world.namespace('narrow-watched');
      await op.add('1.0.0', { modes: ['OwnNamespace', 'SingleNamespace'] });
      await op.publish();
      const extension = await op.create();
      await extension.has('Progressing', 'False', 'InvalidConfiguration', 'watchNamespace', WATCH_NAMESPACE);
      const configure = (inline) => extension.patch({ spec: { config: inline && { configType: 'Inline', inline } } });
      await configure({ watchNamespaces: watched });
      await extension.has('Progressing', 'False', 'InvalidConfiguration', 'watchNamespaces');
      expect(op.writes()).toEqual([]);

      async function expectWatching(namespace) {
        await op.deployment.reaches({
          spec: { template: { metadata: { annotations: { 'olm.targetNamespaces': namespace } } } },
        });
        await eventually(async () => expect(await ownedBy(op, Role)).toMatchObject([{ metadata: { namespace } }]));
        await extension.installs('1.0.0');
      }
      await configure({ watchNamespaces: null, watchNamespace: watched });
      await expectWatching(watched);
      await extension.patch({ metadata: { annotations: { [WATCH_NAMESPACE]: op.namespace } }, spec: { config: null } });
      await expectWatching(op.namespace);
      await extension.annotate({ [WATCH_NAMESPACE]: watched });
      await expectWatching(watched);
      expect(await ownedBy(op, ClusterRole)).toHaveLength(1);

      // The other objects are still repaired when the watched namespace is gone.
      await world.kubectl(['delete', 'namespace', watched, '--wait=false']);
      await op.deployment.delete();
      await op.deployment.reaches({});
    },
  );

  test.concurrent(
    'of more than 1 MiB is repaired and upgraded, and leaves no manifest or catalog in a history',
    async () => {
      const op = extensions.package('large');
      const extra = ['a', 'b'].map((name) => configMap(name, { noise: randomBytes(600_000).toString('base64') }));
      const bundle = {
        extra: [...extra, configMap('small', { text: 'in-a-manifest' })],
        properties: [{ type: 'note', value: 'in-a-catalog' }],
      };
      const extension = await op.install({ '1.0.0': bundle, '1.1.0': { ...bundle, extra: bundle.extra.slice(1) } });
      const [a, b] = ['a', 'b'].map((name) => op.live(ConfigMap, name));
      await b.delete();
      await eventually(async () => expect((await b.get())?.data.noise === extra[1].data.noise).toBe(true));
      await extension.wants({ version: '1.1.0' });
      await extension.installs('1.1.0');
      expect([await a.get(), await extension.revisions()]).toEqual([undefined, ['superseded', 'deployed']]);

      const history = await extension.payloads();
      const secrets = [
        'large.v1.1.0',
        'in-a-manifest',
        'in-a-catalog',
        'olm.channel',
        'registry.example/large',
        extra[0].data.noise.slice(0, 40),
      ];
      expect(secrets.filter((one) => history.includes(one))).toEqual(['large.v1.1.0']);
    },
  );
});

describe('an upgrade', () => {
  afterAll(() => extensions.deleteExtensions());

  test.concurrent(
    'follows the edges one hop at a time within the range, without waiting for the operator',
    async () => {
      const op = extensions.package('hops');
      const extension = await op.install({ '1.0.0': { extra: [configMap('old')] } });
      await extension.has('Available', 'False', 'Unavailable', 'operator');
      await extension.settles('Waiting', { reason: 'OperatorUnavailable' });
      await extension.rollOut(stuckStatus);
      await extension.settles('Blocked', { message: expect.stringContaining('operator') });

      await extension.wants({ version: '1.x' });
      await Promise.all(['1.1.0', '1.2.0', '1.3.0', '2.0.0'].map((version) => op.add(version)));
      const skipping = { version: '1.3.0', replaces: '1.2.0', skipRange: '>=1.1.0 <1.3.0' };
      await op.publish({ channels: { stable: ['1.0.0', '1.1.0', '1.2.0', skipping, '2.0.0'] } });
      await extension.installs('1.3.0');
      await extension.has('Available', 'False', 'Unavailable');
      await extension.converges('1.3.0');
      expect(await extension.revisions()).toEqual(['superseded', 'superseded', 'deployed']);
      expect(await extensions.helm(['get', 'manifest', op.name, '-n', op.namespace, '--revision=2'])).toContain(
        'hops:1.1.0',
      );
      expect([(await op.settings.get()).data, await op.live(ConfigMap, 'old').get()]).toEqual([
        { version: '1.3.0' },
        undefined,
      ]);
      expect(await ownedBy(op, ClusterRole)).toHaveLength(2);

      await extension.rollOut(stuckStatus);
      await extension.has('Available', 'False', 'Unavailable');
    },
  );

  test.concurrent(
    'to a version that is no successor names the successors, and SelfCertified goes anywhere',
    async () => {
      const op = extensions.package('edges');
      const extension = await op.install({ '1.0.0': {}, '1.1.0': {}, '1.2.0': {} });
      await expectUntouched(op, async () => {
        await extension.wants({ version: '1.2.0' });
        await extension.retries(/edge/, '1.1.0', 'SelfCertified');
      });
      await extension.wants({ upgradeConstraintPolicy: 'SelfCertified' });
      await extension.installs('1.2.0');
      await extension.wants({ version: '1.0.0' });
      await extension.installs('1.0.0');
      expect((await op.settings.get()).data).toEqual({ version: '1.0.0' });
    },
  );

  test.concurrent('goes on past a successor that renders the same objects', async () => {
    const op = extensions.package('same');
    await op.add('1.0.0');
    const extension = await op.install({ '1.0.0': {}, '1.0.1': { image: op.entries.get('1.0.0').image }, '1.1.0': {} });
    await extension.wants({ version: null });
    await extension.installs('1.1.0');
    expect(await extension.revisions()).toEqual(['superseded', 'superseded', 'deployed']);
  });

  test.concurrent("follows a bundle's tag that has moved", async () => {
    const op = extensions.package('moved');
    const extension = await op.install();
    await op.add('1.0.0', { extra: [configMap('rebuilt')] });
    await extension.force();
    await op.live(ConfigMap, 'rebuilt').reaches({});
    await extension.installs('1.0.0');
    expect(await extension.revisions()).toEqual(['superseded', 'deployed']);
  });

  test.concurrent('that fails is rolled back and tried once, until something else is wanted', async () => {
    const op = extensions.package('failing');
    const extension = await op.install({ '1.0.0': {}, '1.1.0': { extra: [configMap('new'), INVALID_SERVICE] } });
    await extension.wants({ version: '>=1.0.0' });
    await extension.retries(/Service "invalid" is invalid/);
    await extension.settles('Blocked');
    expect([(await op.settings.get()).data, await op.live(ConfigMap, 'new').get()]).toEqual([
      { version: '1.0.0' },
      undefined,
    ]);

    await expectUntouched(op, async () => {
      await extension.wants({ version: '1.x' });
      await extension.retries(/Service "invalid" is invalid/);
    });
    expect(await extension.revisions()).toEqual(['superseded', 'failed', 'deployed']);

    await op.add('1.1.1');
    await op.publish({
      channels: { stable: ['1.0.0', '1.1.0', { version: '1.1.1', replaces: '1.0.0', skips: ['1.1.0'] }] },
    });
    await extension.installs('1.1.1');
  });

  test.concurrent("avoids a deprecated bundle, and the conditions have the catalog's messages", async () => {
    const op = extensions.package('aged');
    const extension = await op.install({ '1.0.0': {}, '1.1.0': {}, '1.2.0': {} });
    const channels = { old: ['1.0.0'], stable: ['1.0.0', '1.1.0', '1.2.0'] };
    const deprecations = {
      package: 'Use young.',
      channels: { old: 'Leave old.' },
      bundles: { '1.0.0': 'It leaks.', '1.2.0': 'It is slow.' },
    };
    await op.publish({ channels, deprecations });
    await extension.has('Deprecated', 'True', 'Deprecated', 'Use young.', 'Leave old.', 'It leaks.');
    expect(await extension.has('PackageDeprecated', 'True', 'Deprecated')).toBe('Use young.');
    expect(await extension.has('ChannelDeprecated', 'True', 'Deprecated')).toBe('Leave old.');
    expect(await extension.has('BundleDeprecated', 'True', 'Deprecated')).toBe('It leaks.');

    await extension.wants({ version: null, channels: ['stable'] });
    await extension.installs('1.1.0');
    await extension.has('ChannelDeprecated', 'False', 'NotDeprecated');
    await extension.has('BundleDeprecated', 'False', 'NotDeprecated');
    expect(await extension.has('Deprecated', 'True', 'Deprecated')).toBe('Use young.');
  });
});

describe('a CRD', () => {
  afterAll(() => extensions.deleteExtensions());

  test.concurrent('may not change unsafely even if it has no resources, unless enforcement is None', async () => {
    const op = extensions.package('unsafe');
    const [before, after] = [
      { properties: { image: text, size: text } },
      { properties: { size: text }, required: ['size'] },
    ];
    const extension = await op.install({ '1.0.0': { crd: op.crdWith(before) }, '1.1.0': { crd: op.crdWith(after) } });
    await expectUntouched(op, async () => {
      await extension.wants({ version: '1.1.0' });
      await extension.retries('existingFieldRemoval', '^.spec.image', 'required', op.crd.metadata.name, 'None');
    });
    await extension.patch({ spec: { install: { preflight: { crdUpgradeSafety: { enforcement: 'None' } } } } });
    await extension.installs('1.1.0');
    expect((await op.liveCrd.get()).spec.versions).toEqual(op.crdWith(after).spec.versions);
  });

  test.concurrent("may drop a restriction, change a title, or give a map's values a field", async () => {
    const op = extensions.package('looser');
    const map = (values) => ({ type: 'object', additionalProperties: { type: 'object', ...values } });
    const before = {
      mode: { ...text, enum: ['a'] },
      code: { ...text, pattern: '^a' },
      day: { ...text, format: 'date' },
      size: { type: 'integer', 'x-kubernetes-validations': [{ rule: 'self > 0' }] },
      name: { ...text, title: 'Old' },
      parts: map({ properties: { a: text } }),
    };
    const after = {
      mode: text,
      code: text,
      day: text,
      size: { type: 'integer' },
      name: { ...text, title: 'New' },
      parts: map({ description: 'A part.', properties: { a: text, b: text } }),
    };
    const [first, second] = [before, after].map((properties) => ({ crd: op.crdWith({ properties }) }));
    const extension = await op.install({ '1.0.0': first, '1.1.0': second });
    await extension.wants({ version: '1.1.0' });
    await extension.installs('1.1.0');
    expect((await op.liveCrd.get()).spec.versions).toEqual(second.crd.spec.versions);
  });

  test.concurrent('stays with its data when an upgrade lacks it', async () => {
    const op = extensions.package('dropped');
    const extension = await op.install({ '1.0.0': {}, '1.1.0': { crd: false } });
    const expectWidgetIntact = await op.addWidget();
    await extension.wants({ version: '1.1.0' });
    await extension.installs('1.1.0');
    await expectWidgetIntact();
  });

  test.concurrent('stays with its data when the extension is deleted, and the next one may delete it', async () => {
    const op = extensions.package('kept');
    const extension = await op.install();
    const expectWidgetIntact = await op.addWidget();
    await extension.delete();
    await Promise.all([extension, op.settings, op.deployment].map((one) => one.vanishes()));
    await eventually(async () =>
      expect([await ownedBy(op, ClusterRole), await extension.revisions()]).toEqual([[], []]),
    );
    await extension.completes();
    await expectWidgetIntact();

    const next = await op.create({ metadata: { name: 'renamed', annotations: { [DELETE_CRDS]: 'true' } } });
    await next.installs('1.0.0');
    await expectWidgetIntact();
    await op.liveCrd.reaches({ metadata: { ownerReferences: [{ name: 'renamed' }] } });
    await next.delete();
    await op.liveCrd.vanishes();
  });
});

describe('bad input', () => {
  afterAll(() => extensions.deleteExtensions());

  test.concurrent('installs nothing, says why, and is got past once it is corrected', async () => {
    const op = extensions.package('late');
    const extension = await extensions.createExtension(op.draft());
    await extension.retries(/catalog/i, /selector/);
    await extension.has('Installed', 'False', 'Failed');
    await extension.has('Available', 'False', 'Absent');
    await extension.has('BundleDeprecated', 'Unknown', 'Absent');
    await extension.has('PackageDeprecated', 'Unknown', 'DeprecationStatusUnknown');

    await extensions.serve(op.name, [{ schema: 'olm.package', name: 'another' }]);
    await extension.retries(/package "?late/, 'steward catalog');
    await op.add('1.0.0');
    await op.publish();
    await extension.retries(/namespace/i, op.namespace, /create/i);
    expect([op.writes(), extension.helmStarts()]).toEqual([[], []]);
    expect(await world.kubectl(['get', 'namespace', op.namespace, '--ignore-not-found'])).toBe('');

    await op.prepare();
    await extension.installs('1.0.0');
  });

  test.concurrent('in the filter, or a tie of catalogs, changes nothing that is installed', async () => {
    const op = extensions.package('filter');
    const extension = await op.install({ '1.0.0': {}, '1.1.0': {} });
    let rival;
    await expectUntouched(op, async () => {
      await extension.wants({ channels: ['nightly'] });
      await extension.retries('nightly', 'stable');
      await extension.has('Deprecated', 'Unknown', 'DeprecationStatusUnknown');
      await extension.wants({ channels: null, version: '>=3.0.0' });
      await extension.retries('>=3.0.0', '1.1.0');
      rival = await op.publish({ catalog: 'rival' });
      await extension.wants({ version: '1.1.0' });
      await extension.retries('filter', 'rival', /priority/);
    });
    await rival.patch({ spec: { priority: 1 } });
    await extension.installs('1.1.0');
  });

  test.concurrent('in a bundle changes nothing that is installed', async () => {
    const op = extensions.package('flawed');
    const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'migrate' } };
    const needs = { type: 'olm.package.required', value: { packageName: 'other', versionRange: '>=1.0.0' } };
    const extension = await op.install(
      {
        '1.0.0': {},
        '1.1.0': { extra: [job] },
        '1.2.0': { properties: [needs] },
        '1.3.0': { image: `${extensions.registry.host}/flawed/missing:v1` },
        '1.4.0': { image: `${extensions.registry.host}/Not A Reference` },
        '1.5.0': { extra: [configMap('theirs', { from: 'the bundle' })] },
      },
      { upgradeConstraintPolicy: 'SelfCertified' },
    );
    await expectUntouched(op, async () => {
      await extension.wants({ version: '1.1.0' });
      await extension.retries('Job', 'flawed.v1.1.0');
      await extension.wants({ version: '<=1.2.0' });
      await extension.retries('olm.package.required');
      await extension.wants({ version: '1.3.0' });
      await extension.retries('flawed/missing');
      await extension.wants({ version: '1.4.0' });
      await extension.has('Progressing', 'False', 'Blocked', 'Not A Reference');
    });

    const theirs = await world.add(ConfigMap, configMap('theirs', { from: 'a person' }, { namespace: op.namespace }));
    await extension.wants({ version: '1.5.0' });
    await extension.retries('ConfigMap', 'theirs');
    expect([(await theirs.get()).data, (await op.settings.get()).data]).toEqual([
      { from: 'a person' },
      { version: '1.0.0' },
    ]);
    await theirs.delete();
    await extension.force();
    await extension.installs('1.5.0');
  });
});

test('a plan shows the bundle that would be chosen, why, and the objects that would change', async () => {
  const op = extensions.package('planned');
  await Promise.all([op.prepare(), op.add('1.0.0', { extra: [configMap('old')] })]);
  await op.add('1.1.0', { extra: [configMap('new')] });
  await op.publish();
  const env = { KUBECONFIG: world.stack.kubernetes.kubeconfig, TEMPORAL_ADDRESS: world.stack.temporal.address };
  const plan = (...words) => runCommand(steward, ['plan', ...words], { env });
  function planFile(version) {
    const file = world.stack.workspace.path('extension.json');
    writeFileSync(file, JSON.stringify(op.draft({ version })));
    return plan('-f', file);
  }

  const first = await planFile('1.0.0');
  expect(first).toMatchObject({
    code: 9,
    stdout: expect.stringMatching(/planned\.v1\.0\.0[^]*add Deployment .*operator/),
  });
  expect([op.writes(), await op.extension.get()]).toEqual([[], undefined]);

  const extension = await op.create({ version: '1.0.0' });
  await extension.converges('1.0.0');
  expect(await plan('clusterextension/planned')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('planned.v1.0.0'),
  });
  await expectUntouched(op, async () => {
    const { code, stdout } = await planFile('1.x');
    expect(code).toBe(9);
    expect(stdout).toMatch(/planned\.v1\.1\.0.*(highest|successor)/);
    expect(stdout).toMatch(/add ConfigMap .*new/);
    expect(stdout).toMatch(/remove ConfigMap .*old/);
    expect(stdout).toMatch(/change ConfigMap .*settings\n +- data.version: "1.0.0"\n +\+ data.version: "1.1.0"/);
    expect((await planFile('9.x')).stdout).toMatch(/Then .*9\.x/);
  });
});
