import { requireWritable } from '../../../activities/registry/data-dir.ts';
import { readRegistrySettings, registryClient } from '../../../activities/registry/settings.ts';
import { codeOf, defineProvider, messageOf, SettingError } from '../../../index.ts';
import type { Environment, ProviderHost } from '../../../index.ts';
import { aborted } from '../../../lib/async.ts';
import { catalogs } from '../reconciler.ts';
import { readServerSettings } from '../settings.ts';
import { v1 } from '../v1.ts';
import { v1alpha1 } from '../v1alpha1.ts';
import { createCatalogActivities } from './activities.ts';
import { createPuller } from './puller.ts';
import { Replica } from './server/replica.ts';
import { ServedCache } from './server/served-cache.ts';
import { startCatalogServer, type CatalogServerOptions } from './server/server.ts';
import { CatalogStore } from './store/store.ts';

type Listener = Pick<CatalogServerOptions, 'host' | 'port' | 'tls'>;

const TLS_SETTINGS = 'STEWARD_CATALOG_TLS_CERT_FILE, STEWARD_CATALOG_TLS_KEY_FILE';

export const catalogProvider = defineProvider({
  service: catalogs,
  rateLimit: 50,
  configure(env) {
    const [settings, listener] = [readRegistrySettings(env), readListener(env)];
    return {
      create(host) {
        const { dataDir, limits } = settings;
        requireWritable(dataDir, 'catalogs');
        const registry = registryClient(host, settings);
        const store = new CatalogStore({ dataDir, limits, registry });
        const puller = createPuller(host.kubernetes(), registry, store);
        const catalogApis = [v1alpha1, v1].filter(({ controller }) => host.configs.has(controller));
        const replica = new Replica(catalogApis, { host, store, puller, servedCache: new ServedCache(dataDir) });

        if (catalogApis.length > 0) host.background((signal) => serve(replica, listener, host, signal));
        host.background((signal) => aborted(signal).then(() => store.close()));
        return createCatalogActivities(puller, replica);
      },
    };
  },
});

function readListener(env: Environment): Listener {
  const { address, certFile, keyFile } = readServerSettings(env);
  if (certFile && keyFile) return { ...address, tls: { certFile, keyFile } };
  if (certFile || keyFile) throw new SettingError(TLS_SETTINGS, 'set both, or neither');
  return address;
}

async function serve(replica: Replica, listener: Listener, host: ProviderHost, signal: AbortSignal): Promise<void> {
  const markReady = host.servingCheck('catalog server');
  const onError = (error: unknown) => host.log.warn({ error: messageOf(error) }, 'the catalog server met an error');
  const onServed = host.counter('steward_catalog_requests_total', 'Requests to the catalog server.', 'api', 'status');
  const options = { ...listener, catalogs: replica, onError, onServed };
  // Listen first, so that a second process that was started by mistake exits before it touches the data folder.
  const server = await startCatalogServer(options).catch((error: unknown) => {
    throw new SettingError(codeOf(error) ? 'STEWARD_CATALOG_ADDRESS' : TLS_SETTINGS, messageOf(error));
  });
  host.log.info({ address: listener.host, port: server.port }, 'serving catalogs');
  await replica.run(signal, markReady);
  await server.close(host.drainTimeout / 4);
}
