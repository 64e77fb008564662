import { once } from 'node:events';
import { createServer } from 'node:http';
import { get } from '../../support/http-get.ts';

/** A Service would stop sending requests to a frozen pod. */
const ANSWER_WITHIN = 3000;

/** Does the part of the catalogs' Service: one address, which leads to whichever replica `replicaOf` returns. */
export async function startCatalogService(replicaOf) {
  async function forward(request, response) {
    const url = `http://${replicaOf()?.daemon.spec.env.STEWARD_CATALOG_ADDRESS}${request.url}`;
    const answer = replicaOf() && (await get(url, { signal: AbortSignal.timeout(ANSWER_WITHIN) }).catch(() => {}));
    response.writeHead(answer?.status ?? 503).end(answer?.body);
  }
  const server = createServer((request, response) => void forward(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}
