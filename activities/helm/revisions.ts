/** A release as Helm stores it, in one Secret for each revision. Reading them ourselves saves starting Helm. */
import { gunzipSync, gzipSync } from 'node:zlib';
import { INSTANCE_LABEL } from '../../controllers/kuberpak/kinds.ts';
import { isOwnedBy } from '../../controllers/kuberpak/node/release/ownership.ts';
import { parseYaml } from '../../lib/documents/yaml.ts';
import { messageOf } from '../../resources/errors.ts';
import { keyOf, type Resource } from '../../resources/object.ts';
import type { Connection } from '../kubernetes/connection.ts';
import { withDefaults } from '../registry/limits.ts';
import { escapeForTemplate } from './chart.ts';
import type { LiveObject } from './live-objects.ts';
import type { Manifest } from './manifest.ts';

const MAX_RECORD_BYTES = 128 * 1024 * 1024;

interface ReleaseRecord {
  manifest?: string;
  info: { status: string; description?: string; last_deployed?: string; deleted?: string };
}

export class Revision {
  readonly secret: LiveObject;
  readonly number: number;
  readonly namespace: string;
  readonly status: string;
  #record: ReleaseRecord | undefined;
  #objects: Manifest[] | undefined;

  constructor(secret: LiveObject) {
    this.secret = { ...secret, apiVersion: 'v1', kind: 'Secret' };
    this.number = Number(secret.metadata.labels?.version);
    this.namespace = secret.metadata.namespace ?? '';
    this.status = secret.metadata.labels?.status ?? 'unknown';
  }

  get isPending(): boolean {
    return this.status.startsWith('pending-') || this.status === 'uninstalling';
  }

  get isRollback(): boolean {
    return this.#read().info.description?.startsWith('Rollback') ?? false;
  }

  /** When Helm last began to work on it, in epoch milliseconds. */
  get startedAt(): number {
    const { deleted = '', last_deployed: deployed = '' } = this.#read().info;
    const time = Date.parse(this.status === 'uninstalling' ? deleted : deployed);
    return time || Date.parse(this.secret.metadata.creationTimestamp);
  }

  get objects(): Manifest[] {
    const place = { file: `the manifest in Secret ${keyOf(this.secret.metadata)}`, line: 1 };
    this.#objects ??= parseYaml(this.#read().manifest ?? '', place, withDefaults()).map(
      ({ value }) => value as unknown as Manifest,
    );
    return this.#objects;
  }

  /** The patch for its Secret. Helm has no command for this. */
  asFailed(description: string) {
    const record = this.#read();
    const info = { ...record.info, status: 'failed', description };
    return { metadata: { labels: { status: 'failed' } }, data: encode({ ...record, info }) };
  }

  /** The patch for its Secret. */
  withObjects(objects: readonly Manifest[]) {
    const manifest = objects.map((object) => `---\n${escapeForTemplate(object)}\n`).join('');
    return { data: encode({ ...this.#read(), manifest }) };
  }

  #read(): ReleaseRecord {
    try {
      return (this.#record ??= decode(this.secret.data));
    } catch (error) {
      // A JSON error quotes the text.
      const why = error instanceof SyntaxError ? 'it is not JSON' : messageOf(error);
      throw new Error(`Secret ${keyOf(this.secret.metadata)} is not a readable Helm release: ${why}`);
    }
  }
}

/** Helm encodes the gzip in Base64, and the API server does so again. */
function decode(data: unknown): ReleaseRecord {
  const packed = Buffer.from(atob((data as { release: string }).release), 'base64');
  return JSON.parse(gunzipSync(packed, { maxOutputLength: MAX_RECORD_BYTES }).toString()) as ReleaseRecord;
}

function encode(record: ReleaseRecord) {
  return { release: btoa(gzipSync(JSON.stringify(record)).toString('base64')) };
}

/** The releases with the instance's name: its own, oldest revision first, and the namespaces of any others. */
export async function findReleases(connection: Connection, instance: Resource, signal: AbortSignal) {
  const query = { labelSelector: `owner=helm,name=${instance.metadata.name}` };
  const { items } = await connection.json<{ items: LiveObject[] }>({ path: '/api/v1/secrets', query, signal });
  const revisions = items.map((secret) => new Revision(secret)).sort((a, b) => a.number - b.number);
  const releases = [...Map.groupBy(revisions, ({ namespace }) => namespace)];
  const [, history = []] =
    releases.find(([, release]) => release.some(({ secret }) => isOwnedBy(secret, instance))) ??
    releases.find(([, release]) => isLabelledFor(release, instance)) ??
    [];
  return { history, others: releases.filter(([, release]) => release !== history).map(([namespace]) => namespace) };
}

/** Helm drops a Secret's owners whenever it rewrites it, so without one the objects' label tells. */
function isLabelledFor(release: Revision[], instance: Resource): boolean {
  // The garbage collector is about to delete an earlier instance's.
  if (release.some(({ secret }) => secret.metadata.ownerReferences?.length)) return false;
  try {
    const objects = release.at(-1)?.objects ?? [];
    return objects.some(({ metadata }) => metadata.labels?.[INSTANCE_LABEL] === instance.metadata.name);
  } catch {
    return false;
  }
}

/** The revision that last worked. Helm supersedes it just before it marks the next as deployed. */
export function lastGood(history: readonly Revision[]): Revision | undefined {
  const last = history.at(-1);
  return (
    history.findLast(({ status }) => status === 'deployed') ??
    history.findLast((revision) => revision.status === 'superseded' && revision !== last)
  );
}
