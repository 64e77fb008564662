/** Operators, catalogs and ClusterExtensions for the tests. Only `useExtensions` needs Jest. */
import assert from 'node:assert/strict';
import { V1Catalog } from '../../controllers/catalogd/kinds.ts';
import { catalogImage } from '../../controllers/catalogd/node/demo.ts';
import { ClusterExtension, OWNER_NAME } from '../../controllers/operator-controller/kinds.ts';
import { ConfigMap, Deployment, Secret } from '../../resources/kinds/index.ts';
import { bundleFiles, Bundles, Crd, crdFor, Csv, kindOf } from './bundles.ts';
import { eventually } from './eventually.ts';
import { configMap } from './operator.ts';

export const EXTENSION_CONTROLLERS = ['cluster-catalog-v1', 'cluster-extension'];

/** An extension selects only the catalogs of its own test by this label, so that tests can run side by side. */
export const CATALOG_GROUP = 'catalog-group';

const INSTALL_MODES = ['OwnNamespace', 'SingleNamespace', 'MultiNamespace', 'AllNamespaces'];

export function useExtensions(world) {
  const extensions = new Extensions(world);
  beforeAll(() => extensions.start());
  return extensions;
}

/** A registry and a Helm whose starts are counted by `runs`, as for Bundles, with the ways to handle extensions. */
export class Extensions extends Bundles {
  startSteward(env = {}, controllers = EXTENSION_CONTROLLERS) {
    return this.world.startSteward({
      args: ['--controllers', controllers.join(',')],
      env: { STEWARD_HELM_PROGRAM: this.world.stack.workspace.path('helm'), ...env },
    });
  }

  package(name) {
    return new OperatorPackage(this, name);
  }

  /** Creates or changes a ClusterCatalog, and waits until Steward serves these entries. Returns its handle. */
  async serve(name, metas, { group = name, priority } = {}) {
    const repository = `${this.registry.host}/catalogs/${name}`;
    const digest = await this.registry.crane.push(
      `${repository}:latest`,
      catalogImage({ 'all.json': jsonLines(metas) }),
    );
    const image = { ref: `${repository}@${digest}` };
    const draft = {
      metadata: { name, labels: { [CATALOG_GROUP]: group } },
      spec: { source: { type: 'Image', image }, priority },
    };
    const catalog = this.world.managed('cluster-catalog-v1', V1Catalog, { name });
    await ((await catalog.get()) ? catalog.patch(draft) : this.world.api.create(V1Catalog, draft));
    await catalog.reaches({ status: { resolvedSource: { image } } });
    return catalog;
  }

  /** Creates a ClusterExtension from a whole draft. */
  async createExtension(draft) {
    await this.world.api.create(ClusterExtension, draft);
    return this.extension(draft.metadata.name);
  }

  /** Every change to a catalog starts a pass of every extension, so those of finished tests slow down the next ones. */
  async deleteExtensions({ except } = {}) {
    for (const { metadata } of await this.world.api.list(ClusterExtension))
      if (metadata.name !== except) await this.world.api.delete(ClusterExtension, metadata);
  }

  /** A handle for a ClusterExtension that may not exist yet. */
  extension(name) {
    const { world } = this;
    const extension = world.managed('cluster-extension', ClusterExtension, { name });
    const owned = { labelSelector: `${OWNER_NAME}=${name}` };

    return Object.assign(extension, {
      /** Merges these fields into `spec.source.catalog`. */
      wants: (catalog) => extension.patch({ spec: { source: { catalog } } }),

      /** Waits for a condition about the current generation whose message matches every pattern. Returns the message. */
      has: (type, status, reason, ...patterns) =>
        eventually(async () => conditionIn(await extension.get(), { type, status, reason }, patterns)),

      /** Waits until `Progressing` reports an error that a later pass may get past. */
      retries: (...patterns) => extension.has('Progressing', 'True', 'Retrying', ...patterns),

      /** Waits until this version is installed, and nothing else is wanted. */
      installs: (version) =>
        eventually(async () => {
          const object = await extension.get();
          conditionIn(object, { type: 'Progressing', status: 'True', reason: 'Succeeded' });
          conditionIn(object, { type: 'Installed', status: 'True', reason: 'Succeeded' });
          assert.equal(object.status.install?.bundle.version, version);
        }),

      deployments: () => world.api.list(Deployment, owned),

      /** Writes the status that the Deployment controller would, since the test cluster runs none. */
      async rollOut(statusOf = availableStatus) {
        for (const deployment of await extension.deployments())
          await world.handle(Deployment, deployment.metadata).patchStatus(statusOf(deployment));
      },

      /** Waits until this version is installed, lets its pods start, and waits until the extension has noticed. */
      async converges(version) {
        await extension.installs(version);
        await extension.rollOut();
        await extension.has('Available', 'True', 'Available');
        await extension.settles('Converged');
      },

      /** The verb of each start of Helm for this release. */
      helmStarts: () => this.runs(name).map(({ verb }) => verb),

      /** The Secrets of the release's revisions, oldest first. */
      async secrets() {
        const secrets = await world.api.list(Secret, { labelSelector: `owner=helm,name=${name}` });
        return secrets.sort((a, b) => a.metadata.labels.version - b.metadata.labels.version);
      },

      /** The status of each revision. */
      revisions: async () => (await extension.secrets()).map(({ metadata }) => metadata.labels.status),
    });
  }
}

/** A small operator with a CRD, a namespace and a catalog of its own. */
export class OperatorPackage {
  /** The `olm.bundle` entry of each version that was added, in that order. */
  entries = new Map();

  constructor(extensions, name) {
    Object.assign(this, { extensions, world: extensions.world, name, namespace: `${name}-system` });
    this.Widget = kindOf(`${name}.example`, 'Widget', 'widgets');
    this.crd = crdFor(this.Widget);
    this.liveCrd = this.world.handle(Crd, this.crd.metadata);
    this.settings = this.live(ConfigMap, 'settings');
    this.deployment = this.live(Deployment, 'operator');
    this.extension = extensions.extension(name);
  }

  live(kind, name) {
    return this.world.handle(kind, { namespace: this.namespace, name });
  }

  /** The operator's CRD, with this schema for its `spec`. */
  crdWith(spec) {
    const schema = { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', ...spec } } } };
    return { ...this.crd, spec: { ...this.crd.spec, versions: [{ ...this.crd.spec.versions[0], schema }] } };
  }

  bundleName(version) {
    return this.entries.get(version)?.name ?? `${this.name}.v${version}`;
  }

  /**
   * The manifests of a bundle: a ClusterServiceVersion, the ConfigMap `settings`, the CRD and the `extra` objects.
   * `crd` is another CRD, or false for none. `csv` has further fields for the ClusterServiceVersion's spec.
   */
  objects(version, { crd = this.crd, extra = [], modes = ['AllNamespaces'], csv } = {}) {
    const labels = { app: this.name };
    const pod = {
      serviceAccountName: 'operator',
      containers: [{ name: 'manager', image: `registry.example/${this.name}:${version}` }],
    };
    const deployment = {
      replicas: 1,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: pod },
    };
    const may = (group, resource) => [
      {
        serviceAccountName: 'operator',
        rules: [{ apiGroups: [group], resources: [resource], verbs: ['get', 'list'] }],
      },
    ];
    const spec = {
      version,
      installModes: INSTALL_MODES.map((type) => ({ type, supported: modes.includes(type) })),
      customresourcedefinitions: {
        owned: crd ? [{ name: crd.metadata.name, kind: crd.spec.names.kind, version: crd.spec.versions[0].name }] : [],
      },
      install: {
        strategy: 'deployment',
        spec: {
          deployments: [{ name: 'operator', spec: deployment }],
          permissions: may('coordination.k8s.io', 'leases'),
          clusterPermissions: may(this.Widget.group, 'widgets'),
        },
      },
      ...csv,
    };
    const metadata = { name: `${this.name}.v${version}` };
    return [
      { apiVersion: `${Csv.group}/v1alpha1`, kind: Csv.kind, metadata, spec },
      configMap('settings', { version }),
      ...(crd ? [crd] : []),
      ...extra,
    ];
  }

  /**
   * Pushes a bundle, or moves the tag of one that was added before. The next `publish` lists it. Besides the options
   * of `objects`, it takes whole `files`, further `properties`, and another `name` or `image` for the catalog.
   */
  async add(version, { files, properties = [], name = this.bundleName(version), image, ...options } = {}) {
    const repository = `${this.name}/v${version.replace('+', '-')}`;
    image ??= await this.extensions.push(repository, files ?? bundleFiles(this.name, this.objects(version, options)));
    const own = { type: 'olm.package', value: { packageName: this.name, version } };
    this.entries.set(version, {
      schema: 'olm.bundle',
      package: this.name,
      name,
      image,
      properties: [own, ...properties],
    });
    return this;
  }

  /**
   * The package's entries in a catalog.
   * @param channels The versions in each channel, each replacing the one before. In place of a version,
   *   `{ version, replaces, skips, skipRange }` gives the edges. Default: all versions, in the channel `stable`.
   * @param deprecations `{ package: message, channels: { name: message }, bundles: { version: message } }`.
   */
  metas({ channels = { stable: [...this.entries.keys()] }, deprecations } = {}) {
    const nameOf = (version) => version && this.bundleName(version);
    const entry = (one, index, all) => {
      const previous = all[index - 1]?.version ?? all[index - 1];
      const { version, replaces, skips, skipRange } =
        typeof one === 'string' ? { version: one, replaces: previous } : one;
      return { name: nameOf(version), replaces: nameOf(replaces), skips: skips?.map(nameOf), skipRange };
    };
    const about = (schema, name, message) => ({ reference: { schema, name }, message });
    const notices = [
      ...(deprecations?.package ? [about('olm.package', undefined, deprecations.package)] : []),
      ...Object.entries(deprecations?.channels ?? {}).map(([name, message]) => about('olm.channel', name, message)),
      ...Object.entries(deprecations?.bundles ?? {}).map(([one, message]) => about('olm.bundle', nameOf(one), message)),
    ];
    return [
      { schema: 'olm.package', name: this.name, defaultChannel: Object.keys(channels)[0] },
      ...Object.entries(channels).map(([name, versions]) => ({
        schema: 'olm.channel',
        package: this.name,
        name,
        entries: versions.map(entry),
      })),
      ...this.entries.values(),
      ...(deprecations ? [{ schema: 'olm.deprecations', package: this.name, entries: notices }] : []),
    ];
  }

  /** Serves `metas(options)` as the package's own catalog. With `catalog`, it is a further one that is also selected. */
  async publish({ catalog = this.name, priority, ...options } = {}) {
    const served = await this.extensions.serve(catalog, this.metas(options), { group: this.name, priority });
    if (catalog === this.name) this.catalog = served;
    return served;
  }

  /** A ClusterExtension for this package. Options besides `metadata` and `spec` go into `spec.source.catalog`. */
  draft({ metadata, spec, ...filter } = {}) {
    const catalog = { packageName: this.name, selector: { matchLabels: { [CATALOG_GROUP]: this.name } }, ...filter };
    return {
      apiVersion: `${ClusterExtension.group}/v1`,
      kind: ClusterExtension.kind,
      metadata: { name: this.name, ...metadata },
      spec: { namespace: this.namespace, source: { sourceType: 'Catalog', catalog }, ...spec },
    };
  }

  /** Creates the namespace, unless an earlier call did. */
  prepare() {
    return (this.prepared ??= this.world.namespace(this.namespace));
  }

  /** Creates the namespace and the extension `draft(options)`, and returns the extension's handle. */
  async create(options) {
    await this.prepare();
    return (this.extension = await this.extensions.createExtension(this.draft(options)));
  }

  /**
   * Publishes these bundles, given as `{ version: options of add }`, and installs the first one with its version pinned.
   * `options` are those of `draft`. Returns the extension's handle.
   */
  async install(bundles = { '1.0.0': {} }, options = {}) {
    for (const [version, bundle] of Object.entries(bundles)) await this.add(version, bundle);
    await this.publish();
    const [version] = Object.keys(bundles);
    await (await this.create({ version, ...options })).installs(version);
    return this.extension;
  }

  /** Creates a user's Widget. Returns a function that checks that it and its CRD are still as they were. */
  async addWidget(spec = { data: 42 }) {
    const metadata = { namespace: 'default', name: 'precious' };
    const widget = await eventually(() => this.world.api.create(this.Widget, { metadata, spec }));
    return async () => {
      assert.equal((await this.liveCrd.get()).metadata.deletionTimestamp, undefined);
      assert.deepEqual(await this.world.api.get(this.Widget, metadata), widget);
    };
  }

  /** Steward's writes to the operator's objects and to its release, without dry runs. */
  writes() {
    const isOurs = ({ resource, namespace, name = '' }) =>
      namespace === this.namespace ||
      name === this.crd.metadata.name ||
      // An Event is named `<extension>.<hash>`, and that hash may start with a "v" too.
      (resource !== 'events' && name.startsWith(`${this.name}.v`));
    return this.world
      .writes()
      .filter(({ objectRef, requestURI }) => isOurs(objectRef) && !requestURI.includes('dryRun'));
  }
}

export const jsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');

/** The status of a Deployment whose rollout has finished. */
export function availableStatus({ metadata, spec: { replicas } }) {
  return {
    observedGeneration: metadata.generation,
    replicas,
    updatedReplicas: replicas,
    readyReplicas: replicas,
    availableReplicas: replicas,
    conditions: [
      { type: 'Available', status: 'True', reason: 'MinimumReplicasAvailable' },
      { type: 'Progressing', status: 'True', reason: 'NewReplicaSetAvailable' },
    ],
  };
}

/** The status of a Deployment whose pods did not start in time. */
export function stuckStatus(deployment) {
  return {
    ...availableStatus(deployment),
    readyReplicas: 0,
    availableReplicas: 0,
    conditions: [
      { type: 'Available', status: 'False', reason: 'MinimumReplicasUnavailable' },
      { type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded' },
    ],
  };
}

/** Returns the message of the condition, or throws with the whole status. */
function conditionIn(object, { type, status, reason }, patterns = []) {
  const found = object?.status?.conditions?.find((condition) => condition.type === type);
  const says = (pattern) =>
    typeof pattern === 'string' ? found.message.includes(pattern) : pattern.test(found.message);
  const isCurrent = found && found.observedGeneration === object.metadata.generation;
  if (isCurrent && found.status === status && found.reason === reason && patterns.every(says)) return found.message;
  const wanted = [`${type}=${status}`, reason, ...patterns].join(' ');
  throw new Error(
    `expected ${wanted} at generation ${object?.metadata.generation}, but the status is ${JSON.stringify(object?.status, null, 1)}`,
  );
}
