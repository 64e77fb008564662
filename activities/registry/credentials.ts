import { z } from 'zod';
import { tryParseJson } from '../../lib/json.ts';
import { PullError } from './errors.ts';
import { canonicalRegistry, type Repository } from './reference.ts';

/** A Secret as the API server returns it, with its `data` in base64. */
interface PullSecret {
  metadata: { name: string; namespace?: string };
  type?: string;
  data?: Record<string, string>;
}

export interface Credential {
  /** Where it applies: a host, which may have `*` in its labels, then optionally a port and a path prefix. */
  scope: string;
  username: string;
  password: string;
  /** An OAuth refresh token. */
  identityToken?: string;
}

const field = z.string().nullish();
const Entry = z.object({ username: field, password: field, auth: field, identitytoken: field });
const Entries = z.record(z.string(), Entry);

const FORMATS = new Map<string, { key: string; schema: z.ZodType<z.infer<typeof Entries>> }>([
  [
    'kubernetes.io/dockerconfigjson',
    { key: '.dockerconfigjson', schema: z.object({ auths: Entries.default({}) }).transform(({ auths }) => auths) },
  ],
  ['kubernetes.io/dockercfg', { key: '.dockercfg', schema: Entries }],
]);

export function credentialsIn({ metadata, type = 'Opaque', data }: PullSecret): Credential[] {
  const where = metadata.namespace ? ` in namespace ${metadata.namespace}` : '';
  const unusable = (why: string) => new PullError(`pull secret "${metadata.name}"${where} ${why}`);

  const format = FORMATS.get(type);
  if (!format) throw unusable(`has type ${type}, not ${[...FORMATS.keys()].join(' or ')}`);
  const entries = format.schema.safeParse(tryParseJson(fromBase64(data?.[format.key] ?? ''))).data;
  // The parser's own message is left out, because it would quote the secret.
  if (!entries) throw unusable(`has no valid Docker configuration under ${format.key}`);

  return Object.entries(entries).flatMap(([key, entry]) => {
    const pair = entry.auth ? fromBase64(entry.auth) : `${entry.username ?? ''}:${entry.password ?? ''}`;
    const colon = pair.indexOf(':');
    if (colon < 0) throw unusable('has an "auth" value that is not user:password in base64');
    if (pair === ':' && !entry.identitytoken) return [];
    const [username, password] = [pair.slice(0, colon), pair.slice(colon + 1)];
    return { scope: scopeOf(key), username, password, identityToken: entry.identitytoken || undefined };
  });
}

/** The credentials that the kubelet would try, in its order: reverse alphabetical, so the most specific is first. */
export function credentialsFor(repository: Repository, credentials: readonly Credential[]): Credential[] {
  return credentials
    .filter(({ scope }) => covers(scope, repository))
    .sort((a, b) => Number(a.scope < b.scope) - Number(a.scope > b.scope));
}

function scopeOf(key: string): string {
  const [host = '', ...segments] = key.replace(/^https?:\/\//, '').split('/');
  const path = segments.join('/').replace(/^v[12](\/|$)/, '');
  return canonicalRegistry(host) + (path && `/${path}`);
}

function covers(scope: string, { registry, path }: Repository): boolean {
  const [host = '', ...prefix] = scope.split('/');
  const pattern = host.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '[^.:]*');
  return new RegExp(`^${pattern}$`).test(registry) && path.startsWith(prefix.join('/'));
}

function fromBase64(text: string): string {
  return Buffer.from(text, 'base64').toString();
}
