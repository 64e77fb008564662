import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { codeOf, MINUTE, SECOND } from '../../../../index.ts';
import { abortable } from '../../../../lib/async.ts';
import type { Catalogs } from './catalogs.ts';
import { followCertificate, readCertificate, type TlsOptions } from './certificate.ts';
import { route } from './route.ts';
import { sendContent, sendRefusal } from './send.ts';

export interface CatalogServerOptions {
  catalogs: Catalogs;
  /** Default: loopback. */
  host?: string;
  /** Default: any free one. */
  port?: number;
  tls?: TlsOptions;
  /** How many milliseconds a request waits for content that is being fetched. Default: 8 seconds. */
  wait?: number;
  /** Told of failed lookups, reads and certificate reloads, none of which stops the server. */
  onError(this: void, error: unknown): void;
  /** Told of each request once it is over. The API is `none` for one that is malformed. */
  onServed?(this: void, request: { api: string; status: number }): void;
}

export interface CatalogServer {
  port: number;
  /** Stops listening, and gives downloads under way `grace` milliseconds to finish. */
  close(grace?: number): Promise<void>;
}

const RETRY_AFTER_SECONDS = 5;

/** Never sent. It is nginx's status for a client that left before its answer. */
const CLIENT_LEFT = 499;

/** A client that stops reading would keep a collected catalog's disk space for ever. */
const IDLE_TIMEOUT = 2 * MINUTE;

export async function startCatalogServer(options: CatalogServerOptions): Promise<CatalogServer> {
  const { host = '127.0.0.1', port = 0, tls, onError } = options;
  const certificate = tls && (await readCertificate(tls));
  const server = certificate ? https.createServer(certificate) : http.createServer();
  const closing = new AbortController();

  server.setTimeout(IDLE_TIMEOUT);
  server.on('request', (request, response) => {
    void serve(request, response, options).then(() => {
      if (closing.signal.aborted) server.closeIdleConnections();
    });
  });
  await once(server.listen(port, host), 'listening');
  server.on('error', onError);
  if (tls && certificate && server instanceof https.Server) {
    const on = { change: server.setSecureContext.bind(server), error: onError };
    void followCertificate(tls, certificate, on, closing.signal);
  }

  return {
    port: (server.address() as AddressInfo).port,
    async close(grace = 0) {
      closing.abort();
      const deadline = setTimeout(() => server.closeAllConnections(), grace);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(deadline);
    },
  };
}

async function serve(
  request: IncomingMessage,
  response: ServerResponse,
  { catalogs, wait = 8 * SECOND, onError, onServed }: CatalogServerOptions,
): Promise<void> {
  const target = route(request.method ?? '', request.url ?? '');
  const api = 'api' in target ? target.api : 'none';
  response.once('close', () => onServed?.({ api, status: response.headersSent ? response.statusCode : CLIENT_LEFT }));
  if ('status' in target) return sendRefusal(response, target);

  const waiting = new AbortController();
  const deadline = setTimeout(() => waiting.abort(), wait);
  response.once('close', () => waiting.abort());

  const attempt = async () => {
    const content = await abortable(catalogs.lookup(target.api, target.name, waiting.signal), waiting.signal);
    if (!content) return sendRefusal(response, { status: 404, message: `no catalog named ${target.name} is served` });
    await sendContent(request, response, target, content);
  };
  try {
    await attempt().catch((error: unknown) => {
      // Collected between the lookup and the opening: the catalog has moved on, so ask again.
      if (codeOf(error) !== 'ENOENT' || response.headersSent) throw error;
      return attempt();
    });
  } catch (error) {
    if (error !== waiting.signal.reason) onError(error);
    if (response.headersSent) return void response.destroy();
    sendRefusal(response, {
      status: 503,
      message: `catalog ${target.name} is not ready on this replica yet`,
      headers: { 'retry-after': String(RETRY_AFTER_SECONDS) },
    });
  } finally {
    clearTimeout(deadline);
  }
}
