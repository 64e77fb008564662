import { unescape } from 'node:querystring';
import { z } from 'zod';
import { HOUR } from '../../../../resources/duration.ts';
import { Simulator, type Reply, type Request } from '../simulator.ts';
import { grantToken, type Client, type IssuedTokens } from './uaa.ts';

const ERRORS = {
  InvalidAuthToken: [401, 1000, 'Invalid Auth Token'],
  MessageParseError: [400, 1001, 'Request invalid due to parse error: invalid request body'],
  NotFound: [404, 10000, 'Unknown request'],
  ServerError: [500, 10001, 'Server error'],
  NotAuthenticated: [401, 10002, 'Authentication error'],
  NotAuthorized: [403, 10003, 'You are not authorized to perform the requested action'],
  UnprocessableEntity: [422, 10008, 'The request is semantically invalid'],
  ResourceNotFound: [404, 10010, 'Droplet not found'],
  RateLimitExceeded: [429, 10013, 'Rate Limit Exceeded'],
  ServiceUnavailable: [503, 10015, 'Service unavailable'],
} as const;

/** Returns an error reply of the CF v3 API. Tests also inject these as faults. */
export function apiError(name: keyof typeof ERRORS, detail?: string): Reply {
  const [status, code, defaultDetail] = ERRORS[name];
  return { status, body: { errors: [{ code, title: `CF-${name}`, detail: detail ?? defaultDetail }] } };
}

interface CloudFoundryOptions {
  clientName: string;
  clientSecret: string;
  /** In milliseconds. Default: 12 hours, as in UAA. */
  tokenLifetime?: number;
  droplets?: Map<string, string>;
}

/** Simulates UAA and the CF API's droplets on one port. The client has authorities, but no role in any space. */
export class CloudFoundrySimulator extends Simulator {
  /** Each droplet's image, by GUID. */
  readonly droplets: Map<string, string>;
  /** Changes apply to later logins. The authorities start as those that cf-for-k8s gives its controllers. */
  readonly client: Client;
  readonly #tokens: IssuedTokens = new Map();

  constructor({ clientName, clientSecret, tokenLifetime = 12 * HOUR, droplets = new Map() }: CloudFoundryOptions) {
    super();
    const authorities = ['read', 'write', 'update_build_state', 'admin_read_only'].map(scope);
    this.droplets = droplets;
    this.client = { name: clientName, secret: clientSecret, authorities, tokenLifetime };
  }

  /** The settings that point Steward at this simulator. They are valid once it listens. */
  get environment() {
    return {
      CF_API_HOST: this.url,
      UAA_ENDPOINT: this.url,
      UAA_CLIENT_NAME: this.client.name,
      UAA_CLIENT_SECRET: this.client.secret,
    };
  }

  revokeTokens(): void {
    this.#tokens.clear();
  }

  protected handle(request: Request): Reply {
    const { method, url, headers } = request;
    if (url.pathname === '/oauth/token') return grantToken(request, this.client, this.#tokens);
    const segment = /^\/v3\/droplets\/([^/]+)$/.exec(url.pathname)?.[1];
    if (!segment || (method !== 'GET' && method !== 'PATCH')) return apiError('NotFound');

    if (!headers.authorization) return apiError('NotAuthenticated');
    const token = this.#tokens.get(/^bearer (\S+)$/i.exec(headers.authorization)?.[1] ?? '');
    if (!token || Date.now() >= token.expiresAt) return apiError('InvalidAuthToken');
    const hasAny = (...names: string[]) => ['admin', ...names].some((name) => token.scopes.includes(scope(name)));
    const seesAll = hasAny('admin_read_only', 'global_auditor');
    const guid = unescape(segment);

    if (method === 'GET') {
      if (!seesAll && !hasAny('read')) return apiError('NotAuthorized');
      return seesAll && this.droplets.has(guid) ? this.#show(guid) : apiError('ResourceNotFound');
    }
    if (!hasAny('write')) return apiError('NotAuthorized');
    const mayUpdate = hasAny('update_build_state');
    if (!this.droplets.has(guid) || !(seesAll || mayUpdate)) return apiError('ResourceNotFound');
    return mayUpdate ? this.#update(guid, request) : apiError('NotAuthorized');
  }

  /** Stricter than the real API, which also accepts `metadata`, a null image or no image. */
  #update(guid: string, request: Request): Reply {
    const fields = jsonObject(request);
    if (!fields) return apiError('MessageParseError');
    const { image, ...others } = fields;
    const unknown = Object.keys(others).map((key) => `'${key}'`);
    if (unknown.length > 0) return apiError('UnprocessableEntity', `Unknown field(s): ${unknown.join(', ')}`);
    if (typeof image !== 'string') return apiError('UnprocessableEntity', 'Image must be a string');
    this.droplets.set(guid, image);
    return this.#show(guid);
  }

  #show(guid: string): Reply {
    return {
      status: 200,
      body: {
        guid,
        state: 'STAGED',
        error: null,
        lifecycle: { type: 'kpack', data: {} },
        image: this.droplets.get(guid),
        metadata: { labels: {}, annotations: {} },
        links: { self: { href: `${this.url}/v3/droplets/${encodeURIComponent(guid)}` } },
      },
    };
  }
}

function scope(name: string): string {
  return `cloud_controller.${name}`;
}

function jsonObject({ headers, body }: Request): Record<string, unknown> | undefined {
  if (!/^application\/json\s*(;|$)/i.test(headers['content-type'] ?? '')) return undefined;
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(body));
  } catch {
    return undefined;
  }
}
