import { HELM_BINARY } from '../../../activities/helm/binary.ts';
import { Namespace, Secret } from '../../../activities/kubernetes/kinds.ts';
import { readRegistrySettings } from '../../../activities/registry/settings.ts';
import { readHelmSettings } from '../../../activities/release/settings.ts';
import { allow, defineModule, defineProvider } from '../../../index.ts';
import type { HealthCheck, HealthTest } from '../../../index.ts';
import { bundleInstance, helm } from '../bundle-instance.controller.ts';
import { bundle, bundles } from '../bundle.controller.ts';
import { BundleInstance, ConfigMap, PROVISIONER } from '../kinds.ts';
import { readStorageNamespace, STORAGE_NAMESPACE } from '../storage.ts';

const helmProvider = defineProvider({
  service: helm,
  configure(env) {
    const options = { ...readHelmSettings(env), storageNamespace: readStorageNamespace(env) };
    return {
      create: async (host) =>
        (await import('./release/activities.ts')).createHelmActivities(host.kubernetes(), options),
    };
  },
});

const bundleProvider = defineProvider({
  service: bundles,
  configure(env) {
    const settings = readRegistrySettings(env);
    return { create: async (host) => (await import('./unpack/activities.ts')).createBundleActivities(host, settings) };
  },
});

/** Another provisioner's object counts as healthy, unless that provisioner reports the condition as `False`. */
function healthBy(condition: string): HealthCheck {
  const isOurs: HealthTest = { field: ['spec', 'provisionerClassName'], equals: [PROVISIONER] };
  const isFalse: HealthTest = { all: [{ has: ['status'] }, { condition, status: 'False' }] };
  return { ready: { condition, status: 'True' }, appliesTo: { any: [isOurs, isFalse] } };
}

export default defineModule({
  controllers: new URL('..', import.meta.url),
  providers: [bundleProvider, helmProvider],
  rbac: {
    [bundle.name]: {
      registry: [
        allow(['list', 'create', 'delete'], ConfigMap, { namespace: STORAGE_NAMESPACE }),
        // The role needs no `create`: if it was granted permissions in that namespace, the namespace exists.
        allow(['get'], Namespace, { name: STORAGE_NAMESPACE }),
        // A Bundle can name pull secrets in any namespace.
        allow(['get'], Secret),
      ],
    },
    [bundleInstance.name]: {
      controller: [allow(['patch'], BundleInstance)],
      // A bundle may contain any object, and Kubernetes only lets an account grant permissions that it has itself.
      helm: [allow(['*'], { group: '*', plural: '*' })],
    },
  },
  binaries: [{ ...HELM_BINARY, role: helm.role }],
  health: { [bundle.name]: healthBy('Unpacked'), [bundleInstance.name]: healthBy('Installed') },
  replaces: [bundle, bundleInstance].map((controller) => ({
    controller,
    name: 'kuberpak',
    deployment: 'kuberpak-controller-manager',
    managers: ['kuberpak.io/registry+v1', 'manager'],
    remedy: 'Scale kuberpak to zero. Keep its CRDs and its namespace, which holds the unpacked Bundles.',
  })),
});
