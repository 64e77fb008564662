/** Works out which object each manifest stands for. */
import pMap from 'p-map';
import { defines, groupOf, type Manifest } from '../../../activities/helm/manifest.ts';
import type { ApiResource } from '../../../activities/kubernetes/discovery.ts';
import { kindOf } from '../../../activities/kubernetes/kinds.ts';
import { placeName } from '../../../lib/documents/source.ts';
import { messageOf, SettingError } from '../../../resources/errors.ts';
import { deepEqual } from '../../../resources/json.ts';
import { kindKey, type Kind } from '../../../resources/kind.ts';
import { displayName, keyOf, type Ref } from '../../../resources/object.ts';
import { parseSelector } from '../../../resources/selector.ts';
import { CommandError, EXIT } from '../../client/exit.ts';
import { note } from '../../client/output.ts';
import type { Session } from '../../client/session.ts';
import type { PlanOptions } from './command.ts';
import { readManifests, type PlacedManifest } from './files.ts';

export interface Document extends PlacedManifest {
  /** The kind in the manifest's version, without a schema. */
  served: Kind;
  ref: Ref;
  /** Why `kubectl apply` could not even send the manifest. */
  problem?: string | undefined;
}

export function titleOf({ manifest, ref }: Document): string {
  return displayName(manifest, ref);
}

/** Returns the documents that `-f` and `-l` select, in their order, with one for each object. */
export async function readDocuments(session: Session<PlanOptions>): Promise<Document[]> {
  const { filename = [], recursive, selector } = session.options;
  const manifests = withLabels(await readManifests(filename, recursive), selector);
  const versions = new Set(manifests.map(({ manifest }) => manifest.apiVersion));
  const discover = async (apiVersion: string) =>
    [apiVersion, await session.askCluster((api, signal) => api.resourcesIn(apiVersion, signal))] as const;
  const resources = new Map(await pMap(versions, discover, { concurrency: 8 }));

  const documents = new Map<string, Document>();
  for (const placed of manifests) {
    const document = locate(session, placed, resources.get(placed.manifest.apiVersion) ?? [], manifests);
    const key = `${kindKey(document.served)}/${keyOf(document.ref)}`;
    const earlier = documents.get(key);
    if (earlier && !deepEqual(earlier.manifest, document.manifest))
      note(`${titleOf(document)} in ${placeName(placed.place)} overrides that in ${placeName(earlier.place)}.`);
    documents.set(key, document);
  }
  return [...documents.values()];
}

function withLabels(manifests: PlacedManifest[], selector: string | undefined): PlacedManifest[] {
  if (selector === undefined) return manifests;
  let selected: PlacedManifest[];
  try {
    const matches = parseSelector(selector);
    selected = manifests.filter(({ manifest }) => matches(manifest.metadata.labels ?? {}));
  } catch (error) {
    throw new SettingError('-l', messageOf(error));
  }
  if (selected.length === 0) throw new CommandError(EXIT.notFound, `no manifest has the labels ${selector}`);
  return selected;
}

function locate({ scope }: Session, placed: PlacedManifest, resources: ApiResource[], all: PlacedManifest[]): Document {
  const { apiVersion, kind, metadata } = placed.manifest;
  const resource = resources.find((one) => one.kind === kind && !one.name.includes('/'));
  const served = kindOf(apiVersion, resource ?? { kind, name: '', namespaced: Boolean(metadata.namespace) });
  const namespace = served.scope === 'Namespaced' ? metadata.namespace || scope.namespace : undefined;
  const document = { ...placed, served, ref: { namespace, name: metadata.name } };
  if (scope.explicit && namespace && namespace !== scope.namespace) {
    const where = `${titleOf(document)} in ${placeName(placed.place)}`;
    throw new CommandError(EXIT.usage, `${where} is not in the namespace ${scope.namespace}`);
  }
  return resource ? document : { ...document, problem: unknownKind(placed.manifest, all) };
}

function unknownKind(manifest: Manifest, all: PlacedManifest[]): string {
  const crd = all.find((other) => defines(other.manifest, manifest));
  const remedy = crd
    ? `apply its CRD in ${placeName(crd.place)} first`
    : `check the spelling${groupOf(manifest).includes('.') ? ', or install its CRD' : ''}`;
  return `the cluster has no kind ${manifest.kind} in ${manifest.apiVersion}; ${remedy}`;
}
