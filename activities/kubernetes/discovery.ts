/**
 * API discovery. A 404 alone proves nothing, because a proxy may have sent it. A group or version counts as absent only
 * if the list of groups was read and does not include it.
 */
import { BlockedError } from '../../resources/errors.ts';
import { apiVersionOf, kindId, type Kind } from '../../resources/kind.ts';
import { hasStatus } from './api-error.ts';
import type { Connection } from './connection.ts';

/** A resource as API discovery lists it. */
export interface ApiResource {
  /** The plural, or `<plural>/<subresource>`. */
  name: string;
  /** The kind of its objects, such as `Deployment`. */
  kind: string;
  /** False if the resource is cluster-scoped. */
  namespaced: boolean;
}

interface ApiGroup {
  name: string;
  versions: { version: string }[];
  preferredVersion?: { version: string };
}

export class NotInstalledError extends Error {
  override readonly name = 'NotInstalledError';
  /** The CRD exists in a version that Steward cannot read, so its objects must not be treated as deleted. */
  readonly mayHaveObjects: boolean;

  constructor(kind: Kind, otherVersion?: string) {
    const instead = otherVersion ? ` in ${kind.versions.join(' or ')}, but in ${otherVersion}` : '';
    super(`the CRD ${kindId(kind)} is not installed${instead}`);
    this.mayHaveObjects = otherVersion !== undefined;
  }
}

/** A 404 that discovery does not confirm. It comes from a proxy, or for a moment while a CRD comes or goes. */
export class UnconfirmedNotFoundError extends Error {
  override readonly name = 'UnconfirmedNotFoundError';

  constructor(what: string) {
    super(`got a 404 for ${what} that the API server does not confirm; check any proxy in front of it`);
  }
}

/** The preferred version comes first. Empty if there is no such group. */
export async function groupVersions(connection: Connection, group: string, signal?: AbortSignal): Promise<string[]> {
  if (group === '') return ['v1'];
  const { groups } = await read<{ groups: ApiGroup[] }>(connection, '/apis', signal);
  const { preferredVersion, versions = [] } = groups.find(({ name }) => name === group) ?? {};
  return [...new Set([preferredVersion ?? [], versions].flat().map(({ version }) => version))];
}

/** Returns an empty list if the group or version does not exist. */
export async function resourcesIn(connection: Connection, apiVersion: string, signal?: AbortSignal) {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  try {
    const path = `/${group ? 'apis' : 'api'}/${apiVersion}`;
    return (await read<{ resources: ApiResource[] | null }>(connection, path, signal)).resources ?? [];
  } catch (error) {
    if (!(error instanceof UnconfirmedNotFoundError)) throw error;
    if ((await groupVersions(connection, group, signal)).includes(version)) throw error;
    return [];
  }
}

/** Returns the version that the API server prefers among the kind's declared versions. Throws if none is served. */
export async function servedVersion(connection: Connection, kind: Kind, signal?: AbortSignal): Promise<string> {
  const versions = await groupVersions(connection, kind.group, signal);
  const known = versions.filter((version) => kind.versions.includes(version));
  for (const version of new Set([...known, ...versions])) {
    if (!serves(await resourcesIn(connection, apiVersionOf(kind, version), signal), kind)) continue;
    if (known.includes(version)) return version;
    throw new NotInstalledError(kind, version);
  }
  throw new NotInstalledError(kind);
}

/** Throws if the kind is served with another plural or scope than was declared. */
export function serves(resources: readonly ApiResource[], kind: Kind): boolean {
  const mismatch = mismatchIn(resources, kind);
  if (!mismatch || mismatch.usable) return resources.some(({ name }) => name === kind.plural);
  const { field, served, declared } = mismatch;
  throw new BlockedError(
    'KindMismatch',
    `the cluster serves ${kind.kind} as ${served}, not as ${declared}; correct the kind's ${field}`,
  );
}

/** A difference between a kind's declaration and what the cluster serves. */
export interface KindMismatch {
  field: 'plural' | 'scope';
  declared: string;
  served: string;
  /** The declared plural is another kind's, so requests succeed, but for the wrong objects. */
  usable?: boolean;
}

/** Returns undefined if the declaration is right, or if the cluster serves the kind in none of its versions. */
export async function mismatchInCluster(connection: Connection, kind: Kind, signal?: AbortSignal) {
  const served = kind.versions.map((version) => resourcesIn(connection, apiVersionOf(kind, version), signal));
  return mismatchIn((await Promise.all(served)).flat(), kind);
}

function mismatchIn(resources: readonly ApiResource[], kind: Kind): KindMismatch | undefined {
  const byPlural = resources.find(({ name }) => name === kind.plural);
  const byKind = resources.find((one) => one.kind === kind.kind && !one.name.includes('/'));
  const plural = byKind && ({ field: 'plural', declared: kind.plural, served: byKind.name } as const);
  if (!byPlural) return plural;

  const scope = byPlural.namespaced ? 'Namespaced' : 'Cluster';
  if (scope !== kind.scope) return { field: 'scope', declared: kind.scope, served: scope };
  return plural && byPlural.kind !== kind.kind ? { ...plural, usable: true } : undefined;
}

function read<T>(connection: Connection, path: string, signal: AbortSignal | undefined): Promise<T> {
  return connection.json<T>({ path, signal }).catch((error: unknown) => {
    throw hasStatus(error, 404) ? new UnconfirmedNotFoundError(path) : error;
  });
}
