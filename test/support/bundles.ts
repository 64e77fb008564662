import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { ensureTools } from '../../cli/bootstrap/tools.js';
import { Bundle, BUNDLE_LABEL, BundleInstance, ConfigMap } from '../../controllers/kuberpak/kinds.ts';
import { commandLine } from '../../infra/sandbox/shell.ts';
import { startRegistry } from '../../infra/sandbox/stack/registry.ts';
import { eventually } from './eventually.ts';

export const OUR_CLASS = 'kuberpak.io/registry+v1';
export const STORAGE = 'kuberpak-system';

/** A registry, the real Helm behind a script that notes each start, and the ways to handle Bundles and instances. */
export function useBundles(world) {
  const bundles = new Bundles(world);
  beforeAll(() => bundles.start());
  return bundles;
}

export class Bundles {
  constructor(world) {
    this.world = world;
  }

  async start() {
    const { workspace } = this.world.stack;
    this.registry = await startRegistry(workspace);
    this.program = (await ensureTools(['helm'])).helm;
    this.log = workspace.path('helm.log');
    writeFileSync(this.log, '');
    const script = `#!/bin/sh\necho "$$ $*" >> ${commandLine(this.log)}\nexec ${commandLine(this.program)} "$@"\n`;
    writeFileSync(workspace.path('helm'), script, { mode: 0o755 });
  }

  startSteward(env = {}) {
    return this.world.startSteward({
      args: ['--controllers', 'bundle,bundle-instance'],
      env: { STEWARD_HELM_PROGRAM: this.world.stack.workspace.path('helm'), ...env },
    });
  }

  /** Steward's starts of Helm for a release. */
  runs(name) {
    const lines = readFileSync(this.log, 'utf8').split('\n');
    return lines
      .map((line) => line.split(' '))
      .filter((words) => words.at(-2) === name)
      .map(([pid, verb, ...args]) => ({ pid: Number(pid), verb, args }));
  }

  /** Helm, as a person runs it. */
  async helm(args, program = this.program) {
    const { workspace, kubernetes } = this.world.stack;
    const options = { env: { ...workspace.env, KUBECONFIG: kubernetes.kubeconfig }, maxBuffer: Infinity };
    return (await promisify(execFile)(program, args, options)).stdout;
  }

  /** Gives the image's reference. */
  async push(name, files) {
    const image = `${this.registry.host}/${name}:latest`;
    await this.registry.crane.push(image, { layers: [files] });
    return image;
  }

  create(name, spec) {
    return this.world.create('bundle', Bundle, {
      metadata: { name },
      spec: { provisionerClassName: OUR_CLASS, ...spec },
    });
  }

  async unpacked(name, files) {
    const bundle = await this.create(name, { image: await this.push(name, files) });
    await bundle.reaches({ status: { phase: 'Unpacked', conditions: [{ type: 'Unpacked' }] } });
    return bundle;
  }

  /** A Bundle of another class, with ConfigMaps such as its provisioner would write. An object may be a finished gzip. */
  async filled(name, packageName, objects, data = {}) {
    for (const [index, object] of objects.entries()) {
      const gzip = Buffer.isBuffer(object) ? object : gzipSync(JSON.stringify(object));
      await this.world.add(ConfigMap, {
        metadata: { namespace: STORAGE, name: `${name}-${index}`, labels: { [BUNDLE_LABEL]: name } },
        data: { 'package-name': packageName, ...data },
        binaryData: { object: gzip.toString('base64') },
      });
    }
    return this.create(name, { provisionerClassName: 'other', image: 'unused' });
  }

  mapsOf(name) {
    return this.world.api.list(ConfigMap, { namespace: STORAGE, labelSelector: `${BUNDLE_LABEL}=${name}` });
  }

  async instance(name, bundleName, annotations) {
    const { world } = this;
    const instance = await world.create('bundle-instance', BundleInstance, {
      metadata: { name, annotations },
      spec: { provisionerClassName: OUR_CLASS, bundleName },
    });
    return Object.assign(instance, {
      switchTo: (other) => instance.patch({ spec: { bundleName: other } }),

      /** Waits for a condition about the current generation, and gives its message. */
      reports: (reason, message = '') =>
        eventually(async () => {
          const { metadata, status } = await instance.get();
          const truth = reason === 'InstallationSucceeded' ? 'True' : 'False';
          const about = { type: 'Installed', observedGeneration: metadata.generation };
          const abnormal = {
            type: expect.stringMatching(/^(Stalled|Reconciling)$/),
            observedGeneration: metadata.generation,
          };
          expect(status?.conditions).toMatchObject([
            { ...about, status: truth, reason, message: expect.stringMatching(message) },
            ...(truth === 'True' ? [] : [abnormal]),
          ]);
          // The pass sets this last. Upstream's CRD does not have it.
          expect([undefined, metadata.generation]).toContain(status.observedGeneration);
          return status.conditions[0].message;
        }),
      installs: () => instance.reports('InstallationSucceeded'),

      async secrets() {
        const query = { labelSelector: `owner=helm,name=${name}` };
        const { items } = await world.api.connection.json({ path: '/api/v1/secrets', query });
        return items.sort((a, b) => a.metadata.labels.version - b.metadata.labels.version);
      },
      /** The status of each revision. */
      revisions: async () => (await instance.secrets()).map(({ metadata }) => metadata.labels.status),
    });
  }
}

/** The files of a bundle image with these objects. */
export function bundleFiles(packageName, objects) {
  const annotations = { 'operators.operatorframework.io.bundle.package.v1': packageName };
  const manifests = objects.map((object, index) => [path.join('manifests', `${index}.json`), JSON.stringify(object)]);
  return { 'metadata/annotations.yaml': JSON.stringify({ annotations }), ...Object.fromEntries(manifests) };
}

export function kindOf(group, kind, plural, scope = 'Namespaced', version = 'v1') {
  return { group, versions: [version], kind, plural, scope };
}

export const Crd = kindOf('apiextensions.k8s.io', 'CustomResourceDefinition', 'customresourcedefinitions', 'Cluster');
export const Csv = kindOf(
  'operators.coreos.com',
  'ClusterServiceVersion',
  'clusterserviceversions',
  'Namespaced',
  'v1alpha1',
);

/** A CRD that takes any fields. */
export function crdFor({ group, versions: [name], kind, plural, scope }) {
  const openAPIV3Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const versions = [{ name, served: true, storage: true, schema: { openAPIV3Schema } }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: Crd.kind,
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope, names: { kind, plural }, versions },
  };
}
