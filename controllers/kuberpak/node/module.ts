import { HELM_BINARY } from '../../../activities/helm/binary.ts';
import { Namespace, Secret } from '../../../activities/kubernetes/kinds.ts';
import { allow, defineModule } from '../../../index.ts';
import { bundleInstance, helm } from '../bundle-instance.controller.ts';
import { bundle } from '../bundle.controller.ts';
import { Bundle, BundleInstance, ConfigMap } from '../kinds.ts';
import { STORAGE_NAMESPACE } from '../storage.ts';
import { helmProvider } from './release/provider.ts';
import { bundleProvider } from './unpack/provider.ts';

export default defineModule({
  controllers: new URL('..', import.meta.url),
  providers: [bundleProvider, helmProvider],
  rbac: {
    [bundle.name]: {
      controller: [allow(['patch'], Bundle, { subresource: 'status' })],
      registry: [
        allow(['list', 'create', 'delete'], ConfigMap, { namespace: STORAGE_NAMESPACE }),
        // It needs no `create`: if permissions were granted in that namespace, the namespace exists.
        allow(['get'], Namespace, { name: STORAGE_NAMESPACE }),
        // A Bundle names the namespace of each of its pull secrets.
        allow(['get'], Secret),
      ],
    },
    [bundleInstance.name]: {
      controller: [allow(['patch'], BundleInstance, { subresource: 'status' }), allow(['patch'], BundleInstance)],
      // A bundle may hold any object, and Kubernetes lets nobody grant a permission that they lack themselves.
      helm: [allow(['*'], { group: '*', plural: '*' })],
    },
  },
  binaries: [{ ...HELM_BINARY, role: helm.role }],
  replaces: [bundle, bundleInstance].map((controller) => ({
    controller,
    name: 'kuberpak',
    deployment: 'kuberpak-controller-manager',
    managers: ['kuberpak.io/registry+v1', 'manager'],
    remedy: 'Scale kuberpak to zero. Keep its CRDs and its namespace, which holds the unpacked Bundles.',
  })),
});
