/** Reads an operator bundle into the data that rendering needs. Objects are told apart by their `kind` alone. */
import { manifestName, type Manifest } from '../../../../activities/helm/manifest.ts';
import { ContentError } from '../../../../activities/registry/errors.ts';
import type { ImageFiles } from '../../../../activities/registry/image-files.ts';
import type { Limits } from '../../../../activities/registry/limits.ts';
import {
  MANIFESTS,
  readObjects,
  readPackage,
  type BundleObject,
} from '../../../../activities/registry/operator-bundle.ts';
import { placeName } from '../../../../lib/documents/source.ts';
import type { Csv, CsvDeployment, Permission, Webhook } from './csv.ts';
import { decode } from './decode.ts';
import { listCauses } from './errors.ts';
import { withProperties } from './properties.ts';
import { CRD, CSV, withApiVersion } from './shipped.ts';

export interface Crd extends Manifest {
  spec?: { preserveUnknownFields?: boolean };
}

/** Plain JSON data. All but `package`, `crds` and `others` comes from the ClusterServiceVersion. */
export interface Bundle {
  package: string;
  name: string;
  annotations: Record<string, string>;
  /** The modes that are supported. */
  installModes: string[];
  deployments: CsvDeployment[];
  permissions: Permission[];
  clusterPermissions: Permission[];
  webhooks: Webhook[];
  ownedCrds: string[];
  ownedApiServices: string[];
  crds: Crd[];
  others: Manifest[];
}

/** Throws a `ContentError` or a `DocumentError` that names the file. */
export async function readBundle(files: ImageFiles, limits: Limits): Promise<Bundle> {
  refuseSubfolders(files);
  const objects = await readObjects(files, limits, { encode: JSON.stringify, amend: withApiVersion });
  // As upstream does, take the last of several.
  const csv = objects.findLast(({ manifest }) => manifest.kind === CSV);
  if (!csv) throw new ContentError(`${MANIFESTS}: holds no ${CSV}, so it is not an operator bundle`);

  const { metadata, spec = {} } = decoded(csv, CSV) as Csv;
  const { deployments = [], permissions = [], clusterPermissions = [] } = spec.install?.spec ?? {};
  return {
    package: await readPackage(files, limits),
    name: metadata.name,
    annotations: await withProperties(metadata.annotations ?? {}, csv.place, files, limits),
    installModes: (spec.installModes ?? []).flatMap(({ type, supported }) => (supported && type) || []),
    deployments,
    permissions,
    clusterPermissions,
    webhooks: spec.webhookdefinitions ?? [],
    ownedCrds: (spec.customresourcedefinitions?.owned ?? []).map(({ name = '' }) => name),
    ownedApiServices: (spec.apiservicedefinitions?.owned ?? []).map(({ version, group }) =>
      [version, group].filter(Boolean).join('.'),
    ),
    crds: objects.filter(({ manifest }) => manifest.kind === CRD).map((crd) => decoded(crd, `V1${CRD}`) as Crd),
    others: objects.map(({ manifest }) => manifest).filter(({ kind }) => kind !== CSV && kind !== CRD),
  };
}

function refuseSubfolders(files: ImageFiles): void {
  const paths = files.list(MANIFESTS).map(({ name }) => `${MANIFESTS}/${name}`);
  const folder = paths.find((path) => files.typeOf(path) === 'directory');
  if (folder) throw new ContentError(`${folder}: is a folder, but ${MANIFESTS} may hold only files`);
}

function decoded({ manifest, place }: BundleObject, model: string): unknown {
  const { value, problems } = decode(manifest, model);
  if (problems.length === 0) return value;
  throw new ContentError(`${placeName(place)}: in ${manifestName(manifest)}, ${listCauses(problems)}`);
}
