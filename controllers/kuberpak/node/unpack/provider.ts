import path from 'node:path';
import { createBundleActivities } from './activities.ts';
import { bundles } from '../../bundle.controller.ts';
import { defineProvider } from '../../../../workers/program/provider.ts';
import { requireWritable } from '../../../../activities/registry/data-dir.ts';
import { readRegistrySettings, registryClient } from '../../../../activities/registry/settings.ts';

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
