/** The two endpoints of a catalog server. Steward's has both; upstream's has `metas` only behind a feature gate. */
import { documentsIn, type ReadLimits } from './documents.ts';
import type { Reply } from './http.ts';
import { ReadError } from './read-error.ts';

/** Sends a GET to a catalog's server. `base` is the catalog's `status.urls.base`. */
export interface CatalogServer {
  base: string;
  get(url: string, headers: Record<string, string>): Promise<Reply>;
  limits: ReadLimits;
}

/** Returns the documents that have these fields, or undefined if the server does not offer the search. */
export async function getMetas(
  server: CatalogServer,
  query: Record<string, string>,
): Promise<AsyncIterable<unknown> | undefined> {
  const url = urlOf(server, `metas?${new URLSearchParams(query).toString()}`);
  const reply = await server.get(url, {});
  if (reply.status !== 404) return documentsOf(server, url, reply);
  reply.discard();
  return undefined;
}

/** Asks for the whole catalog. The caller reads `documents()`, or discards the reply. */
export async function getAll(server: CatalogServer, validators: Reply['validators'] = {}) {
  const url = urlOf(server, 'all');
  const reply = await server.get(url, { 'accept-encoding': 'gzip', ...validators });
  return { ...reply, documents: () => documentsOf(server, url, reply) };
}

function urlOf({ base }: CatalogServer, endpoint: string): string {
  return `${base.replace(/\/$/, '')}/api/v1/${endpoint}`;
}

function documentsOf({ limits }: CatalogServer, url: string, reply: Reply): AsyncIterable<unknown> {
  if (reply.status === 200) return documentsIn(reply.body, limits);
  reply.discard();
  throw new ReadError(`${url} answered ${reply.status}`);
}
