/** Reads the files of an operator bundle in the `registry+v1` format. */
import { decodeFile } from '../../lib/documents/decode.ts';
import { errorAt, type JsonObject, type Place } from '../../lib/documents/source.ts';
import { isRecord } from '../../resources/json.ts';
import { manifestsIn } from '../helm/documents.ts';
import { manifestName, type Manifest } from '../helm/manifest.ts';
import { ContentError } from './errors.ts';
import type { ImageFiles } from './image-files.ts';
import type { Limits } from './limits.ts';

export const MANIFESTS = '/manifests';
const ANNOTATIONS = '/metadata/annotations.yaml';
const PACKAGE = 'operators.operatorframework.io.bundle.package.v1';

/** Limits in bytes of text. They are far above what published bundles have, and only protect a worker's memory. */
export const MAX_OBJECT_BYTES = 4 * 1024 * 1024;
export const MAX_BUNDLE_BYTES = 32 * 1024 * 1024;
/** A list of every object's name has to fit in a Temporal payload. */
const MAX_OBJECTS = 1000;

export interface BundleObject {
  manifest: Manifest;
  text: string;
  place: Place;
}

interface ReadOptions {
  /** Returns the text in which the caller keeps an object. The size limits apply to that text. */
  encode: (manifest: Manifest) => string;
  /** Amends each document before it is checked. */
  amend?: (document: JsonObject) => JsonObject;
}

export async function readPackage(files: ImageFiles, limits: Limits): Promise<string> {
  for await (const { value } of decodeFile(ANNOTATIONS, files.read(ANNOTATIONS), limits)) {
    const name = isRecord(value.annotations) ? value.annotations[PACKAGE] : undefined;
    if (typeof name === 'string' && name !== '' && name.length <= 253) return name;
  }
  throw new ContentError(`${ANNOTATIONS}: the annotation ${PACKAGE} does not name a package`);
}

/** Skips subfolders. */
export async function readObjects(
  files: ImageFiles,
  limits: Limits,
  { encode, amend = (document) => document }: ReadOptions,
): Promise<BundleObject[]> {
  const objects: BundleObject[] = [];
  let total = 0;
  for (const { name } of files.list(MANIFESTS)) {
    const path = `${MANIFESTS}/${name}`;
    if (files.typeOf(path) === 'directory') continue;
    for await (const { value, ...place } of decodeFile(path, files.read(path), limits)) {
      for (const manifest of manifestsIn({ ...place, value: amend(value) })) {
        const refusal = (problem: string) => errorAt(place, `${manifestName(manifest)} ${problem}`);
        const text = encode(manifest);
        const size = Buffer.byteLength(text);
        total += size;
        if (size > MAX_OBJECT_BYTES) throw refusal(`has more than ${MAX_OBJECT_BYTES} bytes`);
        if (total > MAX_BUNDLE_BYTES) throw refusal(`takes the bundle over its limit of ${MAX_BUNDLE_BYTES} bytes`);
        if (objects.length === MAX_OBJECTS) throw refusal(`takes the bundle over its limit of ${MAX_OBJECTS} objects`);
        objects.push({ manifest, text, place });
      }
    }
  }
  if (objects.length === 0) throw new ContentError(`${MANIFESTS} is missing from the image, or holds no object`);
  return objects;
}
