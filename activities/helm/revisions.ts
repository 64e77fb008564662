/** A release as Helm stores it, with one Secret per revision. Reading the Secrets directly avoids starting Helm. */
import { gunzipSync, gzipSync } from 'node:zlib';
import { parseYaml } from '../../lib/documents/yaml.ts';
import { messageOf } from '../../resources/errors.ts';
import { keyOf } from '../../resources/object.ts';
import type { KubernetesClient } from '../kubernetes/client.ts';
import { Secret } from '../kubernetes/kinds.ts';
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
    this.#objects ??= parseYaml(this.#read().manifest ?? '', place).map(({ value }) => value as unknown as Manifest);
    return this.#objects;
  }

  /** Returns the patch for the Secret that marks this revision as failed. Helm has no command for this. */
  asFailed(description: string) {
    const record = this.#read();
    const info = { ...record.info, status: 'failed', description };
    return { metadata: { labels: { status: 'failed' } }, data: encode({ ...record, info }) };
  }

  /** Returns the patch for the Secret that replaces this revision's objects. */
  withObjects(objects: readonly Manifest[]) {
    const manifest = objects.map((object) => `---\n${escapeForTemplate(object)}\n`).join('');
    return { data: encode({ ...this.#read(), manifest }) };
  }

  #read(): ReleaseRecord {
    try {
      return (this.#record ??= decode(this.secret.data));
    } catch (error) {
      // A JSON error's message would quote the release, which may contain secrets.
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

/** Every release of this name, by its namespace, with the oldest revision first. */
export async function listReleases(api: KubernetesClient, name: string, signal: AbortSignal) {
  const secrets = await api.list<LiveObject>(Secret, { labelSelector: `owner=helm,name=${name}` }, signal);
  const revisions = secrets.map((secret) => new Revision(secret)).sort((a, b) => a.number - b.number);
  return Map.groupBy(revisions, ({ namespace }) => namespace);
}

/** Returns the last revision that worked. Helm marks it as superseded just before it marks the next as deployed. */
export function lastGood(history: readonly Revision[]): Revision | undefined {
  const last = history.at(-1);
  return (
    history.findLast(({ status }) => status === 'deployed') ??
    history.findLast((revision) => revision.status === 'superseded' && revision !== last)
  );
}
