import { readRegistrySettings } from '../../../../activities/registry/settings.ts';
import { readHelmSettings } from '../../../../activities/release/settings.ts';
import { defineProvider } from '../../../../index.ts';
import { release } from '../../release.ts';
import { OLM_NAMESPACE } from '../settings.ts';

export const releaseProvider = defineProvider({
  service: release,
  configure(env) {
    const settings = {
      helm: readHelmSettings(env),
      registry: readRegistrySettings(env),
      pullSecret: env.ref('STEWARD_GLOBAL_PULL_SECRET'),
      olmNamespace: env.namespace(OLM_NAMESPACE.setting) ?? OLM_NAMESPACE.default,
    };
    return { create: async (host) => (await import('./start.ts')).startReleases(host, settings) };
  },
});
