import { hash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { manifestName } from '../../../../activities/helm/manifest.ts';
import { ContentError } from '../../../../activities/registry/errors.ts';
import type { Draft, OwnerReference } from '../../../../index.ts';
import { BUNDLE_LABEL, type BundleInfo } from '../../kinds.ts';
import { indexName } from '../../storage.ts';
import type { Contents } from './contents.ts';

/** A ConfigMap holds 1 MiB, and the other keys need a little of that. */
const MAX_GZIP_BYTES = 1020 * 1024;

export type MapDraft = Draft<{ immutable: true; data: Record<string, string>; binaryData?: Record<string, string> }>;

export interface Destination {
  namespace: string;
  /** The Bundle. */
  owner: OwnerReference;
  /** `<repository>@<digest>`. */
  pinned: string;
}

/** Returns the ConfigMaps in write order, with the index last, and the `info` for the Bundle's status. */
export function buildConfigMaps({ objects, ...bundleInfo }: Contents, { namespace, owner, pinned }: Destination) {
  const draft = (name: string, data: Record<string, string>, labels = {}): MapDraft => ({
    metadata: { namespace, name, labels: { [BUNDLE_LABEL]: owner.name, ...labels }, ownerReferences: [owner] },
    immutable: true,
    data: {
      'package-name': bundleInfo.package,
      'bundle-image': pinned,
      'bundle-name': bundleInfo.name,
      'bundle-version': bundleInfo.version,
      ...data,
    },
  });

  const maps = new Map<string, MapDraft>();
  const listed: NonNullable<BundleInfo['objects']> = [];
  for (const { manifest, yaml } of objects) {
    const sha256 = hash('sha256', yaml);
    const mapName = `bundle-object-${owner.name}-${sha256.slice(0, 8)}`;
    if (maps.get(mapName)?.data['object-sha256'] === sha256) continue;
    if (maps.has(mapName))
      throw new ContentError(`${manifestName(manifest)} and another object both hash to ${mapName}`);
    const gzip = gzipSync(yaml);
    if (gzip.length > MAX_GZIP_BYTES)
      throw new ContentError(`${manifestName(manifest)} is too large for a ConfigMap (1 MiB)`);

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
    maps.set(mapName, { ...draft(mapName, data, { 'kuberpak.io/configmap-type': 'object' }), binaryData });
    listed.push({ ...entry, configMapRef: { name: mapName } });
  }

  const index = draft(indexName(owner.name), { objects: JSON.stringify([...maps.keys()]) });
  const info: BundleInfo = { ...bundleInfo, objects: listed };
  return { maps: [...maps.values(), index], info };
}
