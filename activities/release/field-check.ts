/** Has the API server decode the manifests before any is applied. Helm ignores unknown fields, and names no object. */
import pMap from 'p-map';
import { deepEqual } from '../../resources/json.ts';
import { METADATA_FIELDS } from '../crd-safety/schema.ts';
import { defines, manifestName, type Manifest } from '../helm/manifest.ts';
import { PARALLEL_READS, type ObjectChange } from '../helm/release-change.ts';
import { UndecodableError } from './failure.ts';
import type { PreparedContent } from './state.ts';

/**
 * Returns a sentence for each object with unknown fields, and throws if a value has the wrong type. It checks each new
 * or changed manifest, unless the schema for it comes with the bundle and so is not in effect yet.
 */
export async function checkFields({ target, change, objects }: PreparedContent): Promise<string[]> {
  const isNew = ({ manifest, released }: ObjectChange) =>
    !deepEqual(manifest, released) && !target.objects.some((crd) => defines(crd, manifest));
  const check = async ({ manifest }: ObjectChange) => ({ manifest, error: await objects.decodingError(manifest) });

  const unknown = target.sources.flatMap(unknownMetadata);
  const undecodable: string[] = [];
  for (const { manifest, error } of await pMap(change.applied.filter(isNew), check, { concurrency: PARALLEL_READS })) {
    if (!error) continue;
    const fields = /^strict decoding error: (.*)/s.exec(error)?.[1];
    if (fields) unknown.push(`${manifestName(manifest)}: the API server drops the ${fields}`);
    else undecodable.push(`${manifestName(manifest)}: ${error}`);
  }
  if (undecodable.length > 0)
    throw new UndecodableError(`the API server cannot decode the bundle: ${undecodable.join('; ')}`);
  return unknown;
}

/** The API server never sees these, because an object is installed with only a part of its metadata. */
function unknownMetadata(manifest: Manifest): string[] {
  const fields = Object.keys(manifest.metadata).filter((field) => !METADATA_FIELDS.has(field));
  return fields.map((field) => `${manifestName(manifest)}: Steward drops the unknown field "metadata.${field}"`);
}
