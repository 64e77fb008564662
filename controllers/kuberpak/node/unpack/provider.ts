import path from 'node:path';
import { createBundleActivities } from './activities.ts';
import { bundles } from '../../bundle.controller.ts';
import { defineProvider } from '../../../../workers/provider.ts';
import { requireWritable } from '../../../../workers/providers/data-folder.ts';
import { readRegistrySettings, registryClient } from '../../../../workers/providers/registry.ts';

const SCRATCH = 'bundles';

export const bundleProvider = defineProvider({
  service: bundles,
  configure(env) {
    const settings = readRegistrySettings(env);
    const { limits, dataDir } = settings;
    return {
      create(host) {
        requireWritable(dataDir, SCRATCH);
        return createBundleActivities({
          api: host.cluster(),
          registry: registryClient(host, settings),
          limits,
          scratch: path.join(dataDir, SCRATCH),
        });
      },
    };
  },
});
