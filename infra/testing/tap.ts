/** A tap is a loopback proxy between a program and a server. It lets a test see the writes and inject faults. */
import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';

/** An HTTP request that has reached a tap. */
export interface TappedRequest {
  /** The HTTP method, such as `POST`. */
  method: string;
  /** The path, including the query string. */
  path: string;
  /** The request body, decoded as UTF-8. */
  body: string;
}

/** A write that has reached a tap, and goes no further until one of its methods is called. */
export interface Write extends TappedRequest {
  /** Aborted if the client closes the connection before it has the reply. */
  abandoned: AbortSignal;
  /** The status code of the server's reply, once the write has been forwarded and answered. */
  status?: number | undefined;
  /** Forwards the write, even if the client has disconnected, and relays the reply. */
  pass(): Promise<void>;
  /** Forwards the write, but does not relay the reply. */
  apply(): Promise<void>;
  /** Replies with HTTP 500 without forwarding the write. */
  refuse(): void;
  /** Closes the client's connection without a reply. */
  drop(): void;
}

/** The options of a tap. */
export interface TapOptions {
  /** Decides which requests are writes. Default: every method except GET and HEAD. */
  isWrite?: ((request: TappedRequest) => boolean) | undefined;
  /** The server's own key and certificate, so that its clients trust the tap. Default: plain HTTP. */
  tls?: { key: Buffer; cert: Buffer };
  /** Called for each write, to decide what happens to it. */
  onWrite(write: Write): Promise<void>;
}

export async function startTap(target: string, options: TapOptions): Promise<{ url: string; close(): void }> {
  const { origin, protocol } = new URL(target);
  const { tls, isWrite = ({ method }) => method !== 'GET' && method !== 'HEAD' } = options;
  const client = protocol === 'https:' ? https : http;
  const agent = new client.Agent({ keepAlive: true, ca: tls?.cert });

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = 'GET', url: path = '/', headers } = incoming;
    const disconnect = new AbortController();
    response.once('close', () => response.writableFinished || disconnect.abort());
    const bytes = await buffer(incoming);

    const send = (signal?: AbortSignal) =>
      new Promise<IncomingMessage>((resolve, reject) => {
        client.request(origin, { method, path, headers, agent, signal }, resolve).on('error', reject).end(bytes);
      });
    const relay = (reply: IncomingMessage) => {
      // Send the headers at once, because a watch may send no data for a long time.
      response.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
      return pipeline(reply, response).catch(() => {});
    };
    const request = { method, path, body: bytes.toString() };
    if (!isWrite(request)) return relay(await send(disconnect.signal));

    async function forward(): Promise<IncomingMessage> {
      const reply = await send();
      write.status = reply.statusCode;
      return reply;
    }
    const write: Write = {
      ...request,
      abandoned: disconnect.signal,
      pass: async () => relay(await forward()),
      async apply() {
        await buffer(await forward());
      },
      refuse: () => response.writeHead(500).end('an injected fault'),
      drop: () => response.destroy(),
    };
    await options.onWrite(write);
  }

  const server = tls ? https.createServer(tls) : http.createServer();
  // Closing an idle connection races with its next request, which would cause an unintended fault.
  server.keepAliveTimeout = 0;
  server.on('request', (incoming, response) => void serve(incoming, response).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    url: target.replace(/^https?:\/\/[^/]+/, `${tls ? 'https' : 'http'}://127.0.0.1:${port}`),
    close() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
}
