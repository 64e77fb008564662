import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { codeOf, MINUTE, SECOND } from '../../../../index.ts';
import { abortable } from '../../../../lib/async.ts';
import { readCertificate, watchCertificate, type TlsOptions } from './certificate.ts';
import type { Replica } from './replica.ts';
import { route } from './route.ts';
import { sendContent, sendError } from './send.ts';

export interface CatalogServerOptions {
  /** If a lookup returns undefined, the response is 404. If it rejects or takes too long, the response is 503. */
  catalogs: Pick<Replica, 'lookup'>;
  /** Default: loopback. */
  host?: string;
  /** Default: any free port. */
  port?: number;
  tls?: TlsOptions;
  /** How many milliseconds a request waits for content that is being fetched. Default: 8 seconds. */
  wait?: number;
  /** Called when a lookup, a read or a certificate reload fails. The server keeps running. */
  onError(this: void, error: unknown): void;
  /** Called when a request ends. `api` is `none` for a malformed request. */
  onServed?(this: void, request: { api: string; status: number }): void;
}

const RETRY_AFTER_SECONDS = 5;

/** Only counted, never sent. It is nginx's status for a client that disconnected before the response. */
const CLIENT_LEFT = 499;

/** Without this, a client that stops reading would hold the disk space of a removed catalog forever. */
const IDLE_TIMEOUT = 2 * MINUTE;

/** How long a closing server leaves an idle connection open, because its client may be about to send a request. */
const LINGER = SECOND;

export async function startCatalogServer(options: CatalogServerOptions) {
  const { host = '127.0.0.1', port = 0, tls, onError } = options;
  const certificate = tls && (await readCertificate(tls));
  const server = certificate ? https.createServer(certificate) : http.createServer();
  const closing = new AbortController();

  server.setTimeout(IDLE_TIMEOUT);
  server.on('request', (request, response) => {
    if (closing.signal.aborted) response.setHeader('connection', 'close');
    void serve(request, response, options);
  });
  await once(server.listen(port, host), 'listening');
  server.on('error', onError);
  if (tls && certificate && server instanceof https.Server) {
    const on = { change: server.setSecureContext.bind(server), error: onError };
    void watchCertificate(tls, certificate, on, closing.signal);
  }

  return {
    port: (server.address() as AddressInfo).port,
    /**
     * Stops listening, and gives running downloads `grace` milliseconds to finish. A connection stays with its pod after
     * that has left the Service, so a busy client is first told to reconnect, in the response to its next request.
     */
    async close(grace = 0) {
      closing.abort();
      const deadline = setTimeout(() => server.closeAllConnections(), grace);
      server.keepAliveTimeout = LINGER;
      if ((await promisify(server.getConnections.bind(server))()) > 0) await sleep(Math.min(LINGER, grace));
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
  if ('status' in target) return sendError(response, target);

  const waiting = new AbortController();
  const deadline = setTimeout(() => waiting.abort(), wait);
  response.once('close', () => waiting.abort());

  const attempt = async () => {
    const content = await abortable(catalogs.lookup(target.api, target.name, waiting.signal), waiting.signal);
    if (!content) return sendError(response, { status: 404, message: `no catalog named ${target.name} is served` });
    await sendContent(request, response, target, content);
  };
  try {
    await attempt().catch((error: unknown) => {
      // The content was removed after the lookup, because the catalog has changed. Look it up again.
      if (codeOf(error) !== 'ENOENT' || response.headersSent) throw error;
      return attempt();
    });
  } catch (error) {
    if (error !== waiting.signal.reason) onError(error);
    if (response.headersSent) return void response.destroy();
    sendError(response, {
      status: 503,
      message: `catalog ${target.name} is not ready on this replica yet`,
      headers: { 'retry-after': String(RETRY_AFTER_SECONDS) },
    });
  } finally {
    clearTimeout(deadline);
  }
}
