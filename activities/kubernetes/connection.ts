/**
 * HTTP requests to the API server, over one connection pool.
 *
 * Guarantees: credentials are looked up again after 10 seconds, because they rotate. A 401 reloads the kubeconfig and
 * repeats the request once. The pool is replaced only if it stops responding, or the TLS credentials or proxy change.
 * Assumes: the server's address does not change. A reloaded kubeconfig that names another server is ignored.
 */
import { hash } from 'node:crypto';
import type { KubeConfig } from '@kubernetes/client-node';
import { HttpMethod, RequestContext } from '@kubernetes/client-node/dist/gen/http/http.js';
import { Agent } from 'undici';
import { abortable, withTimeout } from '../../lib/async.ts';
import { retryAfter } from '../../lib/retry-after.ts';
import { SECOND } from '../../resources/duration.ts';
import { ApiError } from './api-error.ts';
import { resolveCredentials } from './credentials.ts';
import { impersonationHeaders, impersonationOf } from './impersonation.ts';
import { Pool } from './pool.ts';

export interface Request {
  method?: 'GET' | 'POST' | 'PATCH' | 'PUT' | 'DELETE';
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string | undefined;
  /** The user to impersonate, in place of any that the kubeconfig names. */
  as?: string | undefined;
  signal?: AbortSignal | undefined;
  /** The reply may be silent for a long time, so it is aborted when other requests show that the pool is dead. */
  longLived?: boolean;
}

interface Credentials {
  headers: Record<string, string>;
  impersonation: Record<string, string[]>;
  pool: Pool;
}

const CREDENTIALS_TTL = 10 * SECOND;
/** A webhook may take 30 s to time out, and only then does the API server send the error that names the webhook. */
const REQUEST_TIMEOUT = { read: 30 * SECOND, write: 40 * SECOND };

export class Connection {
  readonly server: string;
  readonly #load: () => KubeConfig;
  #config: KubeConfig;
  #credentials: { value: Promise<Credentials>; until: number } | undefined;
  #pool: Pool | undefined;
  #unauthorized = false;

  constructor(load: () => KubeConfig) {
    this.#load = load;
    this.#config = load();
    this.server = serverOf(this.#config);
  }

  get config(): KubeConfig {
    return this.#config;
  }

  /** Names the server and its proxy for an error message. The proxy's password is left out. */
  get route(): string {
    const proxy = URL.parse(this.#config.getCurrentCluster()?.proxyUrl ?? '');
    return proxy ? `${this.server} through the proxy ${proxy.host}` : this.server;
  }

  json<T>(call: Request): Promise<T> {
    const timeout = REQUEST_TIMEOUT[(call.method ?? 'GET') === 'GET' ? 'read' : 'write'];
    return withTimeout(timeout, call.signal, async (signal) => {
      const body = await this.stream({ ...call, signal });
      return (await body.json()) as T;
    });
  }

  async stream(call: Request) {
    let response = await this.#send(call);
    // A token may be revoked early. The request had no effect, so it is safe to repeat with new credentials.
    if (response.statusCode === 401) response = await response.body.dump().then(() => this.#send(call));
    if (response.statusCode < 300) return response.body;

    const reply = await response.body.json().catch(() => undefined);
    throw new ApiError(response.statusCode, reply, retryAfter(response.headers['retry-after']));
  }

  async close(): Promise<void> {
    await this.#pool?.destroy();
  }

  async #send({ method = 'GET', path, query = {}, body, contentType, accept, as, signal, longLived }: Request) {
    const credentials = this.#authenticate();
    // An exec plugin may hang.
    const { headers, impersonation, pool } = await (signal ? abortable(credentials, signal) : credentials);
    const search = new URLSearchParams();
    for (const [key, value] of Object.entries(query)) if (value !== undefined) search.set(key, String(value));
    const response = await pool.request(`${this.server}${path}?${search.toString()}`, {
      method,
      signal: longLived && signal ? AbortSignal.any([signal, pool.dead]) : signal,
      headers: {
        ...headers,
        ...(as === undefined ? impersonation : impersonationHeaders({ as })),
        accept: accept ?? 'application/json',
        'content-type': contentType ?? 'application/json',
      },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    // If several requests get a 401 with the same credentials, only the first causes a reload.
    if (response.statusCode === 401 && credentials === this.#credentials?.value) this.#unauthorized = true;
    return response;
  }

  #authenticate(): Promise<Credentials> {
    if (this.#pool?.dead.aborted) this.#pool = this.#credentials = undefined;
    if (!this.#credentials || this.#unauthorized || Date.now() > this.#credentials.until) {
      const value = this.#readCredentials();
      this.#credentials = { value, until: Date.now() + CREDENTIALS_TTL };
      value.catch(() => (this.#credentials = undefined));
    }
    return this.#credentials.value;
  }

  async #readCredentials(): Promise<Credentials> {
    if (this.#unauthorized) {
      this.#unauthorized = false;
      // The file's context may have been switched since, and its credentials would then be for another cluster.
      const config = this.#load();
      if (serverOf(config) === this.server) this.#config = config;
    }
    const tls = await resolveCredentials(this.#config);
    const { proxyUrl } = this.#config.getCurrentCluster() ?? {};
    const fingerprint = hash('sha256', JSON.stringify([tls.ca, tls.cert, tls.key, proxyUrl]));

    // The library creates a new pool each time. An unused pool costs little, so keep the old one while it is valid.
    const context = new RequestContext(this.server, HttpMethod.GET);
    await this.#config.applySecurityAuthentication(context);
    if (this.#pool?.fingerprint !== fingerprint) {
      this.#pool?.retire();
      this.#pool = new Pool(context.getDispatcher() ?? new Agent(), fingerprint);
    }

    const headers: Record<string, string> = { 'user-agent': 'kube-steward' };
    for (const [name, value] of Object.entries(context.getHeaders())) headers[name] = value.trim();
    return { headers, impersonation: impersonationHeaders(impersonationOf(this.#config)), pool: this.#pool };
  }
}

function serverOf(config: KubeConfig): string {
  return config.getCurrentCluster()?.server.replace(/\/+$/, '') ?? '';
}
