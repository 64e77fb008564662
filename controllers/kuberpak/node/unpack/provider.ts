import path from 'node:path';
import { requireWritable } from '../../../../activities/registry/data-dir.ts';
import { readRegistrySettings, registryClient } from '../../../../activities/registry/settings.ts';
import { defineProvider } from '../../../../index.ts';
import { bundles } from '../../bundle.controller.ts';
import { createBundleActivities } from './activities.ts';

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
          api: host.kubernetes(),
          registry: registryClient(host, settings),
          limits,
          scratch: path.join(dataDir, SCRATCH),
        });
      },
    };
  },
});
