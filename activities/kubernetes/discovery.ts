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
  const found =
    resources.find(({ name }) => name === kind.plural) ??
    resources.find((one) => one.kind === kind.kind && !one.name.includes('/'));
  if (!found) return false;

  const scope = found.namespaced ? 'Namespaced' : 'Cluster';
  const mismatch = (field: string, served: string, declared: string) =>
    new BlockedError(
      'KindMismatch',
      `the cluster serves ${kind.kind} as ${served}, not as ${declared}; correct the kind's ${field}`,
    );
  if (found.name !== kind.plural) throw mismatch('plural', found.name, kind.plural);
  if (scope !== kind.scope) throw mismatch('scope', scope, kind.scope);
  return true;
}

function read<T>(connection: Connection, path: string, signal: AbortSignal | undefined): Promise<T> {
  return connection.json<T>({ path, signal }).catch((error: unknown) => {
    throw hasStatus(error, 404) ? new UnconfirmedNotFoundError(path) : error;
  });
}
