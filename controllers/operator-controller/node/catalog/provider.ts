import { Secret } from '../../../../activities/kubernetes/kinds.ts';
import { readRegistrySettings } from '../../../../activities/registry/settings.ts';
import { allow, defineProvider, type PolicyRule } from '../../../../index.ts';
import { V1Catalog } from '../../../catalogd/kinds.ts';
import { resolver } from '../../resolver.ts';
import { CA_FILE } from '../settings.ts';

const GLOBAL_PULL_SECRET = 'STEWARD_GLOBAL_PULL_SECRET';

/** What the `registry` role needs for the service `resolver`. */
export const RESOLVER_RULES: readonly PolicyRule[] = [
  allow(['list'], V1Catalog),
  allow(['get'], Secret, { objectSetting: GLOBAL_PULL_SECRET }),
];

export const resolverProvider = defineProvider({
  service: resolver,
  rateLimit: 50,
  configure(env) {
    const registry = readRegistrySettings(env);
    const pullSecret = env.ref(GLOBAL_PULL_SECRET);
    // Steward's own catalog server runs in this role, so its certificate is at hand and needs no CA.
    const trust = [CA_FILE, 'STEWARD_CATALOG_TLS_CERT_FILE'].flatMap((name) => env.text(name) ?? []);
    return {
      create: async (host) => (await import('./start.ts')).startResolver(host, { registry, pullSecret, trust }),
    };
  },
});
