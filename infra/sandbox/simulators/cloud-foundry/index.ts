import { unescape } from 'node:querystring';
import { z } from 'zod';
import { HOUR } from '../../../../resources/duration.ts';
import { Simulator, type Reply, type Request } from '../simulator.ts';
import { apiError } from './errors.ts';
import { Uaa, type Client } from './uaa.ts';

export { apiError };

export interface CloudFoundryOptions {
  clientName: string;
  clientSecret: string;
  /** In milliseconds. Default 12 hours, as in UAA. */
  tokenLifetime?: number;
  droplets?: Map<string, string>;
}

/** UAA and the droplets of the CF API, on one port. The client has no role in any space: only its authorities count. */
export class CloudFoundrySimulator extends Simulator {
  /** Each droplet's image, by GUID. */
  readonly droplets: Map<string, string>;
  /** Changes apply to later logins. The authorities start as those that cf-for-k8s gives its controllers. */
  readonly client: Client;
  readonly #uaa: Uaa;

  constructor({ clientName, clientSecret, tokenLifetime = 12 * HOUR, droplets = new Map() }: CloudFoundryOptions) {
    super();
    const authorities = ['read', 'write', 'update_build_state', 'admin_read_only'].map(scope);
    this.droplets = droplets;
    this.client = { name: clientName, secret: clientSecret, authorities, tokenLifetime };
    this.#uaa = new Uaa(this.client);
  }

  /** The settings that point Steward here, once this listens. */
  get environment() {
    return {
      CF_API_HOST: this.url,
      UAA_ENDPOINT: this.url,
      UAA_CLIENT_NAME: this.client.name,
      UAA_CLIENT_SECRET: this.client.secret,
    };
  }

  revokeTokens(): void {
    this.#uaa.revokeTokens();
  }

  protected handle(request: Request): Reply {
    const { method, url, headers } = request;
    if (url.pathname === '/oauth/token') return this.#uaa.grant(request);
    const segment = /^\/v3\/droplets\/([^/]+)$/.exec(url.pathname)?.[1];
    if (!segment || (method !== 'GET' && method !== 'PATCH')) return apiError('NotFound');

    if (!headers.authorization) return apiError('NotAuthenticated');
    const scopes = this.#uaa.scopesOf(/^bearer (\S+)$/i.exec(headers.authorization)?.[1] ?? '');
    if (!scopes) return apiError('InvalidAuthToken');
    const hasAny = (...names: string[]) => ['admin', ...names].some((name) => scopes.includes(scope(name)));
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

  /** Stricter than the real API, which also takes `metadata`, a null image or no image. */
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
