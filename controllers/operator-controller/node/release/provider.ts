import path from 'node:path';
import { requireWritable } from '../../../../activities/registry/data-dir.ts';
import { readRegistrySettings, registryClient } from '../../../../activities/registry/settings.ts';
import { readHelmSettings } from '../../../../activities/release/settings.ts';
import { defineProvider } from '../../../../index.ts';
import { release } from '../../release.ts';
import { createReleaseActivities } from './activities.ts';
import { bundlePuller } from './bundles.ts';
import { OLM_NAMESPACE, OldReleases } from './old-release.ts';
import { ObjectWatcher } from './watcher.ts';

const SCRATCH = 'bundles';

export const releaseProvider = defineProvider({
  service: release,
  configure(env) {
    const [helm, registry] = [readHelmSettings(env), readRegistrySettings(env)];
    const scratch = path.join(registry.dataDir, SCRATCH);
    const pull = { limits: registry.limits, scratch, pullSecret: env.ref('STEWARD_GLOBAL_PULL_SECRET') };
    const olmNamespace = env.namespace(OLM_NAMESPACE.setting) ?? OLM_NAMESPACE.default;
    return {
      create(host) {
        requireWritable(registry.dataDir, SCRATCH);
        const api = host.kubernetes();
        const pullBundle = bundlePuller(api, registryClient(host, registry), pull);
        const context = { api, pullBundle, oldReleases: new OldReleases(api, olmNamespace), timeLimit: helm.timeLimit };
        host.background((signal) => new ObjectWatcher(host, context, signal).run());
        return createReleaseActivities(context, helm);
      },
    };
  },
});
