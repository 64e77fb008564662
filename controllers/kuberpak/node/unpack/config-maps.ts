import { hash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { manifestName } from '../../../../activities/helm/manifest.ts';
import { ContentError } from '../../../../activities/registry/errors.ts';
import type { Draft, OwnerReference } from '../../../../index.ts';
import { BUNDLE_LABEL, type BundleInfo } from '../../kinds.ts';
import { indexName, objectMapName, TYPE_LABEL } from '../../storage.ts';
import type { Contents } from './contents.ts';

/** A ConfigMap holds 1 MiB, of which the other keys need a little. */
const MAX_GZIP_BYTES = 1020 * 1024;

export type MapDraft = Draft<{ immutable: true; data: Record<string, string>; binaryData?: Record<string, string> }>;

export interface Destination {
  namespace: string;
  /** The Bundle. */
  owner: OwnerReference;
  /** `<repository>@<digest>`. */
  pinned: string;
}

/** The ConfigMaps in the order of writing, with the index last, and what the Bundle's status says of them. */
export function layOut({ objects, ...about }: Contents, { namespace, owner, pinned }: Destination) {
  const draft = (name: string, data: Record<string, string>, labels = {}): MapDraft => ({
    metadata: { namespace, name, labels: { [BUNDLE_LABEL]: owner.name, ...labels }, ownerReferences: [owner] },
    immutable: true,
    data: {
      'package-name': about.package,
      'bundle-image': pinned,
      'bundle-name': about.name,
      'bundle-version': about.version,
      ...data,
    },
  });

  const maps = new Map<string, MapDraft>();
  const listed: NonNullable<BundleInfo['objects']> = [];
  for (const { manifest, yaml } of objects) {
    const sha256 = hash('sha256', yaml);
    const mapName = objectMapName(owner.name, sha256);
    if (maps.get(mapName)?.data['object-sha256'] === sha256) continue;
    if (maps.has(mapName))
      throw new ContentError(`${manifestName(manifest)} and another object both hash to ${mapName}`);
    const gzip = gzipSync(yaml);
    if (gzip.length > MAX_GZIP_BYTES)
      throw new ContentError(`${manifestName(manifest)} is over the 1 MiB of a ConfigMap`);

    const { apiVersion, kind, metadata } = manifest;
    const entry = { apiVersion, kind, name: metadata.name, namespace: metadata.namespace || '' };
    const data = {
      'object-sha256': sha256,
      'object-kind': kind,
      'object-apiversion': apiVersion,
      'object-name': entry.name,
      'object-namespace': entry.namespace,
    };
    const binaryData = { object: gzip.toString('base64') };
    maps.set(mapName, { ...draft(mapName, data, { [TYPE_LABEL]: 'object' }), binaryData });
    listed.push({ ...entry, configMapRef: { name: mapName } });
  }

  const index = draft(indexName(owner.name), { objects: JSON.stringify([...maps.keys()]) });
  const info: BundleInfo = { ...about, objects: listed };
  return { maps: [...maps.values(), index], info };
}
