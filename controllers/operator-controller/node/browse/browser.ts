/** What the commands `steward catalog` do. `cli/main.ts` hands this file to them, because they know no built-in kind. */
import { limitsWithDefaults } from '../../../../activities/registry/limits.ts';
import { formatDuration, SettingError, type KubernetesClient } from '../../../../index.ts';
import { listCatalogs, type Catalog } from '../catalog/catalogs.ts';
import { getAll, getMetas, type CatalogServer } from '../catalog/endpoints.ts';
import { CatalogHttp } from '../catalog/http.ts';
import { ReadError } from '../catalog/read-error.ts';
import { exampleFor } from './example.ts';
import { collect, listingOf, matching, type Listing } from './listing.ts';
import { routeTo } from './route.ts';

interface BrowserOptions {
  /** The names of the catalogs to read. Default: all that are available. */
  catalog?: string[] | undefined;
  url?: string | undefined;
  caFile?: string | undefined;
  /** How many milliseconds the reading of one catalog may take. */
  timeout: number;
}

type Documents = (server: CatalogServer) => AsyncIterable<unknown>;

/** `signal` limits only the listing of the catalogs. */
export async function openBrowser(api: KubernetesClient, options: BrowserOptions, signal: AbortSignal) {
  const all = await listCatalogs(api, signal);
  const available = all.filter((catalog) => catalog.available);
  const unknown = options.catalog?.find((name) => !all.some((catalog) => catalog.name === name));
  if (unknown !== undefined) {
    const known = all.map(({ name }) => name).join(', ') || 'none';
    throw new SettingError('--catalog', `there is no ClusterCatalog "${unknown}"; the cluster has ${known}`);
  }
  const catalogs = (options.catalog ? all.filter(({ name }) => options.catalog?.includes(name)) : available).sort(
    (a, b) => b.priority - a.priority,
  );

  /** One catalog that cannot be read does not hide the others. */
  async function read(documents: Documents, wanted: (name: string) => boolean = () => true) {
    const results = await Promise.all(catalogs.map((one) => readCatalog(one, { api, options, documents, wanted })));
    return {
      items: results.flatMap(({ listings }) => listings),
      problems: results.flatMap(({ problem }) => problem ?? []),
    };
  }

  return {
    catalogs: catalogs.map(({ name }) => name),
    async search(words: readonly string[]) {
      const { items, problems } = await read(wholeCatalog);
      return { items: matching(items, words), problems };
    },
    async show(name: string, namespace: string | undefined) {
      const documents = searching({ schema: 'olm.package', name }, { package: name });
      const { items, problems } = await read(documents, (other) => other === name);
      const contested = items.length > 1 || problems.length > 0 || catalogs.length < available.length;
      return { items, problems, ...(items.length > 0 ? exampleFor(items, { namespace, contested }) : { notes: [] }) };
    },
    async packageNames() {
      const { items } = await read(searching({ schema: 'olm.package' }));
      return [...new Set(items.map(({ name }) => name))].sort();
    },
  };
}

async function* wholeCatalog(server: CatalogServer): AsyncGenerator {
  yield* (await getAll(server)).documents();
}

/** Yields the documents that match any of the queries, and all others too if the server cannot search. */
function searching(...queries: Record<string, string>[]): Documents {
  return async function* (server) {
    for (const query of queries) {
      const answer = await getMetas(server, query);
      if (!answer) return yield* wholeCatalog(server);
      yield* answer.documents();
    }
  };
}

interface Reading {
  api: KubernetesClient;
  options: BrowserOptions;
  documents: Documents;
  wanted(this: void, name: string): boolean;
}

async function readCatalog(catalog: Catalog, { api, options, documents, wanted }: Reading) {
  const { url, caFile, timeout } = options;
  const http = new CatalogHttp({ trust: caFile ? [caFile] : [], stallTimeout: timeout });
  const signal = AbortSignal.timeout(timeout);
  try {
    if (!catalog.served) throw new ReadError(`it is not serving${catalog.trouble ? ` (${catalog.trouble})` : ''}`);
    const route = routeTo(catalog.name, catalog.served.base, { api, http, url, signal });
    const packages = await collect(documents({ ...route, limits: limitsWithDefaults() }), wanted);
    return { listings: [...packages].map(([name, collected]) => listingOf(catalog, name, collected)) };
  } catch (thrown) {
    const late = new ReadError(`its server did not finish within ${formatDuration(timeout)}`, 'timeout');
    const error = signal.aborted ? late : thrown;
    if (!(error instanceof ReadError)) throw error;
    const listings: Listing[] = [];
    return { listings, problem: { catalog: catalog.name, message: error.message, outage: error.outage } };
  } finally {
    await http.close();
  }
}
