/** Finds the way to a catalog's server from outside the cluster. */
import { ApiError, codeOf, messageOf, type KubernetesClient } from '../../../../index.ts';
import { isLoopback } from '../../../../lib/proxy.ts';
import type { CatalogServer } from '../catalog/endpoints.ts';
import type { CatalogHttp, Reply } from '../catalog/http.ts';
import { ReadError } from '../catalog/read-error.ts';

export interface Ways {
  api: KubernetesClient;
  http: CatalogHttp;
  /** Replaces the server in the catalog's status. */
  url: string | undefined;
  signal: AbortSignal;
}

const SERVICE_HOST = /^([a-z0-9-]+)\.([a-z0-9-]+)\.svc(?:\.|$)/;

export function routeTo(name: string, base: string, ways: Ways): Pick<CatalogServer, 'base' | 'get'> {
  const { api, http, url, signal } = ways;
  const advertised = URL.parse(base);
  const [, service, namespace] = SERVICE_HOST.exec(advertised?.hostname ?? '') ?? [];

  if (url !== undefined) {
    // Behind a port-forward, the server still has the certificate of its Service.
    const host = advertised && service && isLoopback(new URL(url)) ? { host: advertised.host } : undefined;
    return {
      base: `${url.replace(/\/$/, '')}/catalogs/${name}`,
      get: (address, headers) => http.get(address, { ...headers, ...host }, signal),
    };
  }
  if (!advertised || !service) return { base, get: (address, headers) => http.get(address, headers, signal) };

  const scheme = advertised.protocol.slice(0, -1);
  const port = advertised.port || (scheme === 'https' ? '443' : '80');
  const proxy = `/api/v1/namespaces/${namespace}/services/${scheme}:${service}:${port}/proxy`;
  const wayOut = `run "kubectl port-forward -n ${namespace} service/${service} 8083:${port}", and pass --url ${scheme}://localhost:8083`;
  return { base, get: (address) => throughProxy(api, proxy, new URL(address), wayOut, signal) };
}

async function throughProxy(
  api: KubernetesClient,
  proxy: string,
  { pathname, searchParams }: URL,
  wayOut: string,
  signal: AbortSignal,
): Promise<Reply> {
  function fail(error: unknown): never {
    signal.throwIfAborted();
    const refused = error instanceof ApiError && error.status < 500;
    const problem = error instanceof ApiError ? messageOf(error) : (codeOf(error) ?? messageOf(error));
    throw new ReadError(
      `the API server's service proxy failed (${problem}); ${wayOut}`,
      refused ? undefined : 'unreachable',
    );
  }
  async function* chunksOf(body: AsyncIterable<Buffer> | Buffer[]): AsyncGenerator<Buffer> {
    try {
      yield* body;
    } catch (error) {
      fail(error);
    }
  }

  try {
    const request = { path: proxy + pathname, query: Object.fromEntries(searchParams), accept: '*/*', signal };
    const body = await api.connection.stream(request);
    body.on('error', () => {});
    return { status: 200, validators: {}, body: chunksOf(body), discard: () => body.destroy() };
  } catch (error) {
    // The API server's own 404 names the Service. Any other comes from the catalog's server.
    if (!(error instanceof ApiError) || error.status !== 404 || error.subject) fail(error);
    return { status: 404, validators: {}, body: chunksOf([]), discard() {} };
  }
}
