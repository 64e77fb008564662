import { PullError } from './errors.ts';

export interface Repository {
  /** A host, with its port if it has one. */
  registry: string;
  path: string;
}

/** If a reference has both a tag and a digest, only the digest is used. */
export type Reference = Repository & ({ tag: string; digest?: undefined } | { digest: string; tag?: undefined });

const DOCKER_HUB = 'index.docker.io';
export const DIGEST = /^(?:sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$/;

const HOST = /^(?:[a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\])(?::\d+)?$/;
const SEGMENT = /^[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;

export function parseReference(text: string): Reference {
  const invalid = (why: string) =>
    new PullError(`cannot parse image reference ${JSON.stringify(text)}: ${why}`, { lasting: true });
  if (text.includes('://')) throw invalid('leave out the scheme');

  const [, name = '', tag = 'latest', digest] = /^([^@]*?)(?::([^:/@]*))?(?:@(.*))?$/s.exec(text) ?? [];
  const { registry, path } = splitName(name);
  if (!isRegistry(registry)) throw invalid('the registry is not a host name');
  if (!path.split('/').every(isSegment)) {
    throw invalid('a repository has lower-case letters and digits, with ".", "_", "-" or "/" between them');
  }
  if (!TAG.test(tag)) throw invalid('a tag has 1 to 128 letters, digits, "_", "." or "-"');
  if (digest !== undefined && !DIGEST.test(digest)) throw invalid('a digest is "sha256:" and 64 hexadecimal digits');

  const repository = { registry, path: registry === DOCKER_HUB && !path.includes('/') ? `library/${path}` : path };
  return digest === undefined ? { ...repository, tag } : { ...repository, digest };
}

/** A host in lower case, with or without a port. */
export function isRegistry(text: string): boolean {
  return HOST.test(text) && URL.canParse(`https://${text}`);
}

/** One part of a repository's path. */
export function isSegment(text: string): boolean {
  return SEGMENT.test(text);
}

function splitName(name: string): Repository {
  const [first = '', ...rest] = name.split('/');
  if (rest.length === 0 || !(/[.:]/.test(first) || first === 'localhost')) return { registry: DOCKER_HUB, path: name };
  return { registry: canonicalRegistry(first), path: rest.join('/') };
}

export function canonicalRegistry(host: string): string {
  const lower = host.toLowerCase();
  return lower === 'docker.io' || lower === 'registry-1.docker.io' ? DOCKER_HUB : lower;
}

export function repositoryName({ registry, path }: Repository): string {
  return `${registry}/${path}`;
}

/** `<registry>/<repository>@<digest>`, as statuses show it. */
export function pinnedName(repository: Repository, digest: string): string {
  return `${repositoryName(repository)}@${digest}`;
}

/** Maps a registry or a repository prefix to its replacement: `{ 'quay.io/team': 'mirror.internal/quay' }`. */
export type Mirrors = Readonly<Record<string, string>>;

/** Where to pull a repository from. The longest prefix that ends at a `/` wins. */
export function mirrorOf(repository: Repository, mirrors: Mirrors): Repository {
  const name = segments(repositoryName(repository));
  const [match] = Object.entries(mirrors)
    .map(([prefix, mirror]) => ({ prefix: segments(prefix), mirror: segments(mirror) }))
    .filter(({ prefix }) => prefix.every((segment, index) => segment === name[index]))
    .sort((a, b) => b.prefix.length - a.prefix.length);
  const [registry = '', ...path] = match ? [...match.mirror, ...name.slice(match.prefix.length)] : name;
  return { registry, path: path.join('/') };
}

function segments(name: string): string[] {
  const [registry = '', ...path] = name.split('/').filter(Boolean);
  return [canonicalRegistry(registry), ...path];
}
