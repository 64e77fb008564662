/** The desired state of an instance: the objects to install, and their namespace. */
import { hash } from 'node:crypto';
import { identityOf, manifestName, type Manifest } from '../../../../activities/helm/manifest.ts';
import type { Revision } from '../../../../activities/helm/revisions.ts';
import { deepEqual, type DisruptiveChange } from '../../../../index.ts';
import { byteOrder } from '../../../../lib/byte-order.ts';
import { INSTALL_NAMESPACE, type BundleInstance } from '../../kinds.ts';
import { isCsv } from '../csv.ts';
import { PreconditionError } from './failure.ts';
import { manifestToInstall } from './ownership.ts';
import type { Source } from './source.ts';

const SUGGESTED_NAMESPACE = 'operatorframework.io/suggested-namespace';

export interface Target {
  namespace: string;
  /** In a stable order. */
  objects: Manifest[];
  digest: string;
  /** The manifests as the bundle has them. */
  sources: Manifest[];
  bundleName: string;
  version: string;
}

export function targetOf(instance: BundleInstance, source: Source): Target {
  const namespace = namespaceFor(instance, source);
  const manifests = source.manifests.map((manifest) => manifestToInstall(manifest, instance, namespace));
  const objects = sorted(manifests, namespace);
  const identities = objects.map((object) => identityOf(object, namespace));
  const duplicate = objects.find((_, at) => identities[at] === identities[at + 1]);
  if (duplicate) throw new PreconditionError(`Bundle ${source.name} holds ${manifestName(duplicate)} twice`, 'person');
  const digest = digestOf(objects);
  return { namespace, objects, digest, sources: source.manifests, bundleName: source.name, version: source.version };
}

export function hasObjects({ objects, namespace }: Target, released: readonly Manifest[]): boolean {
  return deepEqual(objects, sorted(released, namespace));
}

/** Names the installed Bundle and the target's, so that going back to a Bundle gives the name that it had before. */
export function upgradeFrom({ chart, objects }: Revision, target: Target): DisruptiveChange {
  const installed = digestOf(sorted(objects, target.namespace));
  return { from: `${chart.name}@${installed}`, to: `${target.bundleName}@${target.digest}` };
}

function digestOf(objects: readonly Manifest[]): string {
  return hash('sha256', JSON.stringify(objects)).slice(0, 16);
}

function sorted(objects: readonly Manifest[], namespace: string): Manifest[] {
  return objects.toSorted((a, b) => byteOrder(identityOf(a, namespace), identityOf(b, namespace)));
}

function namespaceFor({ metadata }: BundleInstance, source: Source): string {
  const namespace =
    metadata.annotations?.[INSTALL_NAMESPACE] ||
    source.manifests.find(isCsv)?.metadata.annotations?.[SUGGESTED_NAMESPACE] ||
    (source.package && `${source.package}-system`);
  if (namespace && /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(namespace)) return namespace;
  const why = namespace ? `${JSON.stringify(namespace)} cannot be a namespace's name` : 'the Bundle names no package';
  throw new PreconditionError(`${why}; set the annotation ${INSTALL_NAMESPACE} to a valid one`, 'person');
}
