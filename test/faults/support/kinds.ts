/** A member for each built-in controller. */
import { V1Catalog } from '../../../controllers/catalogd/kinds.ts';
import { v1 } from '../../../controllers/catalogd/v1.ts';
import { v1alpha1 } from '../../../controllers/catalogd/v1alpha1.ts';
import { NodeVersion, ScalingGroup } from '../../../controllers/constellation/kinds.ts';
import { KeptnWorkload, KeptnWorkloadVersion } from '../../../controllers/keptn/kinds.ts';
import { APP_GUID, DROPLET_GUID, Image, ROLLED_OUT, StatefulSet } from '../../../controllers/kpack/kinds.ts';
import { Bundle, BundleInstance, ConfigMap } from '../../../controllers/kuberpak/kinds.ts';
import { ClusterExtension } from '../../../controllers/operator-controller/kinds.ts';
import { ChangePolicy } from '../../../resources/change-policy/kind.ts';
import { OUR_CLASS } from '../../support/bundles.ts';
import { catalogHandle } from '../../support/catalogs.ts';
import { statusOf } from '../../support/constellation.ts';
import { CATALOG_GROUP } from '../../support/extensions.ts';
import { REFERENCE } from '../../support/keptn.ts';
import { OLD, REBASED } from '../../support/kpack.ts';
import { configMap } from '../../support/operator.ts';
import { Member } from './member.ts';
import { catalogText, EDITIONS } from './outside.ts';

class Workload extends Member {
  constructor(outside, name) {
    super(outside, 'keptn-workload', KeptnWorkload, { namespace: 'default', name });
  }

  write() {
    return this.apply({ spec: { app: 'shop', version: `${this.release}`, resourceReference: REFERENCE } });
  }

  async expectReleased({ metadata: { uid }, status }) {
    expect(status?.currentVersion).toBe(`${this.release}`);
    const version = await this.world.api.get(KeptnWorkloadVersion, {
      ...this.ref,
      name: `${this.name}-${this.release}`,
    });
    expect(version).toMatchObject({ metadata: { ownerReferences: [{ uid }] }, spec: { version: `${this.release}` } });
  }

  async expectRemoved() {
    const versions = await this.world.api.list(KeptnWorkloadVersion);
    expect(versions.filter(({ spec }) => spec.workloadName === this.name)).toEqual([]);
  }
}

class App extends Member {
  constructor(outside, name) {
    super(outside, 'kpack-image', Image, { namespace: 'default', name });
  }

  get image() {
    return `registry.example/${this.name}:${this.release}`;
  }

  async prepare() {
    const labels = { [APP_GUID]: this.name };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'opi', image: OLD }] } };
    this.outside.cf.droplets.set(this.name, OLD);
    this.set = await this.world.add(StatefulSet, {
      metadata: { namespace: 'cf-workloads', name: this.name, labels },
      spec: { selector: { matchLabels: labels }, template },
    });
  }

  async write() {
    await this.apply({ metadata: { labels: { [APP_GUID]: this.name, [DROPLET_GUID]: this.name } } });
    await this.patchStatus({ ...REBASED, latestImage: this.image });
  }

  async expectReleased({ metadata }) {
    expect(metadata.annotations?.[ROLLED_OUT]).toBe(`${this.name}=${this.image}`);
    expect({
      droplet: this.outside.cf.droplets.get(this.name),
      running: (await this.set.get()).spec.template.spec.containers[0].image,
    }).toEqual({ droplet: this.image, running: this.image });
  }
}

class Group extends Member {
  constructor(outside, name, cloud) {
    super(outside, 'scaling-group', ScalingGroup, { name });
    this.cloud = outside.clouds[cloud];
    this.version = this.world.handle(NodeVersion, { name });
  }

  get image() {
    return this.cloud.image(1 + (this.release % 9));
  }

  async prepare() {
    this.groupId = this.cloud.addGroup(this.name, { image: this.cloud.image(1) });
  }

  async write() {
    this.cloud.addImage(this.image);
    await this.apply({ spec: { image: this.image } }, this.version);
    await this.apply({ spec: { nodeImage: this.name, groupId: this.groupId } });
  }

  async expectReleased({ status }) {
    expect(status).toMatchObject(statusOf(this.image));
    expect(this.cloud.imageOf(this.groupId)).toBe(this.image);
  }
}

class Catalog extends Member {
  hasFinalizer = true;

  constructor(outside, name, dialect) {
    super(outside, dialect.controller, dialect.kind, { name });
    this.type = dialect === v1 ? 'Image' : 'image';
    this.served = () => catalogHandle(this.world, dialect, name).from(outside.replica);
  }

  get repository() {
    return `${this.outside.links.registry.address}/catalog-${this.release % EDITIONS}`;
  }

  write() {
    return this.apply({ spec: { source: { type: this.type, image: { ref: `${this.repository}:latest` } } } });
  }

  async expectReleased({ status }) {
    const { ref, resolvedRef = ref } = status?.resolvedSource?.image ?? {};
    expect(resolvedRef).toContain(`${this.repository}@`);
    expect(await this.served()).toMatchObject({ status: 200, text: catalogText(this.release % EDITIONS) });
  }

  async expectRemoved() {
    expect((await this.served()).status).toBe(404);
  }
}

class Unpacked extends Member {
  constructor(outside, name) {
    super(outside, 'bundle', Bundle, { name });
  }

  write() {
    const image = `${this.outside.links.registry.address}/bundle-${this.release % EDITIONS}:latest`;
    return this.apply({ spec: { provisionerClassName: OUR_CLASS, image } });
  }

  async expectReleased({ metadata: { uid, generation }, status }) {
    expect(status).toMatchObject({ phase: 'Unpacked', observedGeneration: generation });
    const map = {
      metadata: { ownerReferences: [{ uid }] },
      data: { 'bundle-version': `${this.release % EDITIONS}.0.0` },
    };
    // Two objects, and their index.
    expect(await this.outside.bundles.mapsOf(this.name)).toMatchObject([map, map, map]);
  }

  async expectRemoved() {
    expect(await this.outside.bundles.mapsOf(this.name)).toEqual([]);
  }
}

class Instance extends Member {
  constructor(outside, name) {
    super(outside, 'bundle-instance', BundleInstance, { name });
    this.settings = this.world.handle(ConfigMap, { namespace: `${name}-system`, name: 'settings' });
  }

  get bundleName() {
    return `${this.name}-${this.release % EDITIONS}`;
  }

  async prepare() {
    for (let edition = 0; edition < EDITIONS; edition++) {
      const objects = [configMap('settings', { from: `${this.name}-${edition}` })];
      await this.outside.bundles.filled(`${this.name}-${edition}`, this.name, objects);
    }
  }

  write() {
    return this.apply({ spec: { provisionerClassName: OUR_CLASS, bundleName: this.bundleName } });
  }

  async expectReleased({ metadata, status }) {
    const installed = { status: 'True', observedGeneration: metadata.generation };
    expect(status).toMatchObject({ installedBundleName: this.bundleName, conditions: [installed] });
    expect((await this.settings.get())?.data).toEqual({ from: this.bundleName });
    expectOneDeployed(await this.#revisions());
  }

  async expectRemoved() {
    expect([await this.settings.get(), await this.#revisions()]).toEqual([undefined, []]);
  }

  async #revisions() {
    const query = { labelSelector: `owner=helm,name=${this.name}` };
    const { items } = await this.world.api.connection.json({ path: '/api/v1/secrets', query });
    const labels = items.map(({ metadata }) => metadata.labels);
    return labels.sort((a, b) => a.version - b.version).map(({ status }) => status);
  }
}

/** Each has a catalog of its own. It is SelfCertified, because the editions come round again. */
class Extension extends Member {
  constructor(outside, name) {
    super(outside, 'cluster-extension', ClusterExtension, { name });
    this.catalog = this.world.handle(V1Catalog, { name });
    this.settings = this.world.handle(ConfigMap, { namespace: name, name: 'settings' });
    this.revisions = outside.bundles.extension(name).revisions;
  }

  get version() {
    return `${this.release % EDITIONS}.0.0`;
  }

  async prepare() {
    await this.world.namespace(this.name);
  }

  async write() {
    const labels = { [CATALOG_GROUP]: this.name };
    const image = { ref: `${this.outside.links.registry.address}/operators:latest` };
    await this.apply({ metadata: { labels }, spec: { source: { type: 'Image', image } } }, this.catalog);
    const catalog = {
      packageName: 'operator',
      version: this.version,
      selector: { matchLabels: labels },
      upgradeConstraintPolicy: 'SelfCertified',
    };
    await this.apply({ spec: { namespace: this.name, source: { sourceType: 'Catalog', catalog } } });
  }

  async expectReleased({ metadata, status }) {
    const done = { type: 'Progressing', reason: 'Succeeded', observedGeneration: metadata.generation };
    expect(status?.conditions).toContainEqual(expect.objectContaining(done));
    expect(status.install.bundle.version).toBe(this.version);
    expect((await this.settings.get())?.data).toEqual({ version: this.version });
    expectOneDeployed(await this.revisions());
  }

  async expectRemoved() {
    expect([await this.settings.get(), await this.revisions()]).toEqual([undefined, []]);
  }
}

function expectOneDeployed(revisions) {
  expect(revisions.slice(revisions.indexOf('deployed'))).toEqual(['deployed']);
}

/** It selects no group, because the other members' edits must not wait. rollout.ts has a policy that holds changes. */
class Policy extends Member {
  constructor(outside, name) {
    super(outside, 'change-policy', ChangePolicy, { name });
  }

  write() {
    const [selector, waves] = [{ matchLabels: { policy: this.name } }, [{ name: `wave-${this.release}` }]];
    return this.apply({ spec: { controller: 'scaling-group', selector, waves } });
  }

  async expectReleased({ status }) {
    expect(status).toMatchObject({ phase: 'Idle', waves: [{ name: `wave-${this.release}`, total: 0 }] });
  }
}

export const FAMILIES = {
  workload: (outside, name) => new Workload(outside, name),
  app: (outside, name) => new App(outside, name),
  aws: (outside, name) => new Group(outside, name, 'aws'),
  gcp: (outside, name) => new Group(outside, name, 'gcp'),
  azure: (outside, name) => new Group(outside, name, 'azure'),
  alphaCatalog: (outside, name) => new Catalog(outside, name, v1alpha1),
  catalog: (outside, name) => new Catalog(outside, name, v1),
  bundle: (outside, name) => new Unpacked(outside, name),
  instance: (outside, name) => new Instance(outside, name),
  extension: (outside, name) => new Extension(outside, name),
  policy: (outside, name) => new Policy(outside, name),
};
