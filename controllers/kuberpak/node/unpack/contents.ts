/** Reads what a Bundle stores of an operator bundle. */
import type { Manifest } from '../../../../activities/helm/manifest.ts';
import type { ImageFiles } from '../../../../activities/registry/image-files.ts';
import type { Limits } from '../../../../activities/registry/limits.ts';
import { readObjects, readPackage } from '../../../../activities/registry/operator-bundle.ts';
import { isRecord } from '../../../../index.ts';
import { isCsv } from '../csv.ts';
import { storedYaml } from './stored-yaml.ts';

export interface Contents {
  package: string;
  /** The name and version of the ClusterServiceVersion. Both are empty if the bundle has none. */
  name: string;
  version: string;
  objects: { manifest: Manifest; yaml: string }[];
}

export async function readContents(files: ImageFiles, limits: Limits): Promise<Contents> {
  const read = await readObjects(files, limits, { encode: storedYaml });
  const objects = read.map(({ manifest, text }) => ({ manifest, yaml: text }));
  const csv = objects.find(({ manifest }) => isCsv(manifest))?.manifest;
  const version = isRecord(csv?.spec) && typeof csv.spec.version === 'string' ? csv.spec.version : '';
  return { package: await readPackage(files, limits), name: csv?.metadata.name ?? '', version, objects };
}
