/** For each built-in controller: how the sweep drives it, and the state that must come out. */
import { gunzipSync } from 'node:zlib';
import { catalogImage } from '../../../controllers/catalogd/node/demo.ts';
import { v1 } from '../../../controllers/catalogd/v1.ts';
import { NodeVersion } from '../../../controllers/constellation/kinds.ts';
import { scalingGroup } from '../../../controllers/constellation/scaling-group.controller.ts';
import { keptnWorkload } from '../../../controllers/keptn/keptn-workload.controller.ts';
import { KeptnWorkloadVersion } from '../../../controllers/keptn/kinds.ts';
import { APP_GUID, DROPLET_GUID, PROCESS_TYPE, StatefulSet } from '../../../controllers/kpack/kinds.ts';
import { kpackImage } from '../../../controllers/kpack/kpack-image.controller.ts';
import { bundleInstance } from '../../../controllers/kuberpak/bundle-instance.controller.ts';
import { bundle } from '../../../controllers/kuberpak/bundle.controller.ts';
import { BUNDLE_LABEL, ConfigMap } from '../../../controllers/kuberpak/kinds.ts';
import { bundleFiles, Crd, crdFor, kindOf, OUR_CLASS, STORAGE } from '../../support/bundles.ts';
import { get } from '../../support/http-get.ts';
import { REFERENCE } from '../../support/keptn.ts';
import { configMap } from '../../support/operator.ts';

export const SPECS = [1, 2, 3];
const Secret = kindOf('', 'Secret', 'secrets');
const Service = kindOf('', 'Service', 'services');

/** All that Steward may write on an object, but for times, generations and digests, which no two runs share. */
export function essence(object) {
  if (!object) return undefined;
  const { finalizers, labels, annotations } = object.metadata;
  const varies = (key) => /^last[A-Z]|observedGeneration/.test(key);
  const text = JSON.stringify({ finalizers, labels, annotations, status: object.status }, (key, value) =>
    varies(key) ? undefined : value,
  );
  return JSON.parse(text);
}

export const ownedBy = (owner, child) =>
  owner && child.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid);
const list = (stack, kind, selection) => stack.servers.kubernetes.api.list(kind, selection);

/** Replaces each digest by the number of the spec that it stands for. */
function withoutDigests(state, digests) {
  return JSON.parse(JSON.stringify(state).replaceAll(/sha256:[\da-f]{64}/g, (one) => `#${digests.indexOf(one) + 1}`));
}

export const keptnScript = (stack) => (name) => {
  const versions = async () =>
    (await list(stack, KeptnWorkloadVersion)).filter(({ spec }) => spec.workloadName === name);
  return {
    apply: (n) =>
      stack.apply(keptnWorkload, {
        metadata: { name },
        spec: { app: 'shop', version: `${n}`, resourceReference: REFERENCE },
      }),
    async state() {
      const workload = await stack.handle(keptnWorkload.kind, { name }).get();
      const children = await versions();
      const current = children.find(({ spec }) => spec.version === workload?.spec.version);
      // Which version came before depends on which of the edits a pass got to see.
      const { previousVersion, ...spec } = current?.spec ?? {};
      return { workload: essence(workload), spec, strays: children.filter((one) => !ownedBy(workload, one)).length };
    },
    reached: ({ workload, strays }, n) => strays === 0 && workload?.status?.currentVersion === (n && `${n}`),
    artefacts: async () => (await versions()).map(({ spec }) => spec.version),
  };
};

export const kpackScript = (stack, cf) => async (name) => {
  const imageOf = (n) => `registry.example/app:${n}`;
  cf.droplets.set(name, imageOf(0));
  const sets = [];
  for (const type of ['web', 'worker']) {
    const labels = { [APP_GUID]: name, [PROCESS_TYPE]: type };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'opi', image: imageOf(0) }] } };
    const metadata = { namespace: 'cf-workloads', name: `${name}-${type}`, labels };
    sets.push(await stack.apply(StatefulSet, { metadata, spec: { selector: { matchLabels: labels }, template } }));
  }
  return {
    async apply(n) {
      const metadata = { name, labels: { [APP_GUID]: name, [DROPLET_GUID]: name } };
      const image = await stack.apply(kpackImage, { metadata, spec: { tag: 'app' } });
      const conditions = [{ type: 'Ready', status: 'True' }];
      await image.patchStatus({ conditions, latestBuildReason: 'STACK', latestImage: imageOf(n) });
      return image;
    },
    state: async () => ({
      image: essence(await stack.handle(kpackImage.kind, { name }).get()),
      droplet: cf.droplets.get(name),
      sets: await Promise.all(sets.map(async (set) => (await set.get()).spec.template.spec.containers[0].image)),
    }),
    reached: ({ image }, n) => image?.annotations?.['kube-steward.io/rolled-out'] === (n && `${name}=${imageOf(n)}`),
  };
};

/** @param made The image of each template or version of a group. */
export const scalingScript = (stack, cloud, made) => (name) => {
  for (const n of SPECS) cloud.addImage(cloud.image(n));
  const groupId = cloud.addGroup(name, { image: cloud.image(0) });
  return {
    // EC2 knows a group only by its template.
    marks: [cloud.templateOf?.(groupId).id ?? name],
    async apply(n) {
      await stack.apply(NodeVersion, { metadata: { name }, spec: { image: cloud.image(n) } });
      return stack.apply(scalingGroup, { metadata: { name }, spec: { nodeImage: name, groupId } });
    },
    state: async () => ({
      group: essence(await stack.handle(scalingGroup.kind, { name }).get()),
      launches: cloud.imageOf(groupId),
    }),
    reached: ({ group }, n) => group?.status?.imageReference === (n && cloud.image(n)),
    artefacts: () => made(groupId, name),
  };
};

export const catalogScript = (stack, controller, world) => async (name) => {
  const isV1 = controller.name === v1.controller;
  const textOf = (n) => `{"name":"${name}-${n}"}\n`;
  const digests = await world.push(name, (n) => catalogImage({ 'all.json': textOf(n) }));
  return {
    apply: (n) =>
      stack.apply(controller, {
        metadata: { name },
        spec: { source: { type: isV1 ? 'Image' : 'image', image: { ref: `${world.host}/${name}:${n}` } } },
      }),
    async state() {
      const catalog = essence(await stack.handle(controller.kind, { name }).get());
      const { status, text } = await get(`${world.catalogUrl}/catalogs/${name}/${isV1 ? 'api/v1/all' : 'all.json'}`);
      return withoutDigests({ catalog, served: status === 200 ? text : status }, digests);
    },
    reached: ({ catalog, served }, n) =>
      n ? served === textOf(n) && JSON.stringify(catalog.status.resolvedSource).includes(`#${n}`) : served === 404,
  };
};

/** Each version drops an object of the one before, and adds one. */
function objectsOf(name, n) {
  const service = { apiVersion: 'v1', kind: 'Service', metadata: { name }, spec: { clusterIP: 'None' } };
  const crd = crdFor(kindOf(`${name}.example`, 'Widget', 'widgets'));
  return [crd, service, configMap(name, { version: `${n}` }), configMap(`${name}-only-${n}`)];
}

const pushBundles = (world, name) => world.push(name, (n) => ({ layers: [bundleFiles(name, objectsOf(name, n))] }));
const bundleSpec = (world, name, n) => ({ provisionerClassName: OUR_CLASS, image: `${world.host}/${name}:${n}` });

export const bundleScript = (stack, world) => async (name) => {
  const digests = await pushBundles(world, name);
  return {
    apply: (n) => stack.apply(bundle, { metadata: { name }, spec: bundleSpec(world, name, n) }),
    async state() {
      const object = await stack.handle(bundle.kind, { name }).get();
      const all = await list(stack, ConfigMap, { namespace: STORAGE, labelSelector: `${BUNDLE_LABEL}=${name}` });
      const maps = all.map((map) => `${map.data['object-kind']} ${map.data['object-name']} ${ownedBy(object, map)}`);
      // A ConfigMap's name ends in a hash that no two runs share.
      for (const one of object?.status?.info?.objects ?? []) {
        one.configMapRef = all.find(({ metadata }) => metadata.name === one.configMapRef.name)?.data['object-name'];
      }
      return withoutDigests({ bundle: essence(object), maps: maps.sort() }, digests);
    },
    reached: ({ bundle, maps }, n) => (n ? bundle?.status?.digest?.endsWith(`#${n}`) : maps.length === 0),
  };
};

export const instanceScript = (stack, world) => async (name) => {
  const namespace = `${name}-system`;
  await pushBundles(world, name);
  const unpack = (n) => stack.apply(bundle, { metadata: { name: `${name}-${n}` }, spec: bundleSpec(world, name, n) });
  for (const one of await Promise.all(SPECS.map(unpack))) await one.reaches({ status: { phase: 'Unpacked' } });
  const revisions = () => list(stack, Secret, { namespace, labelSelector: 'owner=helm' });
  const deployed = async () => (await revisions()).filter(({ metadata }) => metadata.labels.status === 'deployed');
  let firstCrd;

  return {
    apply: (n) =>
      stack.apply(bundleInstance, {
        metadata: { name },
        spec: { provisionerClassName: OUR_CLASS, bundleName: `${name}-${n}` },
      }),
    async state() {
      const instance = await stack.handle(bundleInstance.kind, { name }).get();
      const objects = [
        ...(await list(stack, ConfigMap, { namespace })),
        ...(await list(stack, Service, { namespace })),
      ];
      const crd = await stack.handle(Crd, { name: `widgets.${name}.example` }).get();
      firstCrd ??= crd?.metadata.uid;
      return {
        instance: essence(instance),
        objects: objects.map((one) => ({ name: one.metadata.name, ...one.data, owned: ownedBy(instance, one) })),
        // Deleting it would have deleted every Widget.
        crd: crd && {
          same: crd.metadata.uid === firstCrd,
          owners: crd.metadata.ownerReferences,
          ...essence(crd).annotations,
        },
        deployed: (await deployed()).length,
        strayRevisions: (await revisions()).filter((secret) => !ownedBy(instance, secret)).length,
      };
    },
    reached: ({ instance, objects, strayRevisions }, n) =>
      n ? instance?.status?.installedBundleName === `${name}-${n}` : objects.length + strayRevisions === 0,
    // Failed revisions and rollbacks are described otherwise.
    artefacts: async () =>
      (await revisions())
        .map(({ data }) => JSON.parse(gunzipSync(Buffer.from(atob(data.release), 'base64'))))
        .filter(({ info }) => /^(Install|Upgrade) complete/.test(info.description))
        .map(({ chart }) => chart.metadata.name),
  };
};
