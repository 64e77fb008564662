/** `cluster-extension` on upstream's CRD, with the clusters that upstream left behind and with published bundles. */
import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { loadAll } from 'js-yaml';
import { z } from 'zod';
import { V1Catalog } from '../../../../controllers/catalogd/kinds.ts';
import { OWNER_NAME, WATCH_NAMESPACE } from '../../../../controllers/operator-controller/kinds.ts';
import { filesIn } from '../../../../infra/sandbox/images.ts';
import { crdOf } from '../../../../resources/crd.ts';
import { ClusterRoleBinding, ConfigMap, ServiceAccount } from '../../../../resources/kinds/index.ts';
import { Crd, crdFor, kindOf } from '../../../support/bundles.ts';
import { eventually } from '../../../support/eventually.ts';
import { useExtensions } from '../../../support/extensions.ts';
import { configMap } from '../../../support/operator.ts';
import {
  CERT_MANAGER_CRDS,
  handOver,
  OLM_NAMESPACE,
  storeRevision,
  upstreamSecrets,
} from '../../../support/take-over.ts';
import { useWorld } from '../../../support/world.ts';
import { upstream, upstreamPath } from '../../upstream.ts';

const json = (file) => JSON.parse(readFileSync(upstreamPath('olm', file), 'utf8'));
const listOf = (items) => ({ apiVersion: 'v1', kind: 'List', items });
const e2eFiles = (bundle) => filesIn(upstreamPath('olm/e2e/bundles', bundle));

const [EXTENSION_CRD] = upstream('olm/crds/standard/olm.operatorframework.io_clusterextensions.yaml');
const MONITORING_CRDS = ['ServiceMonitor', 'PrometheusRule'].map((kind) =>
  crdFor(kindOf('monitoring.coreos.com', kind, `${kind.toLowerCase()}s`)),
);
const world = useWorld({ crds: [EXTENSION_CRD, crdOf(V1Catalog, z), ...CERT_MANAGER_CRDS, ...MONITORING_CRDS] });
const extensions = useExtensions(world);
beforeAll(() =>
  Promise.all([
    extensions.startSteward({ STEWARD_HELM_CONCURRENCY: '8' }),
    ...[OLM_NAMESPACE, 'test', 'older', 'webhook-operator'].map((name) => world.namespace(name)),
  ]),
);

/** Those of these objects that the cluster has. */
async function live(objects) {
  const found = await world.kubectl(['get', '--ignore-not-found', '-o', 'json', '-f', '-'], listOf(objects));
  const parsed = JSON.parse(found || '{"items":[]}');
  return parsed.items ?? [parsed];
}

describe('a cluster that upstream left', () => {
  /** Creates the objects and the release of a case for the extension, and returns the objects as they are stored. */
  async function replay(name, extension) {
    const recorded = json(`take-over/${name}/extension.json`);
    const adapt = (text) => JSON.parse(text.replaceAll(recorded.metadata.uid, extension.metadata.uid));
    const objects = adapt(JSON.stringify(json(`take-over/${name}/objects.json`)));
    for (const { metadata, spec } of objects) {
      for (const field of ['uid', 'resourceVersion']) delete metadata[field];
      for (const field of ['clusterIP', 'clusterIPs']) delete spec?.[field];
    }
    await world.kubectl(['create', '-f', '-'], listOf(objects));

    for (const { data } of json(`take-over/${name}/secrets.json`)) {
      const text = gunzipSync(Buffer.from(data.chunk, 'base64')).toString();
      // Anything may listen on the port that the recording names. This registry has no such image.
      const release = adapt(text.replaceAll(/127\.0\.0\.1:\d+\//g, `${extensions.registry.host}/gone/`));
      await storeRevision(world, extension, release, name === 'upgraded' ? 3 : 1);
    }
    await extensions.extension(extension.metadata.name).patchStatus(recorded.status);
    return live(objects);
  }

  async function addInstaller(namespace, name) {
    await world.add(ServiceAccount, { metadata: { namespace, name } });
    await world.add(ClusterRoleBinding, {
      metadata: { name },
      roleRef: { apiGroup: ClusterRoleBinding.group, kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: ServiceAccount.kind, namespace, name }],
    });
  }

  // The cases have objects of the same names, so each removes its own at the end.
  test.each([
    { name: 'upgraded', bundle: 'test-operator/v1.2.0', next: '1.3.0' },
    { name: 'failed-upgrade', bundle: 'test-operator/v1.2.0', next: '1.3.0', leftovers: ['added'] },
    { name: 'before-v1.11', bundle: 'test-operator/v1.0.0', next: '1.1.0' },
    { name: 'webhooks', bundle: 'webhook-operator/v0.0.1', next: '0.0.2' },
  ])(
    'is taken over without restarting a pod, and then upgraded: $name',
    async ({ name, bundle, next, leftovers = [] }) => {
      const { metadata, spec, status } = json(`take-over/${name}/extension.json`);
      const { version } = status.install.bundle;
      const files = await e2eFiles(bundle);
      const op = await extensions.package(spec.source.catalog.packageName).add(version, { files });
      await op.publish();
      if (spec.serviceAccount) await addInstaller(spec.namespace, spec.serviceAccount.name);
      const draft = { metadata: { name: metadata.name }, spec };
      const { extension, populated: before } = await handOver(extensions, draft, (stored) => replay(name, stored));

      await eventually(async () => expect(await upstreamSecrets(world, extension.name)).toEqual([]));
      await extension.force();
      await extension.has('Installed', 'True', 'Succeeded');
      // The catalog does not have the version that failed yet.
      await (leftovers.length > 0 ? extension.retries(next) : extension.installs(version));
      expect((await extension.get()).status.install).toEqual(status.install);
      const releases = JSON.parse(await extensions.helm(['list', '-n', spec.namespace, '-o', 'json']));
      expect(releases).toMatchObject([{ name: extension.name, status: 'deployed' }]);

      const gist = (object) => [object.metadata.name, object.metadata.uid, object.spec?.template];
      const after = await live(before);
      expect(after.map(gist)).toEqual(before.filter((object) => !leftovers.includes(object.metadata.name)).map(gist));
      const { uid } = (await extension.get()).metadata;
      expect(after.map((object) => object.metadata.ownerReferences?.map((owner) => owner.uid))).toEqual(
        after.map(({ kind }) => (kind === Crd.kind ? undefined : [uid])),
      );

      await op.add(next, { files: { ...files, 'manifests/next.json': JSON.stringify(configMap('next')) } });
      await op.publish();
      await extension.wants({ version: next });
      await extension.installs(next);
      expect(await world.api.get(ConfigMap, { namespace: spec.namespace, name: 'next' })).toBeDefined();
      const [{ spec: upgraded }] = await extension.deployments();
      expect(upgraded.template.metadata.annotations['olm.operatorNamespace']).toBe(spec.namespace);

      await Promise.all([extension.delete(), op.catalog.delete()]);
      await Promise.all([extension.vanishes(), op.catalog.vanishes()]);
      const crd = world.handle(Crd, before.find(({ kind }) => kind === Crd.kind).metadata);
      await eventually(async () =>
        expect([(await live(before)).map(({ kind }) => kind), await extension.revisions()]).toEqual([[Crd.kind], []]),
      );
      await crd.delete();
      await crd.vanishes();
    },
  );
});

describe('a published bundle', () => {
  /** Each bundle with the first case that upstream renders. */
  const RENDERED = readdirSync(upstreamPath('olm/expected')).map((file) => {
    const { bundle, cases } = json(`expected/${file}`);
    return { name: file.replace('.json', '').replaceAll('.', '-'), bundle, ...cases.find(({ objects }) => objects) };
  });
  /** The API server refuses an object of each of these. */
  const INVALID = {
    'ack-secretsmanager-controller-1-4-1': /spec\.name: Required/,
    'aws-efs-operator-0-0-3': /apiextensions\.k8s\.io\/v1beta1/,
    'ecr-secret-operator-0-5-0': /spec\.region/,
  };
  // Other tests install the first two, and prometheus would replace the CRDs that other bundles need.
  const CASES = RENDERED.filter(({ name }) => !/^(e2e-(test|webhook)|fqdn|prometheus)/.test(name));
  const packages = new Map(CASES.map(({ name }) => [name, extensions.package(name)]));

  beforeAll(async () => {
    await Promise.all(
      CASES.map(async ({ name, bundle }) =>
        packages.get(name).add('1.0.0', { files: await filesIn(upstreamPath(bundle)) }),
      ),
    );
    await extensions.serve(
      'published',
      [...packages.values()].flatMap((op) => op.metas()),
    );
  });

  async function create({ name, namespace, config }) {
    const op = packages.get(name);
    const watched = config && (config.watchNamespace === namespace ? op.namespace : await world.namespace());
    const selector = { matchLabels: { 'olm.operatorframework.io/metadata.name': 'published' } };
    return op.create({ selector, metadata: { annotations: watched && { [WATCH_NAMESPACE]: watched } } });
  }

  test.concurrent("follows the upgrade path of upstream's own end-to-end tests", async () => {
    const op = extensions.package('test');
    const images = {};
    for (const tag of ['v1.0.0', 'v1.2.0'])
      images[tag] = await extensions.push(`e2e/${tag}`, await e2eFiles(`test-operator/${tag}`));
    const local = (image) => images[image.match(/test-operator:(.*)/)?.[1]] ?? `${extensions.registry.host}/unused:v1`;
    const serve = (version) =>
      extensions.serve(
        'test',
        upstream(`olm/e2e/catalogs/test-catalog/${version}/configs/catalog.yaml`).map((meta) => ({
          ...meta,
          image: meta.image && local(meta.image),
        })),
      );
    await serve('v1');
    const extension = await op.create({ version: '1.0.0' });
    await extension.converges('1.0.0');
    await extension.wants({ version: '1.2.0' });
    await extension.retries(/edge/, '1.0.1');
    await extension.wants({ version: null, channels: ['beta'] });
    await extension.converges('1.2.0');
    expect(await extension.revisions()).toEqual(['superseded', 'superseded', 'deployed']);
    expect(await op.live(ConfigMap, 'test-configmap').get()).toMatchObject({
      metadata: { annotations: { shouldNotTemplate: expect.stringContaining('{{ $labels.namespace }}') } },
      data: { version: 'v1.2.0' },
    });
    await serve('v2');
    await extension.converges('1.3.0');
  });

  test.concurrent(
    'whose CRD gains a validation rule is refused as an upgrade, unless enforcement is None',
    async () => {
      const op = extensions.package('fqdn-egress-operator');
      const bundle = async (version) => ({ files: await filesIn(upstreamPath(`olm/bundles/${op.name}-${version}`)) });
      const extension = await op.install({ '1.0.5': await bundle('1.0.5'), '1.0.6': await bundle('1.0.6') });
      await extension.wants({ version: null });
      await extension.retries('networkpolicies.networking.turbosimone.com', 'unhandled', 'ports');
      expect([(await extension.get()).status.install.bundle.version, await extension.revisions()]).toEqual([
        '1.0.5',
        ['deployed'],
      ]);
      await extension.patch({ spec: { install: { preflight: { crdUpgradeSafety: { enforcement: 'None' } } } } });
      await extension.installs('1.0.6');
    },
  );

  test.concurrent.each(CASES.filter(({ name }) => !INVALID[name]))(
    "is installed with upstream's objects, and then left alone: $name",
    async (one) => {
      const extension = await create(one);
      await extension.installs('1.0.0');
      const { namespace } = packages.get(one.name);
      const manifest = await extensions.helm(['get', 'manifest', one.name, '-n', namespace]);
      const objects = await live(loadAll(manifest).filter(Boolean));
      const names = (all) =>
        [...new Set(all.map(({ kind, name, metadata }) => `${kind} ${name ?? metadata.name}`))].sort();
      expect(names(objects)).toEqual(names(one.objects));
      expect(objects.filter(({ metadata }) => metadata.labels[OWNER_NAME] !== one.name)).toEqual([]);

      const isOurs = ({ objectRef }) =>
        objects.some(
          ({ metadata }) =>
            metadata.name === objectRef.name && (!metadata.namespace || metadata.namespace === objectRef.namespace),
        );
      const writes = () => world.writes().filter((write) => isOurs(write) && !write.requestURI.includes('dryRun'));
      const before = [writes(), await extension.revisions()];
      expect(await extension.force()).toMatchObject({ reason: 'OperatorUnavailable' });
      expect([writes(), await extension.revisions()]).toEqual(before);
    },
  );

  test.concurrent.each(CASES.filter(({ name }) => INVALID[name]))(
    'that the API server refuses is reported with the cause: $name',
    async (one) => {
      const extension = await create(one);
      await extension.retries(INVALID[one.name]);
      await extension.has('Installed', 'False', 'Failed');
      await eventually(async () =>
        expect([await extension.deployments(), await extension.revisions()]).toEqual([[], []]),
      );
    },
  );
});
