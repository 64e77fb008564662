/** The two endpoints of a catalog server. Steward's has both; upstream's has `metas` only behind a feature gate. */
import { deepEqual } from '../../../../index.ts';
import { documentsIn, type ReadLimits } from './documents.ts';
import type { Reply } from './http.ts';
import { ReadError } from './read-error.ts';

/** Sends a GET to a catalog's server. `base` is the catalog's `status.urls.base`. */
export interface CatalogServer {
  base: string;
  get(url: string, headers: Record<string, string>): Promise<Reply>;
  limits: ReadLimits;
}

/** The caller reads `documents()`, or discards the reply. */
export interface Answer extends Omit<Reply, 'body'> {
  /** The content is that of the reply whose validators were sent. */
  unchanged: boolean;
  documents(this: void): AsyncIterable<unknown>;
}

/** Asks for the documents that have these fields. Returns undefined if the server does not offer the search. */
export async function getMetas(
  server: CatalogServer,
  query: Record<string, string>,
  known?: Reply['validators'],
): Promise<Answer | undefined> {
  const answer = await ask(server, `metas?${new URLSearchParams(query).toString()}`, known);
  if (answer.status !== 404) return answer;
  answer.discard();
  return undefined;
}

export function getAll(server: CatalogServer, known?: Reply['validators']): Promise<Answer> {
  return ask(server, 'all', known, { 'accept-encoding': 'gzip' });
}

async function ask(
  server: CatalogServer,
  endpoint: string,
  known?: Reply['validators'],
  headers = {},
): Promise<Answer> {
  const url = `${server.base.replace(/\/$/, '')}/api/v1/${endpoint}`;
  const { body, ...reply } = await server.get(url, { ...headers, ...known });
  const { status, validators } = reply;
  return {
    ...reply,
    // A proxy may drop the conditions of a request.
    unchanged: known !== undefined && (status === 304 || (status === 200 && deepEqual(validators, known))),
    documents() {
      if (status === 200) return documentsIn(body, server.limits);
      reply.discard();
      throw new ReadError(`${url} answered ${status}`);
    },
  };
}
