import { gzipSync } from 'node:zlib';
import { ApiError } from '../../../../activities/kubernetes/api-error.ts';
import { KubernetesClient } from '../../../../activities/kubernetes/client.ts';
import { INSTALL_NAMESPACE, INSTANCE_LABEL } from '../../../../controllers/kuberpak/kinds.ts';
import { readInstanceState } from '../../../../controllers/kuberpak/node/release/state.ts';
import { DELETE_CRDS } from '../../../../resources/release/annotations.ts';
import { decide } from '../../../../resources/release/decision.ts';

const DIGEST = 'registry.example/op@sha256:1';
const provisionerClassName = 'kuberpak.io/registry+v1';
const labels = { [INSTANCE_LABEL]: 'op' };
const owned = { ownerReferences: [{ uid: 'u1', controller: true }] };
const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const crd = (metadata) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'widgets.example', ...metadata },
});

const index = (names, image = DIGEST) => ({
  metadata: { name: 'bundle-metadata-b' },
  data: { 'package-name': 'op', 'bundle-image': image, objects: JSON.stringify(names) },
});

function stored(name, image = DIGEST) {
  const object = gzipSync(JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } }));
  return { metadata: { name }, data: { 'bundle-image': image }, binaryData: { object: object.toString('base64') } };
}

/** Helm's Secrets for a release with revisions of these statuses. */
function release(namespace, statuses, metadata = {}) {
  return statuses.map((status, at) => {
    const chart = { metadata: { name: 'earlier' } };
    const record = gzipSync(JSON.stringify({ chart, info: { status }, manifest: JSON.stringify(crd({ labels })) }));
    return {
      metadata: { namespace, name: `v${at + 1}`, labels: { status, version: `${at + 1}` }, ...metadata },
      data: { release: btoa(record.toString('base64')) },
    };
  });
}

/** Reads the state of the instance `op` in a cluster that gives these answers by path, and 404 to the rest. */
function stateOf({ maps = [index(['a']), stored('a')], secrets = [], answers = {}, annotations, bundleReady = true }) {
  const objects = {
    BundleInstance: {
      metadata: { name: 'op', uid: 'u1', generation: 1, annotations },
      spec: { provisionerClassName, bundleName: 'b' },
    },
    Bundle: {
      metadata: { name: 'b', generation: 1 },
      spec: { provisionerClassName, image: 'op' },
      status: { phase: 'Unpacked', observedGeneration: 1, digest: DIGEST },
    },
  };
  const all = {
    '/api/v1': { resources: [{ name: 'configmaps', kind: 'ConfigMap', namespaced: true }] },
    '/apis/apiextensions.k8s.io/v1': { resources: [{ name: 'customresourcedefinitions', kind: crd().kind }] },
    '/api/v1/secrets': { items: secrets },
    '/api/v1/namespaces/storage/configmaps': { items: maps },
    '/apis/olm.operatorframework.io/v1alpha1/bundleinstances/op': objects.BundleInstance,
    '/apis/olm.operatorframework.io/v1alpha1/bundles/b': objects.Bundle,
    [CRDS]: { items: [] },
    ...answers,
  };
  async function json({ path }) {
    const answer = all[path] ?? new ApiError(404, { details: { name: path.split('/').at(-1) } });
    if (answer instanceof Error) throw answer;
    return { metadata: {}, ...answer };
  }
  const api = new KubernetesClient({ json });
  const instanceRef = { name: 'op', uid: 'u1', generation: 1, bundleReady };
  return readInstanceState(api, { storageNamespace: 'storage', timeLimit: 1000 }, instanceRef, {});
}

test.each([
  ['no index', [stored('a')], 'bundle-metadata-b is missing or unreadable'],
  ['an index that is no list', [index({}), stored('a')], 'bundle-metadata-b is missing or unreadable'],
  ['an empty index', [index([])], 'none holds an object'],
  ["another image's index", [index(['a'], 'old'), stored('a')], `bundle-metadata-b is not from ${DIGEST}`],
  ["another image's object", [index(['a']), stored('a', 'old')], `a is not from ${DIGEST}`],
  ['an object too few', [index(['a', 'b']), stored('a')], 'b is missing'],
  ['an object too many', [index(['a']), stored('a'), stored('b')], 'b is not in the index'],
])('ConfigMaps with %s give Helm nothing', async (_, maps, cause) => {
  const { inspection, prepared } = await stateOf({ maps });
  expect([inspection.content, prepared]).toEqual([undefined, undefined]);
  expect(inspection.problem).toMatchObject({ reason: 'BundleLookupFailed', message: expect.stringContaining(cause) });
});

test('CRDs are guarded even while an object of the bundle cannot be read', async () => {
  const answers = {
    [CRDS]: { items: [crd({ labels, ...owned })] },
    '/api/v1/namespaces/op-system/configmaps/a': new ApiError(500, { message: 'the webhook is down' }),
  };
  const { inspection } = await stateOf({ answers });
  expect(decide(inspection, { tried: [] })).toEqual({ action: 'secure' });
  expect(inspection.problem).toEqual({ reason: 'InstallFailed', message: 'the webhook is down', remedy: 'retry' });
});

test('of two deployed revisions, the older one is marked as superseded', async () => {
  const { safeguards } = await stateOf({ secrets: release('op-system', ['deployed', 'deployed'], owned) });
  expect(safeguards).toMatchObject([
    { live: { metadata: { name: 'v1' } }, patch: { metadata: { labels: { status: 'superseded' } } } },
  ]);
});

describe('a release of the same name', () => {
  const annotations = { [INSTALL_NAMESPACE]: 'op-system' };

  test.each([
    ["in the Bundle's namespace", 'op-system', {}, true],
    ['in the annotated namespace', 'op-system', { annotations, bundleReady: false }, true],
    ['in another namespace', 'tenant', {}, false],
    ['in a namespace that nothing vouches for', 'tenant', { bundleReady: false }, false],
  ])('is undone only in the install namespace: %s', async (_, namespace, cluster, undone) => {
    const undoOf = async (...statuses) =>
      (await stateOf({ ...cluster, secrets: release(namespace, statuses, owned) })).inspection.release.undo;
    expect([await undoOf('failed'), await undoOf('deployed', 'failed')]).toEqual(
      undone ? ['discard', 'rollBack'] : [undefined, undefined],
    );
  });

  test("does not displace the instance's own", async () => {
    const secrets = [...release('copy', ['deployed']), ...release('op-system', ['deployed'], owned)];
    expect((await stateOf({ secrets })).history).toMatchObject([{ namespace: 'op-system' }]);
  });

  test.each([
    ['with its label', { labels }, [{ uid: 'u1' }]],
    ['without', {}, []],
  ])('makes the instance own only a CRD that is marked as its own: %s', async (_, metadata, ownerReferences) => {
    const { safeguards } = await stateOf({
      annotations: { [DELETE_CRDS]: 'true' },
      secrets: release('tenant', ['deployed'], owned),
      answers: { [`${CRDS}/widgets.example`]: crd(metadata) },
    });
    expect(safeguards).toMatchObject([{ patch: { metadata: { ownerReferences } } }]);
  });
});
