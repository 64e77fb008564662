/** Reads an operator bundle in the `registry+v1` format. */
import { manifestsIn } from '../../../../activities/helm/documents.ts';
import { manifestName, type Manifest } from '../../../../activities/helm/manifest.ts';
import { ContentError } from '../../../../activities/registry/errors.ts';
import type { ImageFiles } from '../../../../activities/registry/image-files.ts';
import type { Limits } from '../../../../activities/registry/limits.ts';
import { isRecord } from '../../../../index.ts';
import { decodeFile } from '../../../../lib/documents/decode.ts';
import { errorAt } from '../../../../lib/documents/source.ts';
import { MAX_BUNDLE_BYTES, MAX_OBJECT_BYTES } from '../../storage.ts';
import { isCsv } from '../csv.ts';
import { storedYaml } from './stored-yaml.ts';

const ANNOTATIONS = '/metadata/annotations.yaml';
const PACKAGE = 'operators.operatorframework.io.bundle.package.v1';
/** The Bundle's status lists every object, and has to fit in a Temporal payload. */
const MAX_OBJECTS = 1000;

export interface Contents {
  package: string;
  /** The name and version of the ClusterServiceVersion. Both are empty if the bundle has none. */
  name: string;
  version: string;
  objects: { manifest: Manifest; yaml: string }[];
}

export async function readContents(files: ImageFiles, limits: Limits): Promise<Contents> {
  const objects = await readObjects(files, limits);
  const csv = objects.find(({ manifest }) => isCsv(manifest))?.manifest;
  const version = isRecord(csv?.spec) && typeof csv.spec.version === 'string' ? csv.spec.version : '';
  return { package: await readPackage(files, limits), name: csv?.metadata.name ?? '', version, objects };
}

async function readPackage(files: ImageFiles, limits: Limits): Promise<string> {
  for await (const { value } of decodeFile(ANNOTATIONS, files.read(ANNOTATIONS), limits)) {
    const name = isRecord(value.annotations) ? value.annotations[PACKAGE] : undefined;
    if (typeof name === 'string' && name !== '' && name.length <= 253) return name;
  }
  throw new ContentError(`${ANNOTATIONS}: the annotation ${PACKAGE} does not name a package`);
}

async function readObjects(files: ImageFiles, limits: Limits): Promise<Contents['objects']> {
  const objects: Contents['objects'] = [];
  let total = 0;
  for (const { name } of files.list('/manifests')) {
    const path = `/manifests/${name}`;
    if (files.typeOf(path) === 'directory') continue;
    for await (const document of decodeFile(path, files.read(path), limits)) {
      for (const manifest of manifestsIn(document)) {
        const refusal = (problem: string) => errorAt(document, `${manifestName(manifest)} ${problem}`);
        const yaml = storedYaml(manifest);
        const size = Buffer.byteLength(yaml);
        total += size;
        if (size > MAX_OBJECT_BYTES) throw refusal(`has more than ${MAX_OBJECT_BYTES} bytes`);
        if (total > MAX_BUNDLE_BYTES) throw refusal(`takes the bundle over its limit of ${MAX_BUNDLE_BYTES} bytes`);
        if (objects.length === MAX_OBJECTS) throw refusal(`takes the bundle over its limit of ${MAX_OBJECTS} objects`);
        objects.push({ manifest, yaml });
      }
    }
  }
  if (objects.length === 0) throw new ContentError('/manifests is missing from the image, or holds no object');
  return objects;
}
