import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../resources/errors.ts';

export interface Request {
  method: string;
  url: URL;
  headers: http.IncomingHttpHeaders;
  body: string;
}

export interface Reply {
  status: number;
  headers?: Record<string, string>;
  /** A string is sent unchanged, and anything else is sent as JSON. */
  body?: unknown;
}

/** A failure or delay to inject into the calls that match. */
export interface Fault {
  match(request: Request): boolean;
  /** Whether the fault happens before the call takes effect (the default) or after. */
  when?: 'before' | 'after';
  /** Holds the call for this many milliseconds, or until the promise settles. */
  hold?: number | Promise<unknown>;
  /** Replaces the real reply. `reset` drops the connection. By default the call is handled normally. */
  reply?: Reply | 'reset';
  /** How many calls are affected. Default: 1. */
  times?: number;
}

/** Times are epoch milliseconds. `status` and `answeredAt` are set once the call has been answered. */
type Call = Request & { arrivedAt: number; status?: number; answeredAt?: number };

/** The HTTP server of a simulated external system. It listens on loopback, logs every call, and injects faults. */
export abstract class Simulator {
  /** Every call, in order of arrival. */
  readonly calls: Call[] = [];
  url = '';
  #faults: (Fault & { times: number })[] = [];
  #server: http.Server | undefined;

  protected abstract handle(request: Request): Reply | Promise<Reply>;

  /** Without a `port`, it listens on any free port. */
  async listen({ port = 0, tls }: { port?: number; tls?: https.ServerOptions } = {}): Promise<this> {
    const server = tls ? https.createServer(tls) : http.createServer();
    server.on('request', (request, response) => {
      this.#serve(request, response).catch((error) => send(response, { status: 500, body: messageOf(error) }));
    });
    await once(server.listen(port, '127.0.0.1'), 'listening');
    this.#server = server;
    this.url = `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return this;
  }

  async close(): Promise<void> {
    if (!this.#server?.listening) return;
    this.#server.close().closeAllConnections();
    await once(this.#server, 'close');
  }

  inject(fault: Fault): void {
    this.#faults.push({ times: 1, ...fault });
  }

  clearFaults(): void {
    this.#faults = [];
  }

  async #serve(incoming: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const { method = 'GET', url = '/', headers } = incoming;
    const body = await text(incoming);
    const call: Call = { method, url: new URL(this.url + url), headers, body, arrivedAt: Date.now() };
    this.calls.push(call);

    const fault = this.#faults.find((candidate) => candidate.times > 0 && candidate.match(call));
    if (fault) fault.times--;
    const early = fault?.when === 'after' ? await this.handle(call) : undefined;
    if (fault?.hold) await (typeof fault.hold === 'number' ? sleep(fault.hold, null, { ref: false }) : fault.hold);
    const reply = fault?.reply ?? early ?? (await this.handle(call));

    if (reply === 'reset') return void response.destroy();
    call.status = reply.status;
    call.answeredAt = Date.now();
    send(response, reply);
  }
}

function send(response: http.ServerResponse, { status, headers, body = '' }: Reply): void {
  if (typeof body === 'string') response.writeHead(status, headers).end(body);
  else response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}
