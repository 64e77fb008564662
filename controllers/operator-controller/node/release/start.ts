import path from 'node:path';
import { requireWritable } from '../../../../activities/registry/data-dir.ts';
import type { SecretRef } from '../../../../activities/registry/pull-secrets.ts';
import type { RegistrySettings } from '../../../../activities/registry/settings.ts';
import { registryClient } from '../../../../activities/registry/shared-client.ts';
import type { HelmSettings } from '../../../../activities/release/settings.ts';
import type { ProviderHost } from '../../../../index.ts';
import { createReleaseActivities } from './activities.ts';
import { bundlePuller } from './bundles.ts';
import { OldReleases } from './old-release.ts';
import { ObjectWatcher } from './watcher.ts';

const SCRATCH = 'bundles';

interface ReleaseSettings {
  helm: HelmSettings;
  registry: RegistrySettings;
  pullSecret: SecretRef | undefined;
  olmNamespace: string;
}

export function startReleases(host: ProviderHost, { helm, registry, pullSecret, olmNamespace }: ReleaseSettings) {
  requireWritable(registry.dataDir, SCRATCH);
  const api = host.kubernetes();
  const pull = { limits: registry.limits, scratch: path.join(registry.dataDir, SCRATCH), pullSecret };
  const pullBundle = bundlePuller(api, registryClient(host, registry), pull);
  const context = { api, pullBundle, oldReleases: new OldReleases(api, olmNamespace), timeLimit: helm.timeLimit };
  host.background((signal) => new ObjectWatcher(host, context, signal).run());
  return createReleaseActivities(context, helm);
}
