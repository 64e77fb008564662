import { ConfigMap } from '../../controllers/kuberpak/kinds.ts';
import { bundleFiles, Crd, crdFor, Csv, kindOf } from './bundles.ts';
import { eventually } from './eventually.ts';

export const configMap = (name, data = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  data,
});

/** The API server refuses it, but only once Helm has begun. */
export const INVALID_SERVICE = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'invalid' },
  spec: { ports: [{ port: 70_000 }] },
};

/** A small operator with a CRD and a namespace of its own, so that tests can run side by side. */
export class Operator {
  constructor(bundles, name) {
    Object.assign(this, { bundles, world: bundles.world, name, namespace: `${name}-system` });
    this.Widget = kindOf(`${name}.example`, 'Widget', 'widgets');
    this.crd = crdFor(this.Widget);
    this.liveCrd = this.world.handle(Crd, this.crd.metadata);
    this.settings = this.live(ConfigMap, 'settings');
  }

  live(kind, name) {
    return this.world.handle(kind, { namespace: this.namespace, name });
  }

  objects(version, { crd = true, extra = [] } = {}) {
    const metadata = { name: `${this.name}.v${version}`, namespace: 'placeholder' };
    const csv = { apiVersion: `${Csv.group}/v1alpha1`, kind: Csv.kind, metadata, spec: { version: `${version}.0.0` } };
    return [csv, configMap('settings', { version: `${version}` }), ...(crd ? [this.crd] : []), ...extra];
  }

  /** Makes the Bundle `<name>-<version>`, from an image. */
  unpack(version, options) {
    return this.bundles.unpacked(`${this.name}-${version}`, bundleFiles(this.name, this.objects(version, options)));
  }

  /** The same, of another class, which is quicker. Gives its name. */
  async fill(version, options) {
    return (await this.bundles.filled(`${this.name}-${version}`, this.name, this.objects(version, options))).name;
  }

  /** Installs version 1, and creates a user's Widget. */
  async install({ annotations, ...options } = {}) {
    const instance = await this.bundles.instance(this.name, await this.fill(1, options), annotations);
    await instance.installs();
    await this.addWidget();
    return instance;
  }

  async addWidget() {
    const metadata = { namespace: 'default', name: 'precious' };
    this.widget = await eventually(() => this.world.api.create(this.Widget, { metadata, spec: { data: 42 } }));
  }

  async expectWidgetIntact() {
    expect((await this.liveCrd.get()).metadata.deletionTimestamp).toBeUndefined();
    expect(await this.world.api.get(this.Widget, this.widget.metadata)).toEqual(this.widget);
  }
}
