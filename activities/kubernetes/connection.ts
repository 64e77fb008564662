import { hash } from 'node:crypto';
import type { RequestOptions } from 'node:https';
import { HttpMethod, RequestContext, type KubeConfig } from '@kubernetes/client-node';
import { Agent } from 'undici';
import { abortable } from '../../lib/async.ts';
import { retryAfter } from '../../lib/retry-after.ts';
import { SECOND } from '../../resources/duration.ts';
import { ApiError } from './api-error.ts';
import { impersonationHeaders, impersonationOf } from './impersonation.ts';
import { Pool } from './pool.ts';

export interface Request {
  method?: 'GET' | 'POST' | 'PATCH' | 'PUT' | 'DELETE';
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  signal?: AbortSignal | undefined;
  /** Its reply may be silent for long, so it is dropped when other requests show that the connection is dead. */
  longLived?: boolean;
}

interface Credentials {
  headers: Record<string, string | string[]>;
  pool: Pool;
}

/** Certificates and tokens live in files that rotate. */
const CREDENTIALS_TTL = 10 * SECOND;
/** A webhook may take 30 s, and the API server's answer, which names the webhook, comes only after that. */
const REQUEST_TIMEOUT = { read: 30 * SECOND, write: 40 * SECOND };

/** HTTP to the API server, over one connection pool that is replaced only when it dies or the TLS credentials change. */
export class Connection {
  readonly server: string;
  readonly #load: () => KubeConfig;
  #config: KubeConfig;
  #credentials: { value: Promise<Credentials>; until: number } | undefined;
  #pool: Pool | undefined;
  #unauthorized = false;

  /** @param load Called again after a 401, since the kubeconfig may have a new token, or its plugin a stale one. */
  constructor(load: () => KubeConfig) {
    this.#load = load;
    this.#config = load();
    this.server = serverOf(this.#config);
  }

  /** The kubeconfig in use, for a program that must reach the same cluster as the same user. */
  get config(): KubeConfig {
    return this.#config;
  }

  /** The server, for a message that it cannot be reached. A proxy is named without its password. */
  get route(): string {
    const proxy = URL.parse(this.#config.getCurrentCluster()?.proxyUrl ?? '');
    return proxy ? `${this.server} through the proxy ${proxy.host}` : this.server;
  }

  async json<T>(call: Request): Promise<T> {
    const timeout = AbortSignal.timeout(REQUEST_TIMEOUT[(call.method ?? 'GET') === 'GET' ? 'read' : 'write']);
    const signal = call.signal ? AbortSignal.any([call.signal, timeout]) : timeout;
    const body = await this.stream({ ...call, signal });
    return (await body.json()) as T;
  }

  async stream(call: Request) {
    let response = await this.#send(call);
    // A token may end before its time. The request had no effect, and the next one has fresh credentials.
    if (response.statusCode === 401) response = await response.body.dump().then(() => this.#send(call));
    if (response.statusCode < 300) return response.body;

    const reply = await response.body.json().catch(() => undefined);
    throw new ApiError(response.statusCode, reply, retryAfter(response.headers['retry-after']));
  }

  async close(): Promise<void> {
    await this.#pool?.destroy();
  }

  async #send({ method = 'GET', path, query = {}, body, contentType, signal, longLived }: Request) {
    const credentials = this.#authenticate();
    // An exec plugin may hang.
    const { headers, pool } = await (signal ? abortable(credentials, signal) : credentials);
    const search = new URLSearchParams();
    for (const [key, value] of Object.entries(query)) if (value !== undefined) search.set(key, String(value));
    const response = await pool.request(`${this.server}${path}?${search.toString()}`, {
      method,
      signal: longLived && signal ? AbortSignal.any([signal, pool.dead]) : signal,
      headers: { ...headers, 'content-type': contentType ?? 'application/json' },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    // Of all the requests that were refused with the same credentials, only the first has them read again.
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
      // Somebody may have switched the file's context since; those credentials are for another cluster.
      const config = this.#load();
      if (serverOf(config) === this.server) this.#config = config;
    }
    const tls: RequestOptions = {};
    await this.#config.applyToHTTPSOptions(tls);
    const { proxyUrl } = this.#config.getCurrentCluster() ?? {};
    const fingerprint = hash('sha256', JSON.stringify([tls.ca, tls.cert, tls.key, proxyUrl]));

    // The library hands out a new pool each time. It is cheap until used, so keep the old one while that still fits.
    const context = new RequestContext(this.server, HttpMethod.GET);
    await this.#config.applySecurityAuthentication(context);
    if (this.#pool?.fingerprint !== fingerprint) {
      this.#pool?.retire();
      this.#pool = new Pool(context.getDispatcher() ?? new Agent(), fingerprint);
    }

    const headers: Record<string, string> = { accept: 'application/json', 'user-agent': 'kube-steward' };
    for (const [name, value] of Object.entries(context.getHeaders())) headers[name] = value.trim();
    return { headers: { ...headers, ...impersonationHeaders(impersonationOf(this.#config)) }, pool: this.#pool };
  }
}

function serverOf(config: KubeConfig): string {
  return config.getCurrentCluster()?.server.replace(/\/+$/, '') ?? '';
}
