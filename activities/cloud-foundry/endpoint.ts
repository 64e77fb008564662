import { EnvHttpProxyAgent, request, type Dispatcher } from 'undici';
import { tryParseJson } from '../../lib/json.ts';
import { formatDuration, SECOND } from '../../resources/duration.ts';
import { codeOf, messageOf } from '../../resources/errors.ts';
import type { Reply } from './reply.ts';

const MAX_REPLY_MIB = 1;

export interface CloudFoundryConfig {
  /** Both URLs have a scheme, and may have a base path or a trailing slash. */
  apiUrl: string;
  uaaUrl: string;
  clientName: string;
  clientSecret: { file: string } | { value: string };
  skipTlsVerify: boolean;
  /** The time limit for one request in milliseconds, from connecting to the reply's last byte. Default: 10 seconds. */
  timeout?: number;
}

interface Request {
  method: 'POST' | 'PATCH';
  path: string;
  headers: Record<string, string>;
  body: string;
  signal?: AbortSignal;
}

/** Sends a request to UAA or the CF API. Its duration and the reply's size are limited. Redirects are not followed. */
export type Endpoint = (request: Request) => Promise<Reply>;

export function createEndpoint(
  { name, setting, url }: { name: string; setting: string; url: string },
  { skipTlsVerify, timeout = 10 * SECOND }: CloudFoundryConfig,
): Endpoint {
  const { origin, pathname } = new URL(url);
  const base = origin + pathname.replace(/\/+$/, '');
  const dispatcher = createPool(skipTlsVerify);

  return async ({ path, headers, signal, ...rest }) => {
    const timer = AbortSignal.timeout(timeout);
    try {
      const response = await request(base + path, {
        ...rest,
        headers: { accept: 'application/json', 'user-agent': 'kube-steward', ...headers },
        signal: signal ? AbortSignal.any([signal, timer]) : timer,
        dispatcher,
      });
      return { status: response.statusCode, headers: response.headers, json: tryParseJson(await response.body.text()) };
    } catch (error) {
      signal?.throwIfAborted();
      const why = timer.aborted ? `timed out after ${formatDuration(timeout)}` : explain(error, setting);
      throw new Error(`the request to ${name} at ${base} failed: ${why}`);
    }
  };
}

/** Uses the error's code, because socket and OpenSSL messages contain addresses and thread IDs that vary by attempt. */
function explain(error: unknown, setting: string): string {
  const code = codeOf(error);
  if (code === undefined || code === 'UND_ERR_ABORTED') return messageOf(error);
  if (['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET'].includes(code)) return 'the connection was lost';
  if (code === 'UND_ERR_RES_EXCEEDED_MAX_SIZE') return `the reply is over ${MAX_REPLY_MIB} MiB`;
  if (/SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY)/.test(code)) {
    return `its certificate is not trusted (${code}); give its CA in NODE_EXTRA_CA_CERTS`;
  }
  return `${code}; check ${setting}`;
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
