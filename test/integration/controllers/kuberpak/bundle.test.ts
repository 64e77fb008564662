import { hash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { KubeConfig } from '@kubernetes/client-node';
import { load } from 'js-yaml';
import { chartMetadata, chartOf } from '../../../../activities/helm/chart.ts';
import { Helm } from '../../../../activities/helm/helm.ts';
import { steward } from '../../../../controllers/index.ts';
import { BundleInstance, ConfigMap, INSTALL_NAMESPACE } from '../../../../controllers/kuberpak/kinds.ts';
import { SUSPEND } from '../../../../resources/object.ts';
import { DELETE_CRDS } from '../../../../resources/release/annotations.ts';
import { crdsOf } from '../../../../workers/program/crds.ts';
import { bundleFiles, Crd, crdFor, Csv, kindOf, STORAGE, useBundles } from '../../../support/bundles.ts';
import { eventually } from '../../../support/eventually.ts';
import { GATED, useGate } from '../../../support/gate.ts';
import { configMap, INVALID_SERVICE, Operator } from '../../../support/operator.ts';
import { useWorld } from '../../../support/world.ts';

const world = useWorld({ crds: [...crdsOf(steward.controllers), crdFor(Csv)] });
const bundles = useBundles(world);
const gate = useGate(world);

const HELM_LIMIT = 20_000;
const env = { STEWARD_HELM_TIMEOUT: `${HELM_LIMIT}ms`, STEWARD_HELM_CONCURRENCY: '8', STEWARD_BUNDLE_POLL: '7m' };
const Secret = kindOf('', 'Secret', 'secrets');
const Service = kindOf('', 'Service', 'services');
const Namespace = kindOf('', 'Namespace', 'namespaces', 'Cluster');
const KEEP = { 'helm.sh/resource-policy': 'keep' };

const idle = new AbortController().signal;
const call = { signal: idle, writeSignal: idle, checkDeadline() {} };

const operator = (name) => new Operator(bundles, name);
const verbs = ({ name }) => bundles.runs(name).map(({ verb }) => verb);
const helmCalls = (step, result) => worker.metric('steward_calls_total', `step="${step}",result="${result}"`);
const isRunning = (pid) => {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
};

/** A registry that never answers. */
const silent = http.createServer(() => {});
beforeAll(() => once(silent.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => silent.close().closeAllConnections());

const CRASHES = ['install', 'upgrade'].flatMap((verb) =>
  ['dies', 'finishes', 'hangs'].map((fate) => ({ verb, fate, name: `${verb}-${fate}` })),
);
const crashed = {};
let steady, cutOffDirectly, worker;

const secretWith = (stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key' }, stringData });

/** Helm would not remove the Secret's key, so Steward applies this upgrade itself. */
async function holdDirectUpgrade(op) {
  const instance = await op.install({ extra: [secretWith({ old: 'a' })] });
  const hold = gate.hold(op.namespace);
  await instance.switchTo(await op.fill(2, { extra: [secretWith({ new: 'b' }), GATED] }));
  await hold.reached;
  return { op, instance, revisions: await instance.revisions() };
}

// One `kill -9` catches every kind of crash at once. They wait out Helm's time limit while the other tests run.
beforeAll(async () => {
  const first = await bundles.startSteward(env);
  const op = operator('steady');
  const bundle = await op.unpack(1);
  steady = { op, bundle, instance: await bundles.instance(op.name, bundle.name) };
  await Promise.all(
    CRASHES.map(async ({ verb, name }) => {
      const op = operator(name);
      const instance = verb === 'upgrade' ? await op.install() : undefined;
      crashed[name] = { op, instance, next: await op.fill(2, { extra: [GATED] }), hold: gate.hold(op.namespace) };
    }),
  );
  await steady.instance.installs();
  cutOffDirectly = await holdDirectUpgrade(operator('direct'));

  for (const crash of Object.values(crashed)) {
    await crash.instance?.switchTo(crash.next);
    crash.instance ??= await bundles.instance(crash.op.name, crash.next);
  }
  await Promise.all(Object.values(crashed).map(({ hold }) => hold.reached));
  await first.kill();
  for (const { name, fate } of CRASHES) {
    const crash = crashed[name];
    crash.pid = bundles.runs(name).at(-1).pid;
    crash.outlivedWorker = isRunning(crash.pid);
    crash.revisions = await crash.instance.revisions();
    if (fate === 'dies') process.kill(crash.pid, 'SIGKILL');
    if (fate === 'finishes') crash.hold.open();
  }
  worker = await bundles.startSteward(env);
}, 180_000);

describe('a Bundle', () => {
  test.concurrent('is unpacked in the worker, into immutable ConfigMaps that go with it', async () => {
    const files = bundleFiles('layout', operator('layout').objects(1, { crd: false }));
    files['manifests/2.yaml'] = 'apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {mode: 0755, "on": "no"}\n---\n';
    files['manifests/nested/ignored.yaml'] = '{';
    const bundle = await bundles.unpacked('layout', files);
    const { metadata, spec, status } = await bundle.get();
    const digest = spec.image.replace(':latest', `@${await bundles.registry.crane.run('digest', spec.image)}`);
    expect(status).toMatchObject({
      digest,
      observedGeneration: 1,
      conditions: [{ type: 'Unpacked', status: 'True', reason: 'UnpackSuccessful' }],
      info: { package: 'layout', name: 'layout.v1', version: '1.0.0' },
    });
    expect(status.info.objects).toMatchObject([
      { kind: Csv.kind, name: 'layout.v1', namespace: 'placeholder' },
      { apiVersion: 'v1', kind: 'ConfigMap', name: 'settings', namespace: '' },
      { kind: 'Pod' },
    ]);

    const [index, ...maps] = await bundles.mapsOf('layout');
    const about = { 'package-name': 'layout', 'bundle-image': digest, 'bundle-name': 'layout.v1' };
    const common = { immutable: true, data: about, metadata: { ownerReferences: [{ uid: metadata.uid }] } };
    expect([index, ...maps]).toMatchObject([common, common, common, common]);
    expect(JSON.parse(index.data.objects)).toEqual(status.info.objects.map(({ configMapRef }) => configMapRef.name));
    const pod = maps.find(({ data }) => data['object-kind'] === 'Pod');
    const yaml = gunzipSync(Buffer.from(pod.binaryData.object, 'base64'));
    expect(load(yaml.toString()).spec).toEqual({ mode: 493, on: 'no' });
    expect(pod.data['object-sha256']).toBe(hash('sha256', yaml));
    expect(pod.metadata.name).toBe(`bundle-object-layout-${hash('sha256', yaml).slice(0, 8)}`);
    expect(pod.metadata.labels['kuberpak.io/configmap-type']).toBe('object');
    expect(await world.api.list(kindOf('', 'Pod', 'pods'))).toEqual([]);

    await bundle.delete();
    await eventually(async () => expect(await bundles.mapsOf('layout')).toEqual([]));
  });

  test.concurrent('gets a lost ConfigMap back by its digest, and follows the tag only with a new spec', async () => {
    const op = operator('moved');
    const bundle = await op.unpack(1);
    const names = async () => (await bundles.mapsOf(bundle.name)).map(({ metadata }) => metadata.name);
    const before = await names();
    await bundles.push(bundle.name, bundleFiles(op.name, op.objects(2)));
    await world.api.delete(ConfigMap, { namespace: STORAGE, name: before[1] });
    await eventually(async () => expect(await names()).toEqual(before));
    await bundle.reaches({ status: { phase: 'Unpacked', info: { version: '1.0.0' } } });

    await bundle.patch({ spec: { imagePullSecrets: [] } });
    const { status } = await bundle.reaches({ status: { phase: 'Unpacked', info: { version: '2.0.0' } } });
    const maps = await bundles.mapsOf(bundle.name);
    expect(maps.map(({ data }) => data['bundle-image'])).toEqual(Array(4).fill(status.digest));
  });

  test.concurrent.each(['unpacked', 'filled'])('%s with a List installs its items, and keeps a CRD', async (how) => {
    const op = operator(`list-${how}`);
    const lists = [
      { apiVersion: 'v1', kind: 'List', items: op.objects(1) },
      { apiVersion: 'v1', kind: 'List', items: [] },
    ];
    const bundle = await (how === 'filled'
      ? bundles.filled(op.name, op.name, lists)
      : bundles.unpacked(op.name, bundleFiles(op.name, lists)));
    await (await bundles.instance(op.name, bundle.name)).installs();
    expect((await op.settings.get()).metadata.ownerReferences).toMatchObject([{ name: op.name }]);
    const { metadata } = await op.liveCrd.get();
    expect(metadata.annotations).toMatchObject(KEEP);
    expect(metadata.ownerReferences).toBeUndefined();
  });

  test.concurrent('filled with only an empty List is never installed', async () => {
    await bundles.filled('list-empty', 'list-empty', [{ apiVersion: 'v1', kind: 'List', items: [] }]);
    const instance = await bundles.instance('list-empty', 'list-empty');
    await instance.reports('BundleLookupFailed', /hold only empty lists/);
    expect(verbs(instance)).toEqual([]);
  });

  const good = bundleFiles('bad', [configMap('fine')]);
  test.concurrent.each([
    ['no-kind', { ...good, 'manifests/x.yaml': '\nmetadata: {name: x}' }, /x\.yaml, line 2: the object x has no kind/],
    ['no-manifests', bundleFiles('bad', []), /manifests is missing/],
    ['no-package', { ...good, 'metadata/annotations.yaml': 'annotations: {}' }, /does not name a package/],
  ])('with %s fails, names the cause, and writes nothing', async (name, files, cause) => {
    const image = await bundles.push(name, files);
    const digest = await bundles.registry.crane.run('digest', image);
    const bundle = await bundles.create(name, { image: `${image}@${digest}` });
    await bundle.settles('Blocked', { reason: 'UnpackFailed' });
    expect((await bundle.get()).status).toMatchObject({
      phase: 'Failing',
      conditions: [
        { status: 'False', reason: 'UnpackFailed', message: expect.stringMatching(cause) },
        { type: 'Stalled' },
      ],
    });
    expect(await bundles.mapsOf(name)).toEqual([]);
  });

  test.concurrent('fails while its pull secret is missing, and then unpacks by itself', async () => {
    const ref = { namespace: 'default', name: 'pull' };
    const bundle = await bundles.create('private', {
      image: await bundles.push('private', good),
      imagePullSecrets: [ref],
    });
    await bundle.reaches({
      status: {
        conditions: [{ message: 'pull secret "pull" not found in namespace default' }, { type: 'Reconciling' }],
      },
    });
    const stringData = { '.dockerconfigjson': '{"auths":{}}' };
    await world.add(Secret, { metadata: ref, type: 'kubernetes.io/dockerconfigjson', stringData });
    await bundle.reaches({ status: { phase: 'Unpacked' } });
  });

  test.concurrent('with a name over 63 characters is refused, and so is its instance', async () => {
    const bundle = await bundles.create('b'.repeat(64), { image: 'unused' });
    await bundle.settles('Blocked', { message: expect.stringMatching(/64 characters.*at most 63/) });
    const instance = await bundles.instance('long-bundle', bundle.name);
    expect(await instance.reports('BundleLookupFailed')).toMatch(/64 characters.*at most 63/);
  });
});

describe('an instance', () => {
  test.concurrent('installs an ordinary release, with its text unchanged and a CRD beside its resources', async () => {
    const op = operator('plain');
    const data = { rule: '{{ $labels.name }} {{{x}}} \\{{', absent: '<no value>', odd: 'a\n---\n\u0085\u2028\u007f😀' };
    const widget = { apiVersion: 'plain.example/v1', kind: 'Widget', metadata: { name: 'own' }, spec: data };
    const hooked = configMap('text', data, { annotations: { 'helm.sh/hook': 'pre-delete' } });
    const instance = await bundles.instance(op.name, 'plain-1');
    await instance.reports('BundleLookupFailed', /"plain-1" does not exist/);
    await op.unpack(1, { extra: [hooked, widget] });
    await instance.installs();

    const { metadata, status } = await instance.get();
    expect(status.installedBundleName).toBe('plain-1');
    const labels = { 'kuberpak.io/bundle-instance-name': 'plain' };
    const owned = { ownerReferences: [{ uid: metadata.uid, controller: true }] };
    expect(await op.live(ConfigMap, 'text').get()).toMatchObject({ data, metadata: { labels, ...owned } });
    expect(await op.live(op.Widget, 'own').get()).toMatchObject({ spec: data });
    expect(await op.live(Csv, 'plain.v1').get()).toMatchObject({ metadata: owned });
    const crd = await op.liveCrd.get();
    expect(crd.metadata).toMatchObject({ labels, annotations: KEEP });
    expect(crd.metadata.ownerReferences).toBeUndefined();
    expect(await instance.secrets()).toMatchObject([{ metadata: owned }]);
    expect(JSON.parse(await bundles.helm(['list', '-n', op.namespace, '-o', 'json']))).toMatchObject([
      { name: 'plain', revision: '1', status: 'deployed', chart: 'plain-1-1.0.0' },
    ]);
    expect(await instance.payloads()).not.toContain('$labels');
  });

  test.concurrent(
    'adds no revision, starts no Helm and writes nothing in a restart and ten forced passes',
    async () => {
      const { op, bundle, instance } = steady;
      const isAbout = ({ objectRef }) => `${objectRef.namespace} ${objectRef.name}`.includes(op.name);
      await instance.force();
      const before = world.writes().filter(isAbout);
      await bundle.force();
      for (let pass = 0; pass < 10; pass++) await instance.force();
      expect(await instance.revisions()).toEqual(['deployed']);
      expect(verbs(instance)).toEqual(['install']);
      expect(world.writes().filter(isAbout)).toEqual(before);
      const { nextPassAt } = await instance.settles('Converged');
      expect((Date.parse(nextPassAt) - Date.now()) / 60_000).toBeCloseTo(7, 0);
    },
  );

  test.concurrent('restores what is deleted or edited, and leaves what is added', async () => {
    const op = operator('drift');
    const ports = [{ name: 'web', port: 80 }];
    const extra = [
      { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web' }, spec: { ports } },
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key' }, stringData: { key: 'value' } },
      { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'quota' }, spec: { hard: { cpu: '0.5' } } },
      configMap('lost'),
    ];
    const instance = await op.install({ extra });
    const [csv, service, secret] = [op.live(Csv, 'drift.v1'), op.live(Service, 'web'), op.live(Secret, 'key')];
    await op.live(ConfigMap, 'lost').delete();
    await op.settings.patch({ data: { version: 'edited', added: 'mine' }, metadata: { labels: null } });
    await csv.patch({ spec: { version: 'edited', added: 'mine' }, metadata: { ownerReferences: null } });
    await service.patch({ spec: { ports: [{ name: 'web', port: 81 }] } });
    await secret.patch({ data: { key: btoa('edited') } });
    await op.liveCrd.annotate({ 'helm.sh/resource-policy': null });

    expect(await instance.force()).toMatchObject({ phase: 'Converged' });
    expect(await op.live(ConfigMap, 'lost').get()).toBeDefined();
    expect((await op.settings.get()).data).toEqual({ version: '1', added: 'mine' });
    expect(await csv.get()).toMatchObject({
      spec: { version: '1.0.0', added: 'mine' },
      metadata: { ownerReferences: [{ name: 'drift' }] },
    });
    expect((await service.get()).spec.ports).toMatchObject(ports);
    expect((await secret.get()).data).toEqual({ key: btoa('value') });
    expect((await op.liveCrd.get()).metadata.annotations).toMatchObject(KEEP);
    expect(verbs(instance)).toEqual(['install']);
    // The API server spells the quota `500m`, which is no drift.
    const quotaPatches = world.writes().filter(({ verb, objectRef }) => verb === 'patch' && objectRef.name === 'quota');
    expect(quotaPatches.filter(({ requestURI }) => !requestURI.includes('dryRun'))).toEqual([]);
  });

  test.concurrent(
    'that is denied leaves no release, says nothing secret, and installs once it is allowed',
    async () => {
      const op = operator('refused');
      const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key' }, stringData: { key: 'hunter2!' } };
      gate.refuse(op.namespace, 'no hunter2! please, nor {"data":"manifest-text"}');
      const instance = await bundles.instance(op.name, await op.fill(1, { extra: [secret, GATED] }));
      await instance.settles('Retrying');
      expect(await instance.reports('InstallFailed')).toContain('webhook "gate.example.com" denied the request: no …');
      // Each retry has a release of its own for a moment.
      await eventually(async () => {
        const left = [instance.revisions(), op.settings.get(), op.live(Secret, 'key').get()];
        expect(await Promise.all(left)).toEqual([[], undefined, undefined]);
      });
      expect(await op.liveCrd.get()).toBeDefined();
      expect(await instance.payloads()).not.toMatch(/hunter2|manifest-text/);

      gate.allow(op.namespace);
      await instance.installs();
      expect((await instance.get()).metadata.annotations).toBeUndefined();
    },
  );

  test.concurrent('that is invalid leaves no release, and is tried again only when it is forced', async () => {
    const op = operator('invalid');
    const instance = await bundles.instance(op.name, await op.fill(1, { extra: [INVALID_SERVICE] }));
    await instance.settles('Blocked', { reason: 'InstallFailed' });
    expect([await instance.revisions(), await op.settings.get()]).toEqual([[], undefined]);
    expect(verbs(instance)).toEqual(['install']);
    expect(await instance.force()).toMatchObject({ phase: 'Blocked' });
    expect(verbs(instance)).toEqual(['install', 'install']);
    expect(await helmCalls('install', 'blocked')).toBeGreaterThanOrEqual(2);

    await instance.switchTo(await op.fill(2));
    await instance.installs();
    expect((await instance.get()).metadata.annotations).toBeUndefined();
  });

  test.concurrent('tries an upgrade again by itself after a failure that may pass', async () => {
    const op = operator('flaky');
    const instance = await op.install();
    gate.failOnce(op.namespace);
    await instance.switchTo(await op.fill(2, { extra: [GATED] }));
    await instance.installs();
    expect(verbs(instance)).toEqual(['install', 'upgrade', 'rollback', 'upgrade']);
    expect(await instance.revisions()).toEqual(['superseded', 'failed', 'superseded', 'deployed']);
    expect(await helmCalls('upgrade', 'failed')).toBeGreaterThanOrEqual(1);
  });

  test.concurrent("rolls back without deleting or taking back what is someone else's by then", async () => {
    const op = operator('shared');
    const instance = await op.install({ extra: [configMap('ceded', { by: 'us' })] });
    const ceded = op.live(ConfigMap, 'ceded');
    const annotations = { ...KEEP, 'meta.helm.sh/release-name': 'theirs' };
    await ceded.patch({ metadata: { annotations, ownerReferences: null }, data: { by: 'them' } });
    const hold = gate.hold(op.namespace);
    await instance.switchTo(await op.fill(2, { extra: [GATED, configMap('late')] }));
    await hold.reached;
    const late = await world.add(ConfigMap, { metadata: { namespace: op.namespace, name: 'late' } });
    const before = [await ceded.get(), await late.get()];

    hold.open({ allowed: false, status: { message: 'no' } });
    // The retry stops at what is someone else's, and its message replaces the denial in the condition.
    const denial = expect.objectContaining({ message: expect.stringContaining('denied the request') });
    await eventually(async () => expect(await instance.events()).toContainEqual(denial));
    await instance.reports('UpgradeFailed');
    expect(await instance.revisions()).toEqual(['superseded', 'failed', 'deployed']);
    expect([await ceded.get(), await late.get()]).toEqual(before);
  });

  test.concurrent('keeps ten revisions', async () => {
    const op = operator('history');
    const instance = await op.install();
    const [first] = await instance.secrets();
    const record = JSON.parse(gunzipSync(Buffer.from(atob(first.data.release), 'base64')));
    await instance.annotate({ [SUSPEND]: 'while its history is made' });
    await instance.settles('Suspended');
    await world.api.delete(Secret, first.metadata);
    for (let version = 1; version <= 10; version++) {
      const status = version === 10 ? 'deployed' : 'superseded';
      const release = gzipSync(JSON.stringify({ ...record, version, info: { ...record.info, status } }));
      const labels = { ...first.metadata.labels, status, version: `${version}` };
      const metadata = { namespace: op.namespace, name: `sh.helm.release.v1.history.v${version}`, labels };
      await world.add(Secret, { metadata, type: first.type, stringData: { release: release.toString('base64') } });
    }
    const bundleName = await op.fill(2, { extra: [secretWith({ old: 'a' })] });
    await instance.patch({ metadata: { annotations: null }, spec: { bundleName } });
    await instance.installs();
    expect(await instance.revisions()).toEqual([...Array(9).fill('superseded'), 'deployed']);

    await instance.switchTo(await op.fill(3, { extra: [secretWith({})] }));
    await instance.installs();
    expect(await instance.revisions()).toEqual([...Array(9).fill('superseded'), 'deployed']);
    expect(verbs(instance)).toEqual(['install', 'upgrade']);
  });

  test.concurrent('that is deleted while Helm runs leaves no release', async () => {
    const op = operator('hasty');
    const hold = gate.hold(op.namespace);
    const instance = await bundles.instance(op.name, await op.fill(1, { extra: [GATED] }));
    await hold.reached;
    await instance.delete();
    await eventually(async () => expect(await instance.revisions()).toEqual([]));
    await op.settings.vanishes();
    expect(isRunning(bundles.runs(op.name)[0].pid)).toBe(false);
  });

  test.concurrent('takes its CRDs along only while it is annotated to', async () => {
    const op = operator('disposable');
    const instance = await op.install({ annotations: { [DELETE_CRDS]: 'true' } });
    const owners = async () => (await op.liveCrd.get()).metadata.ownerReferences;
    expect(await owners()).toMatchObject([{ name: op.name }]);
    await instance.patch({ metadata: { annotations: { [DELETE_CRDS]: null } }, spec: { bundleName: 'missing' } });
    await instance.reports('BundleLookupFailed');
    expect(await owners()).toBeUndefined();

    await instance.annotate({ [DELETE_CRDS]: 'true' });
    await eventually(async () => expect(await owners()).toHaveLength(1));
    await instance.delete();
    await op.liveCrd.vanishes();
  });

  test.concurrent('of another class gets no workflow, and keeps the default status', async () => {
    const spec = { provisionerClassName: 'other', bundleName: 'steady-1' };
    const other = await world.create('bundle-instance', BundleInstance, { metadata: { name: 'other' }, spec });
    await (await bundles.instance('after-other', 'missing')).reports('BundleLookupFailed');
    await expect(other.describe()).rejects.toThrow(/not found/);
    expect([(await other.get()).status, other.writes()]).toEqual([{ observedGeneration: -1 }, []]);
  });
});

describe('a custom resource survives', () => {
  test.concurrent('an upgrade, and one to a bundle that lacks its CRD', async () => {
    const op = operator('upgraded');
    const instance = await op.install();
    await instance.switchTo(await op.fill(2));
    await instance.installs();
    expect((await op.settings.get()).data).toEqual({ version: '2' });
    expect(await op.live(Csv, 'upgraded.v1').get()).toBeUndefined();
    await op.expectWidgetIntact();

    // Even if someone has taken off all that marks the CRD.
    await op.liveCrd.patch({ metadata: { labels: null, annotations: null } });
    await instance.switchTo(await op.fill(3, { crd: false }));
    await instance.installs();
    await op.expectWidgetIntact();
    expect(await instance.revisions()).toEqual(['superseded', 'superseded', 'deployed']);
    const owners = (await instance.secrets()).map(({ metadata }) => metadata.ownerReferences[0].name);
    expect(owners).toEqual([op.name, op.name, op.name]);
  });

  test.concurrent('a switch to a Bundle that is missing, unpacking, failing, or short of a ConfigMap', async () => {
    const op = operator('switched');
    const instance = await op.install();
    const nowhere = `127.0.0.1:${silent.address().port}/nowhere`;
    await bundles.create('pending', { image: nowhere });
    await bundles.create('unpacking', { image: `${nowhere}@sha256:${'0'.repeat(64)}` });
    await bundles.create('failing', { image: 'Not An Image' });
    const short = await op.unpack(2);
    await short.annotate({ [SUSPEND]: 'so that it is not repaired' });
    await short.settles('Suspended');
    const lost = (await bundles.mapsOf(short.name)).find(({ data }) => data['object-kind'] === Crd.kind).metadata;
    await world.api.delete(ConfigMap, lost);

    for (const [bundle, reason, message] of [
      ['missing', 'BundleLookupFailed', /does not exist/],
      ['pending', 'BundleUnpackPending', /not unpacked yet/],
      ['unpacking', 'BundleUnpackRunning', /being unpacked/],
      ['failing', 'BundleUnpackFailing', /cannot parse image reference/],
      [(await bundles.filled('empty', op.name, [])).name, 'BundleLookupFailed', /none holds an object/],
      [short.name, 'BundleLookupFailed', `incomplete: ${lost.name} is missing`],
    ]) {
      await instance.switchTo(bundle);
      await instance.reports(reason, message);
    }
    await op.expectWidgetIntact();
    expect(verbs(instance)).toEqual(['install']);
    expect((await instance.get()).status.installedBundleName).toBe('switched-1');

    await short.annotate({ [SUSPEND]: null });
    await instance.installs();
    await op.expectWidgetIntact();
  });

  test.concurrent('a failed upgrade and its rollback, which is tried again only when forced or changed', async () => {
    const op = operator('rolled');
    const instance = await op.install();
    await instance.switchTo(await op.fill(2, { crd: false, extra: [configMap('new'), INVALID_SERVICE] }));
    const message = await instance.reports('UpgradeFailed', /Service "invalid" is invalid: .*between 1 and 65535/);
    expect(await instance.revisions()).toEqual(['superseded', 'failed', 'deployed']);
    expect((await op.settings.get()).data).toEqual({ version: '1' });
    expect(await op.live(ConfigMap, 'new').get()).toBeUndefined();
    await op.expectWidgetIntact();

    await instance.switchTo('missing');
    await instance.reports('BundleLookupFailed');
    await instance.switchTo('rolled-2');
    expect(await instance.reports('UpgradeFailed')).toBe(message);
    expect(verbs(instance)).toEqual(['install', 'upgrade', 'rollback']);
    expect(await instance.force()).toMatchObject({ phase: 'Blocked', reason: 'UpgradeFailed' });
    expect(verbs(instance).slice(3)).toEqual(['upgrade', 'rollback']);

    await instance.switchTo(await op.fill(3));
    await instance.installs();
    await op.expectWidgetIntact();
  });

  test.concurrent('a rollback that fails, which leaves the way forward open', async () => {
    const op = operator('stuck');
    const instance = await op.install({ extra: [configMap('frozen', { by: '1' })] });
    const frozen = { ...configMap('frozen', { by: '2' }), immutable: true };
    await instance.switchTo(await op.fill(2, { extra: [frozen, configMap('tried'), INVALID_SERVICE] }));
    await instance.reports('UpgradeFailed', /is invalid/);
    expect((await instance.events()).map(({ reason }) => reason)).toContain('RollbackFailed');
    await instance.switchTo(await op.fill(3, { extra: [frozen] }));
    await instance.installs();
    expect(await instance.revisions()).toEqual(['superseded', 'superseded', 'failed', 'deployed']);
    expect(await op.live(ConfigMap, 'tried').get()).toBeUndefined();
    await op.expectWidgetIntact();
  });

  test.concurrent(
    'deleting the instance, which leaves only what is kept, and creating it under another name',
    async () => {
      const op = operator('renamed');
      const extra = [
        configMap('kept', {}, { annotations: KEEP }),
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name: op.namespace } },
      ];
      const old = await op.install({ extra });
      const next = await bundles.instance('renamed-again', 'renamed-1');
      await next.reports('InstallFailed', /belongs to BundleInstance renamed$/);
      expect(verbs(next)).toEqual([]);
      await next.annotate({ [SUSPEND]: 'to see what is left' });
      await next.settles('Suspended');

      await old.delete();
      await Promise.all([op.settings.vanishes(), op.live(Csv, 'renamed.v1').vanishes()]);
      await eventually(async () => expect(await old.revisions()).toEqual([]));
      expect((await world.api.get(Namespace, { name: op.namespace })).status.phase).toBe('Active');
      const kept = await op.live(ConfigMap, 'kept').get();
      await op.expectWidgetIntact();

      await next.annotate({ [SUSPEND]: null });
      await next.installs();
      const labels = { 'kuberpak.io/bundle-instance-name': next.name };
      expect((await op.live(ConfigMap, 'kept').get()).metadata).toMatchObject({ uid: kept.metadata.uid, labels });
      expect((await op.liveCrd.get()).metadata).toMatchObject({ labels });
      await op.expectWidgetIntact();
    },
  );
});

describe('bad input is named in the condition and changes nothing', () => {
  const gadget = { apiVersion: 'nobody.example/v1', kind: 'Gadget', metadata: { name: 'g' } };
  const flags = '--post-renderer=x $(touch x)';

  test.concurrent.each([
    [
      'corrupt',
      { extra: [gzipSync('kind: x').subarray(0, 15)] },
      'BundleLookupFailed',
      /corrupt-1-3: its gzip is corrupt/,
    ],
    ['bomb', { extra: [gzipSync(Buffer.alloc(50e6))] }, 'BundleLookupFailed', /gzip holds more than 4194304 bytes/],
    ['forged', { data: { 'object-sha256': '0' } }, 'BundleLookupFailed', /does not match object-sha256/],
    ['kindless', { extra: [{ apiVersion: 'v1', metadata: { name: 'x' } }] }, 'BundleLookupFailed', /has no kind/],
    [
      'listed',
      { extra: [{ kind: 'List', items: [{ apiVersion: 'v1', kind: 'List', items: [] }] }] },
      'BundleLookupFailed',
      /listed-1-3, line 1: items\[0\] of the List: the List is a list inside a list/,
    ],
    ['unknown', { extra: [gadget] }, 'InstallFailed', /no kind Gadget in nobody\.example\/v1/],
    ['twice', { extra: [configMap('settings')] }, 'InstallFailed', /holds ConfigMap settings twice/],
    ['long', { name: 'n'.repeat(54) }, 'InstallFailed', /54 characters.*at most 53/],
    ['flags', { annotations: { [INSTALL_NAMESPACE]: flags } }, 'InstallFailed', /cannot be a namespace's name/],
  ])('%s', async (id, { extra, data, name = id, annotations }, reason, cause) => {
    const op = operator(id);
    const bundle = await bundles.filled(`${id}-1`, id, op.objects(1, { extra }), data);
    const instance = await bundles.instance(name, bundle.name, annotations);
    await instance.reports(reason, cause);
    await instance.delete();
    expect(verbs(instance)).toEqual([]);
    expect([await op.liveCrd.get(), await world.api.get(Namespace, { name: op.namespace })]).toEqual([
      undefined,
      undefined,
    ]);
  });

  test.concurrent(
    "someone else's object or release is never taken over or deleted, and a release never moves",
    async () => {
      const op = operator('foreign');
      await world.namespace(op.namespace);
      const theirs = await world.api.create(ConfigMap, { metadata: op.settings.ref });
      const instance = await bundles.instance(op.name, await op.fill(1));
      await instance.reports('InstallFailed', /ConfigMap foreign-system\/settings already exists/);
      expect(await op.settings.get()).toEqual(theirs);

      const labels = { owner: 'helm', name: op.name, status: 'deployed', version: '1' };
      const release = await world.add(Secret, { metadata: { namespace: op.namespace, name: 'theirs', labels } });
      await instance.force();
      await instance.reports('InstallFailed', /a Helm release foreign that is not this BundleInstance's/);
      expect(release.writes()).toEqual([]);

      await Promise.all([release.delete(), op.settings.delete()]);
      await instance.installs();
      const annotations = { 'meta.helm.sh/release-name': 'theirs' };
      await op.live(Csv, 'foreign.v1').patch({ metadata: { annotations, ownerReferences: null } });
      await instance.switchTo(await op.fill(2));
      await instance.reports('UpgradeFailed', /would delete .*foreign\.v1, which belongs to the Helm release theirs/);

      await instance.annotate({ [INSTALL_NAMESPACE]: 'default' });
      await instance.settles('Blocked', {
        message: expect.stringMatching(/in namespace foreign-system, and cannot move/),
      });
      expect(verbs(instance)).toEqual(['install']);
    },
  );
});

test.concurrent("Helm uses a pod's ServiceAccount, and takes no name for a flag or a command", async () => {
  const { workspace, kubernetes } = world.stack;
  const namespace = await world.namespace('pod');
  await world.add(kindOf('', 'ServiceAccount', 'serviceaccounts'), { metadata: { namespace, name: 'helm' } });
  const binding = ['create', 'rolebinding', 'helm', '--clusterrole=cluster-admin', '--serviceaccount=pod:helm'];
  await world.kubectl([...binding, '-n', namespace]);
  const mount = workspace.path('pod/var/run/secrets/kubernetes.io/serviceaccount');
  mkdirSync(mount, { recursive: true });
  writeFileSync(path.join(mount, 'token'), await world.kubectl(['create', 'token', 'helm', '-n', namespace]));
  writeFileSync(path.join(mount, 'ca.crt'), readFileSync(workspace.path('pki/apiserver.crt')));
  const { hostname, port } = new URL(kubernetes.api.connection.server);
  const config = new KubeConfig();
  Object.assign(process.env, { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port });
  config.loadFromCluster(workspace.path('pod'));
  delete process.env.KUBERNETES_SERVICE_HOST;

  const helm = new Helm({ program: bundles.program, timeLimit: 60_000 }, { kubeconfig: config });
  const install = (ref) => helm.install(ref, chartOf(chartMetadata('pod', '1.0.0'), [configMap('made')]), call);
  await install({ name: 'pod', namespace });
  expect(await world.api.get(ConfigMap, { namespace, name: 'made' })).toBeDefined();
  await expect(install({ name: 'pod', namespace: 'default' })).rejects.toThrow('system:serviceaccount:pod:helm');
  await expect(install({ name: '--help', namespace })).rejects.toThrow(/release name "--help": invalid/);
  await expect(install({ name: '$(echo a)', namespace })).rejects.toThrow(/release name "\$\(echo a\)": invalid/);
});

test.concurrent.each([
  ['is missing', { program: '/nowhere/helm', timeLimit: 60_000 }, /could not start Helm .*STEWARD_HELM_PROGRAM/],
  ['runs out of time', { timeLimit: 1 }, /stopped after 1ms, the limit set by STEWARD_HELM_TIMEOUT/],
])('a Helm that %s is reported with its setting', async (_, settings, message) => {
  const helm = new Helm({ program: bundles.program, ...settings }, world.api);
  await expect(helm.rollBack({ name: 'none', namespace: 'default' }, 1, call)).rejects.toThrow(message);
});

test.concurrent(
  'a Helm that is killed is reported with its signal, and its upgrade is undone and made again',
  async () => {
    const op = operator('killed');
    const instance = await op.install();
    const hold = gate.hold(op.namespace);
    await instance.switchTo(await op.fill(2, { extra: [GATED] }));
    await hold.reached;
    process.kill(bundles.runs(op.name).at(-1).pid, 'SIGKILL');
    hold.open({ allowed: false });

    const events = [
      'get',
      'events',
      '--all-namespaces',
      `--field-selector=involvedObject.name=${op.name},type=Warning`,
    ];
    await eventually(async () => expect(await world.kubectl(events)).toContain('Helm was killed by SIGKILL'));
    await instance.installs();
    expect(await instance.revisions()).toEqual(['superseded', 'failed', 'superseded', 'deployed']);
  },
);

describe('after kill -9 of the worker', () => {
  test.concurrent('an upgrade that was being applied without Helm is undone and made again', async () => {
    const { op, instance, revisions } = cutOffDirectly;
    expect(revisions).toEqual(['deployed', 'pending-upgrade']);
    await instance.installs();
    expect(await instance.revisions()).toEqual(['superseded', 'failed', 'superseded', 'deployed']);
    expect((await op.live(Secret, 'key').get()).data).toEqual({ new: btoa('b') });
    expect(verbs(instance)).toEqual(['install']);
  });

  test.concurrent.each(CRASHES)('an $verb whose Helm $fate ends with one deployed revision', async (crash) => {
    const { op, instance, pid, outlivedWorker, revisions } = crashed[crash.name];
    expect([outlivedWorker, revisions.at(-1)]).toEqual([true, `pending-${crash.verb}`]);
    await instance.installs();
    expect(isRunning(pid)).toBe(false);
    expect(await op.live(ConfigMap, 'gated').get()).toBeDefined();

    const recovered = crash.fate !== 'finishes';
    const expected = {
      install: [['deployed'], recovered ? ['install', 'install'] : ['install']],
      upgrade: recovered
        ? [
            ['superseded', 'failed', 'superseded', 'deployed'],
            ['install', 'upgrade', 'rollback', 'upgrade'],
          ]
        : [
            ['superseded', 'deployed'],
            ['install', 'upgrade'],
          ],
    };
    expect([await instance.revisions(), verbs(instance)]).toEqual(expected[crash.verb]);
    const secrets = await instance.secrets();
    expect(secrets.filter(({ metadata }) => !metadata.ownerReferences)).toEqual([]);
    if (crash.verb === 'install') return;

    await op.expectWidgetIntact();
    const [, cutOff, next] = secrets.map(({ metadata }) => Date.parse(metadata.creationTimestamp));
    expect(recovered && next - cutOff < HELM_LIMIT).toBe(false);
  });
});
