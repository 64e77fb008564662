/**
 * The release that OLM's operator-controller has left for an extension. OLM stores it in its own namespace, in a form
 * that Helm cannot read: each revision is an index Secret with the first chunk of a gzip, and names any further chunks.
 */
import { gunzipSync } from 'node:zlib';
import { MAX_RECORD_BYTES } from '../../../../activities/helm/chunks.ts';
import type { LiveObjects } from '../../../../activities/helm/live-objects.ts';
import { identityOf, isCrd, isKind, type Manifest } from '../../../../activities/helm/manifest.ts';
import type { Inherited } from '../../../../activities/helm/release-change.ts';
import { isNotFound } from '../../../../activities/kubernetes/api-error.ts';
import { Secret } from '../../../../activities/kubernetes/kinds.ts';
import { deepEqual, isRecord, messageOf, type Call, type KubernetesClient, type Resource } from '../../../../index.ts';
import { parseYaml } from '../../../../lib/documents/yaml.ts';
import type { Installation } from '../../bundle.ts';
import { WATCH_NAMESPACE, type ClusterExtension } from '../../kinds.ts';
import { installationIn } from './record.ts';

type StoredSecret = Resource<{ data?: { chunk?: string; extraChunks?: string } }>;

export interface OldRelease extends Inherited {
  /** The bundle of the newest `deployed` revision. Absent if no revision has worked. */
  installed: Installation | undefined;
}

export class OldReleases {
  readonly #api: KubernetesClient;
  readonly #namespace: string;

  constructor(api: KubernetesClient, namespace: string) {
    this.#api = api;
    this.#namespace = namespace;
  }

  /** Returns the index Secrets, oldest first. Those of an earlier extension of this name are about to be deleted. */
  async find({ name, uid }: { name: string; uid: string }, signal: AbortSignal): Promise<StoredSecret[]> {
    const secrets = await this.#list(`type=index,name=${name}`, signal);
    return secrets
      .filter(({ metadata }) => (metadata.ownerReferences ?? []).every((owner) => owner.uid === uid))
      .sort((a, b) => Number(a.metadata.labels?.version) - Number(b.metadata.labels?.version));
  }

  /** Returns undefined if the Secrets are those of a release in another namespace. */
  async read(
    indexes: StoredSecret[],
    { spec }: ClusterExtension,
    signal: AbortSignal,
  ): Promise<OldRelease | undefined> {
    const deployedAt = indexes.findLastIndex(({ metadata }) => metadata.labels?.status === 'deployed');
    // OLM marks a revision as superseded just before it marks the next one as deployed, and may have stopped in between.
    const goodAt =
      deployedAt < 0 ? indexes.findLastIndex(({ metadata }) => metadata.labels?.status === 'superseded') : deployedAt;
    const revisions = await Promise.all(indexes.slice(Math.max(goodAt, 0)).map((index) => this.#decode(index, signal)));
    if (revisions.some(({ namespace }) => namespace !== spec.namespace)) return undefined;

    const good = goodAt < 0 ? undefined : revisions.shift();
    // OLM lists an object twice if a bundle ships one that is also generated.
    const objects = [...new Map(good?.objects.map((object) => [identityOf(object, spec.namespace), object])).values()];
    return {
      installed: good && installationIn({ ...good.labels, [WATCH_NAMESPACE]: watchedBy(objects) }),
      good: objects,
      later: revisions.flatMap((revision) => revision.objects),
    };
  }

  /** Deletes each index after its chunks, so that the retry of an interrupted attempt still finds them. */
  async remove(indexes: StoredSecret[], call: Call): Promise<void> {
    for (const index of indexes) {
      for (const { metadata } of [...(await this.#chunksOf(index, call.signal)), index]) {
        call.checkDeadline();
        await this.#api
          .delete(Secret, metadata, { preconditions: { uid: metadata.uid } }, call.writeSignal)
          .catch((error: unknown) => (isNotFound(error, metadata.name) ? undefined : Promise.reject(error)));
      }
    }
  }

  async #decode(index: StoredSecret, signal: AbortSignal) {
    const title = `Secret ${this.#namespace}/${index.metadata.name}`;
    const chunks = await this.#chunksOf(index, signal);
    try {
      const names = JSON.parse(atob(index.data?.extraChunks ?? '') || '[]') as string[] | null;
      const parts = (names ?? []).map((name) => {
        const chunk = chunks.find(({ metadata }) => metadata.name === name);
        if (!chunk) throw new Error(`its chunk ${name} is missing`);
        return chunk;
      });
      const packed = Buffer.concat([index, ...parts].map(({ data }) => Buffer.from(data?.chunk ?? '', 'base64')));
      const text = gunzipSync(packed, { maxOutputLength: MAX_RECORD_BYTES }).toString();
      const record = JSON.parse(text) as { namespace: string; manifest?: string; labels?: Record<string, string> };
      return { ...record, objects: manifestsOf(record.manifest ?? '', title) };
    } catch (error) {
      // A JSON error's message would quote the release, which may contain secrets.
      const why = error instanceof SyntaxError ? 'it is not JSON' : messageOf(error);
      throw new Error(`${title} is not a readable release of OLM: ${why}`);
    }
  }

  #chunksOf({ metadata }: StoredSecret, signal: AbortSignal): Promise<StoredSecret[]> {
    return this.#list(`type=chunk,key=${metadata.labels?.key}`, signal);
  }

  #list(labels: string, signal: AbortSignal): Promise<StoredSecret[]> {
    const labelSelector = `owner=operator-controller,${labels}`;
    return this.#api.list(Secret, { namespace: this.#namespace, labelSelector }, signal);
  }
}

/**
 * OLM leaves a failed upgrade half applied, maybe for weeks, and resources may use what that added to a CRD. The take-over
 * therefore keeps the live spec of each CRD that a later revision has changed.
 */
export async function withLiveCrds(old: OldRelease, objects: LiveObjects): Promise<OldRelease> {
  const wasChanged = (crd: Manifest) =>
    old.later.some(
      (later) => isCrd(later) && later.metadata.name === crd.metadata.name && !deepEqual(later.spec, crd.spec),
    );
  const good = old.good.map(async (manifest) => {
    const live = isCrd(manifest) && wasChanged(manifest) ? await objects.get(manifest) : undefined;
    return live ? { ...manifest, spec: live.spec } : manifest;
  });
  return { ...old, good: await Promise.all(good) };
}

/** OLM writes one JSON object to a line, with or without the separators of YAML. */
function manifestsOf(manifest: string, file: string): Manifest[] {
  const separated = manifest.replaceAll(/^(?=\{)/gm, '---\n');
  return parseYaml(separated, { file, line: 1 }).map(({ value }) => value as unknown as Manifest);
}

/** OLM's release does not record the watched namespace, but its pods are told about it. */
function watchedBy(objects: readonly Manifest[]): string {
  const spec = objects.find((object) => isKind(object, 'apps', 'Deployment'))?.spec;
  const template = (isRecord(spec) ? spec.template : undefined) as Partial<Manifest> | undefined;
  return template?.metadata?.annotations?.['olm.targetNamespaces'] ?? '';
}
