/** How the sweep drives `cluster-extension`: from nothing, and from a release that OLM has left. */
import { Revision } from '../../../activities/helm/revisions.ts';
import { clusterExtension } from '../../../controllers/operator-controller/cluster-extension.controller.ts';
import { ClusterExtension, OWNER_KIND, OWNER_NAME } from '../../../controllers/operator-controller/kinds.ts';
import { ClusterRole, ConfigMap, Deployment } from '../../../resources/kinds/index.ts';
import { jsonLines } from '../../support/extensions.ts';
import { configMap } from '../../support/operator.ts';
import { handOver, referenceTo, storeRevision, upstreamSecrets } from '../../support/take-over.ts';
import { essence, ownedBy, SPECS } from './sweep-scenarios.ts';

const versionOf = (n) => `${n}.0.0`;
/** Each version drops an object of the one before, and adds one. The last one drops the CRD too. */
const contentOf = (n) => ({ extra: [configMap(`only-${n}`)], ...(n === 3 && { crd: false }) });

async function publish(extensions, name) {
  const operator = extensions.package(name);
  await Promise.all([operator.prepare(), ...SPECS.map((n) => operator.add(versionOf(n), contentOf(n)))]);
  // The last spec can come right after any other.
  const stable = ['1.0.0', '2.0.0', { version: '3.0.0', skipRange: '<3.0.0' }];
  await (await operator.publish({ channels: { stable } })).settles('Converged');
  return operator;
}

function scenarioOf(stack, operator) {
  const { name, world, extension } = operator;
  const crds = new Set();

  return {
    apply: (n) => stack.apply(clusterExtension, operator.draft({ version: versionOf(n) })),
    attend: () => extension.rollOut(),
    async state() {
      const object = await extension.get();
      const lists = [ConfigMap, Deployment, ClusterRole].map((kind) =>
        world.api.list(kind, { labelSelector: `${OWNER_NAME}=${name}` }),
      );
      const secrets = await extension.secrets();
      const hadCrd = crds.size > 0;
      const crd = await operator.liveCrd.get();
      if (crd || hadCrd) crds.add(crd && !crd.metadata.deletionTimestamp ? crd.metadata.uid : 'deleted');
      const state = {
        extension: essence(object),
        // A ClusterRole's name has a hash that no two runs share, so it is known by its rules.
        objects: (await Promise.all(lists))
          .flat()
          .map((one) => [one.rules ?? one.metadata.name, one.data ?? one.spec?.template, ownedBy(object, one)])
          .map((parts) => JSON.stringify(parts))
          .sort(),
        // With an owner, the CRD would be deleted with the extension.
        crdOwners: crd?.metadata.ownerReferences,
        deployed: secrets.filter(({ metadata }) => metadata.labels.status === 'deployed').length,
        strayRevisions: secrets.filter((secret) => !ownedBy(object, secret)).length,
      };
      return JSON.parse(JSON.stringify(state).replaceAll(/@sha256:[\da-f]{64}/g, '@<digest>'));
    },
    reached: ({ extension: object, objects, deployed, strayRevisions }, n) =>
      n
        ? object?.status?.install?.bundle.version === versionOf(n) && deployed === 1
        : objects.length + strayRevisions === 0,
    artefacts: async () =>
      (await extension.secrets())
        .map((secret) => new Revision(secret))
        .filter((revision) => /^(deployed|superseded)$/.test(revision.status) && !revision.isRollback)
        .map(({ chart }) => chart.version),
    invariant() {
      if (crds.size > 1 || crds.has('deleted'))
        throw new Error(`the CRD was deleted, and every Widget with it: ${[...crds].join(', ')}`);
    },
  };
}

export const extensionScript = (stack, world) => async (name) =>
  scenarioOf(stack, await publish(world.extensions, name));

/** The first spec finds version 1 installed by OLM. */
export const takeOverScript = (stack, world) => async (name) => {
  const operator = await publish(world.extensions, name);
  const scenario = scenarioOf(stack, operator);
  let left, lost;

  return {
    ...scenario,
    async apply(n) {
      if (left) return scenario.apply(n);
      const draft = operator.draft({ version: versionOf(1) });
      const { extension, populated } = await handOver(world.extensions, draft, (one) => leaveRelease(operator, one));
      left = populated;
      return extension;
    },
    async state() {
      // In this order, a take-over that ends between the reads is not mistaken for a loss.
      const upstream = await upstreamSecrets(operator.world, name);
      const ours = await operator.extension.revisions();
      const { uid, deletionTimestamp } = (await operator.extension.get())?.metadata ?? {};
      const isReplaced = ours.some((status) => /^(deployed|superseded)$/.test(status));
      if (upstream.length < left.secrets && !isReplaced && uid === left.uid && !deletionTimestamp) lost ??= ours;
      return { ...(await scenario.state()), upstream };
    },
    reached: (state, n) => state.upstream.length === 0 && scenario.reached(state, n),
    invariant() {
      scenario.invariant();
      if (lost) throw new Error(`OLM's Secrets were deleted while the revisions were ${JSON.stringify(lost)}`);
    },
  };
};

/** Creates the objects of version 1 but for its RBAC objects, and a release in two Secrets, as OLM would. */
async function leaveRelease(operator, extension) {
  const { name, namespace, world } = operator;
  const [csv, ...shipped] = operator.objects(versionOf(1), contentOf(1));
  const [{ spec, ...metadata }] = csv.spec.install.spec.deployments;
  const objects = [...shipped, { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec }].map((object) => ({
    ...object,
    metadata: {
      ...object.metadata,
      namespace: object === operator.crd ? undefined : namespace,
      labels: { [OWNER_KIND]: ClusterExtension.kind, [OWNER_NAME]: name },
      annotations: { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': namespace },
      ownerReferences: [referenceTo(extension)],
    },
  }));
  await world.kubectl(['create', '-f', '-'], { apiVersion: 'v1', kind: 'List', items: objects });
  const labels = {
    'olm.operatorframework.io/package-name': name,
    'olm.operatorframework.io/bundle-name': operator.bundleName(versionOf(1)),
    'olm.operatorframework.io/bundle-version': versionOf(1),
    'olm.operatorframework.io/bundle-reference': operator.entries.get(versionOf(1)).image,
  };
  const release = { name, namespace, version: 1, info: { status: 'deployed' }, manifest: jsonLines(objects), labels };
  const secrets = 2;
  await storeRevision(world, extension, release, secrets);
  return { uid: extension.metadata.uid, secrets };
}
