/** Starts what the `registry` role runs for catalogs: the store, the puller and the server. */
import { RegistryClient } from '../../../activities/registry/client.ts';
import { requireWritable } from '../../../activities/registry/data-dir.ts';
import type { RegistrySettings } from '../../../activities/registry/settings.ts';
import { codeOf, messageOf, SettingError, type ProviderHost } from '../../../index.ts';
import { aborted } from '../../../lib/async.ts';
import { v1 } from '../v1.ts';
import { v1alpha1 } from '../v1alpha1.ts';
import { createCatalogActivities } from './activities.ts';
import { createPuller } from './puller.ts';
import { FirstFill } from './server/first-fill.ts';
import { Replica } from './server/replica.ts';
import { ServedCache } from './server/served-cache.ts';
import { startCatalogServer } from './server/server.ts';
import { TLS_SETTINGS, type ServingSettings } from './server/settings.ts';
import { CatalogStore } from './store/store.ts';

export function startCatalogs(
  host: ProviderHost,
  { dataDir, limits, client }: RegistrySettings,
  serving: ServingSettings,
) {
  requireWritable(dataDir, 'catalogs');
  // The process's shared client closes before the server does, and the last requests may still need a pull.
  const registry = new RegistryClient(client);
  const store = new CatalogStore({ dataDir, limits, registry });
  const puller = createPuller(host.kubernetes(), registry, store);
  const catalogApis = [v1alpha1, v1].filter(({ controller }) => host.configs.has(controller));
  const replica = new Replica(catalogApis, { host, store, puller, servedCache: new ServedCache(dataDir) });

  host.background(async (signal) => {
    await (catalogApis.length > 0 ? serve(replica, serving, host, signal) : aborted(signal));
    await store.close();
    await registry.close();
  });
  return createCatalogActivities(puller, replica);
}

async function serve(
  replica: Replica,
  { listener, fillTimeout }: ServingSettings,
  host: ProviderHost,
  signal: AbortSignal,
): Promise<void> {
  const firstFill = new FirstFill(replica, fillTimeout, host.log);
  const markReady = host.servingCheck('catalog server', () => firstFill.progress);
  const onError = (error: unknown) => host.log.warn({ error: messageOf(error) }, 'the catalog server met an error');
  const onServed = host.counter('steward_catalog_requests_total', 'Requests to the catalog server.', 'api', 'status');
  const options = { ...listener, catalogs: replica, onError, onServed };
  // Listen first, so that a second process that was started by mistake exits before it touches the data folder.
  const server = await startCatalogServer(options).catch((error: unknown) => {
    throw new SettingError(codeOf(error) ? 'STEWARD_CATALOG_ADDRESS' : TLS_SETTINGS, messageOf(error));
  });
  host.log.info({ address: listener.host, port: server.port }, 'serving catalogs');

  const synced = Promise.withResolvers<void>();
  void synced.promise.then(() => firstFill.wait(signal)).then(markReady);
  // The replica outlasts the server, so that it can answer the last requests.
  const closed = new AbortController();
  const closing = aborted(signal)
    .then(() => server.close(host.drainTimeout / 4))
    .then(() => closed.abort());
  await Promise.all([replica.run(closed.signal, synced.resolve), closing]);
}
