import path from 'node:path';
import { createBundleActivities } from '../../activities/bundle/index.ts';
import { bundles } from '../../workflows/bundle.ts';
import { defineProvider } from '../provider.ts';
import { requireWritable } from './data-folder.ts';
import { readRegistrySettings, registryClient } from './registry.ts';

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
