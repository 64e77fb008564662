import { randomBytes, randomUUID } from 'node:crypto';
import { SECOND } from '../../../../resources/duration.ts';
import type { Reply, Request } from '../simulator.ts';

export interface Client {
  name: string;
  secret: string;
  authorities: string[];
  tokenLifetime: number;
}

/** The tokens that the CF API accepts until they expire. */
export type IssuedTokens = Map<string, { scopes: string[]; expiresAt: number }>;

/** UAA's token endpoint, for one client that has the client credentials grant. */
export function grantToken({ method, headers, body }: Request, client: Client, tokens: IssuedTokens): Reply {
  const { name, secret, authorities, tokenLifetime } = client;
  const basic = /^basic (\S+)$/i.exec(headers.authorization ?? '')?.[1];
  if (!basic) return error(401, 'unauthorized', 'Full authentication is required to access this resource');
  const given = credentials(basic, headers['x-cf-encoded-credentials'] === 'true');
  if (given?.name !== name || given.secret !== secret) return error(401, 'invalid_client', 'Bad credentials');
  if (method !== 'POST') return error(405, 'method_not_allowed', `Request method '${method}' not supported`);

  const isForm = /^application\/x-www-form-urlencoded\s*(;|$)/i.test(headers['content-type'] ?? '');
  const form = new URLSearchParams(isForm ? body : '');
  const type = form.get('grant_type');
  if (!type) return error(400, 'invalid_request', 'Missing grant type');
  if (type !== 'client_credentials') return error(401, 'invalid_client', `Unauthorized grant type: ${type}`);
  const scopes = form.get('scope')?.split(' ') ?? [...authorities];
  const excess = scopes.find((scope) => !authorities.includes(scope));
  if (excess !== undefined) return error(400, 'invalid_scope', `Invalid scope: ${excess}`);

  const jti = randomUUID().replaceAll('-', '');
  const expiresAt = Date.now() + tokenLifetime;
  const claims = { jti, client_id: name, scope: scopes, exp: Math.floor(expiresAt / SECOND) };
  const jwt = [JSON.stringify({ alg: 'RS256', typ: 'JWT' }), JSON.stringify(claims), randomBytes(32)]
    .map((part) => Buffer.from(part).toString('base64url'))
    .join('.');
  tokens.set(jwt, { scopes, expiresAt });
  return {
    status: 200,
    headers: { 'cache-control': 'no-store' },
    body: {
      // The CF API decodes tokens by itself, so it rejects an opaque one.
      access_token: form.get('token_format') === 'opaque' ? jti : jwt,
      token_type: 'bearer',
      expires_in: Math.floor(tokenLifetime / SECOND),
      scope: scopes.join(' '),
      jti,
    },
  };
}

/** Decodes only credentials that are marked as encoded, as in UAA's stricter mode, URI encoding compatibility. */
function credentials(basic: string, encoded: boolean): { name: string; secret: string } | undefined {
  const [name = '', ...rest] = Buffer.from(basic, 'base64').toString().split(':');
  const decode = (text: string) => (encoded ? decodeURIComponent(text.replaceAll('+', ' ')) : text);
  try {
    return { name: decode(name), secret: decode(rest.join(':')) };
  } catch {
    return undefined;
  }
}

function error(status: number, code: string, description: string): Reply {
  return { status, body: { error: code, error_description: description } };
}
