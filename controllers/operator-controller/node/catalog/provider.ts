import { Secret } from '../../../../activities/kubernetes/kinds.ts';
import { readRegistrySettings, registryClient } from '../../../../activities/registry/settings.ts';
import { allow, defineProvider, type PolicyRule } from '../../../../index.ts';
import { aborted } from '../../../../lib/async.ts';
import { V1Catalog } from '../../../catalogd/kinds.ts';
import { resolver } from '../../resolver.ts';
import { createResolverActivities } from './activities.ts';
import { listCatalogs } from './catalogs.ts';
import { CA_FILE, CatalogHttp } from './http.ts';
import { CatalogReader } from './reader.ts';

const GLOBAL_PULL_SECRET = 'STEWARD_GLOBAL_PULL_SECRET';

/** What the `registry` role needs for the service `resolver`. */
export const RESOLVER_RULES: readonly PolicyRule[] = [
  allow(['list'], V1Catalog),
  allow(['get'], Secret, { objectSetting: GLOBAL_PULL_SECRET }),
];

/** It touches neither the cluster nor the disk before its first step. */
export const resolverProvider = defineProvider({
  service: resolver,
  rateLimit: 50,
  configure(env) {
    const settings = readRegistrySettings(env);
    const pullSecret = env.ref(GLOBAL_PULL_SECRET);
    // Steward's own catalog server runs in this role, so its certificate is at hand and needs no CA.
    const trust = [CA_FILE, 'STEWARD_CATALOG_TLS_CERT_FILE'].flatMap((name) => env.text(name) ?? []);
    return {
      create(host) {
        const { dataDir, limits, client } = settings;
        const api = host.kubernetes();
        const http = new CatalogHttp({ trust, stallTimeout: client.stallTimeout });
        const reader = new CatalogReader({ http, dataDir, limits, list: (signal) => listCatalogs(api, signal) });
        host.background(async (signal) => {
          await aborted(signal);
          reader.keepOnly([]);
          await http.close();
        });
        return createResolverActivities({ api, reader, pullSecret, registry: registryClient(host, settings) });
      },
    };
  },
});
