import { EnvHttpProxyAgent, request, type Dispatcher } from 'undici';
import { z } from 'zod';
import { formatDuration, SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import type { CloudFoundryConfig } from './config.ts';
import type { Reply } from './reply.ts';

const MAX_REPLY_MIB = 1;

interface Request {
  method: 'POST' | 'PATCH';
  path: string;
  headers: Record<string, string>;
  body: string;
  signal?: AbortSignal;
}

/** UAA or the CF API. Each request is bounded in time and size, and a redirect is a reply like any other. */
export class Endpoint {
  readonly #name: string;
  readonly #setting: string;
  readonly #base: string;
  readonly #timeout: number;
  readonly #pool: Dispatcher;

  constructor(
    { name, setting, url }: { name: string; setting: string; url: string },
    { skipTlsVerify, timeout = 10 * SECOND }: CloudFoundryConfig,
  ) {
    const { origin, pathname } = new URL(url);
    this.#name = name;
    this.#setting = setting;
    this.#base = origin + pathname.replace(/\/+$/, '');
    this.#timeout = timeout;
    this.#pool = createPool(skipTlsVerify);
  }

  async send({ path, headers, signal, ...rest }: Request): Promise<Reply> {
    const timer = AbortSignal.timeout(this.#timeout);
    try {
      const response = await request(this.#base + path, {
        ...rest,
        headers: { accept: 'application/json', 'user-agent': 'kube-steward', ...headers },
        signal: signal ? AbortSignal.any([signal, timer]) : timer,
        dispatcher: this.#pool,
      });
      return { status: response.statusCode, headers: response.headers, json: parseJson(await response.body.text()) };
    } catch (error) {
      signal?.throwIfAborted();
      const why = timer.aborted ? `timed out after ${formatDuration(this.#timeout)}` : this.#explain(error);
      throw new Error(`the request to ${this.#name} at ${this.#base} failed: ${why}`);
    }
  }

  /** Goes by the code: the messages of sockets and OpenSSL hold addresses and thread IDs, which vary by attempt. */
  #explain(error: unknown): string {
    const code = z.object({ code: z.string() }).safeParse(error).data?.code;
    if (code === undefined || code === 'UND_ERR_ABORTED') return messageOf(error);
    if (['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET'].includes(code)) return 'the connection was lost';
    if (code === 'UND_ERR_RES_EXCEEDED_MAX_SIZE') return `the reply is over ${MAX_REPLY_MIB} MiB`;
    if (/SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY)/.test(code)) {
      return `its certificate is not trusted (${code}); give its CA in NODE_EXTRA_CA_CERTS`;
    }
    return `${code}; check ${this.#setting}`;
  }
}

function createPool(skipTlsVerify: boolean): Dispatcher {
  try {
    return new EnvHttpProxyAgent({
      connect: { rejectUnauthorized: !skipTlsVerify },
      maxResponseSize: MAX_REPLY_MIB * 2 ** 20,
    });
  } catch {
    // The cause would quote the proxy's URL, with its password.
    throw new Error('HTTPS_PROXY and HTTP_PROXY must be URLs, such as http://proxy.example.com:3128');
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
