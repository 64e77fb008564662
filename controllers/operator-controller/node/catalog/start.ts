import type { SecretRef } from '../../../../activities/registry/pull-secrets.ts';
import type { RegistrySettings } from '../../../../activities/registry/settings.ts';
import { registryClient } from '../../../../activities/registry/shared-client.ts';
import type { ProviderHost } from '../../../../index.ts';
import { aborted } from '../../../../lib/async.ts';
import { createResolverActivities } from './activities.ts';
import { listCatalogs } from './catalogs.ts';
import { CatalogHttp } from './http.ts';
import { CatalogReader } from './reader.ts';

interface ResolverSettings {
  registry: RegistrySettings;
  pullSecret: SecretRef | undefined;
  /** The files with the certificates that a catalog server may show. */
  trust: string[];
}

/** It touches neither the cluster nor the disk before its first step. */
export function startResolver(host: ProviderHost, { registry, pullSecret, trust }: ResolverSettings) {
  const { dataDir, limits, client } = registry;
  const api = host.kubernetes();
  const http = new CatalogHttp({ trust, stallTimeout: client.stallTimeout });
  const reader = new CatalogReader({ http, dataDir, limits, list: (signal) => listCatalogs(api, signal) });
  host.background(async (signal) => {
    await aborted(signal);
    reader.keepOnly([]);
    await http.close();
  });
  return createResolverActivities({ api, reader, pullSecret, registry: registryClient(host, registry) });
}
