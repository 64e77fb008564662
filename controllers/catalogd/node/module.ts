import { Secret } from '../../../activities/kubernetes/kinds.ts';
import { readRegistrySettings } from '../../../activities/registry/settings.ts';
import { allow, defineModule, defineProvider, OWN_NAMESPACE } from '../../../index.ts';
import { clusterCatalogV1 } from '../cluster-catalog-v1.controller.ts';
import { clusterCatalog } from '../cluster-catalog.controller.ts';
import { catalogs } from '../reconciler.ts';
import { GLOBAL_PULL_SECRET } from '../settings.ts';
import { readServingSettings } from './server/settings.ts';

const provider = defineProvider({
  service: catalogs,
  rateLimit: 50,
  configure(env) {
    const [registry, serving] = [readRegistrySettings(env), readServingSettings(env)];
    return { create: async (host) => (await import('./start.ts')).startCatalogs(host, registry, serving) };
  },
});

export default defineModule({
  controllers: new URL('..', import.meta.url),
  providers: [provider],
  rbac: {
    [clusterCatalog.name]: {
      registry: [
        allow(['get', 'list', 'watch'], clusterCatalog.kind),
        allow(['get'], Secret, { namespace: OWN_NAMESPACE }),
      ],
    },
    [clusterCatalogV1.name]: {
      registry: [
        allow(['get', 'list', 'watch'], clusterCatalogV1.kind),
        allow(['get'], Secret, { objectSetting: GLOBAL_PULL_SECRET }),
      ],
    },
  },
  health: {
    [clusterCatalog.name]: { ready: { condition: 'Unpacked', status: 'True' } },
    // Unlike `Serving`, this also holds for a catalog that is unavailable on purpose, and not while old content is served.
    [clusterCatalogV1.name]: { ready: { condition: 'Progressing', status: 'True', reason: 'Succeeded' } },
  },
  replaces: [clusterCatalog, clusterCatalogV1].map((controller) => ({
    controller,
    name: 'catalogd',
    deployment: 'catalogd-controller-manager',
    managers: ['catalogd', 'manager'],
    remedy:
      'Scale catalogd to zero and delete its mutating webhook. Before turning it off in the Helm chart of OLM, annotate ' +
      'the CRD with helm.sh/resource-policy=keep, or every catalog is deleted with it.',
  })),
});
