/** The desired state of a release: the objects to install, and their namespace. */
import { hash } from 'node:crypto';
import { byteOrder } from '../../lib/byte-order.ts';
import { deepEqual } from '../../resources/json.ts';
import type { ChartMetadata } from '../helm/chart.ts';
import { identityOf, manifestName, type Manifest } from '../helm/manifest.ts';
import type { Revision } from '../helm/revisions.ts';
import { PreconditionError } from './failure.ts';
import { manifestToInstall, type ReleaseOwner } from './ownership.ts';

export interface TargetSource {
  /** Names the bundle in messages. */
  title: string;
  namespace: string;
  /** Whether a missing install namespace is created. */
  createsNamespace: boolean;
  /** Applies a first install without Helm, which takes longer to start than a small bundle takes to apply. */
  installsDirectly?: boolean;
  /** Its annotations count as content, so a change of those alone makes a new revision. */
  chart: ChartMetadata;
  /** The manifests as the bundle has them. */
  sources: Manifest[];
}

export interface Target extends TargetSource {
  /** In a stable order. */
  objects: Manifest[];
  digest: string;
}

export function targetOf(owner: ReleaseOwner, source: TargetSource): Target {
  const { title, namespace, chart, sources } = source;
  const manifests = sources.map((manifest) => manifestToInstall(manifest, owner, namespace));
  const objects = sorted(manifests, namespace);
  const identities = objects.map((object) => identityOf(object, namespace));
  const duplicate = objects.find((_, at) => identities[at] === identities[at + 1]);
  if (duplicate) throw new PreconditionError(`${title} holds ${manifestName(duplicate)} twice`, 'person');
  return { ...source, objects, digest: digestOf(chart.annotations ? [chart.annotations, ...objects] : objects) };
}

export function hasObjects({ objects, namespace }: Target, released: readonly Manifest[]): boolean {
  return deepEqual(objects, sorted(released, namespace));
}

export function isReleasedIn(revision: Revision, target: Target): boolean {
  const { annotations } = target.chart;
  return hasObjects(target, revision.objects) && (!annotations || deepEqual(annotations, revision.chart.annotations));
}

/** Names the installed content and the target's, so that going back to some content gives the name that it had before. */
export function upgradeFrom({ chart, objects }: Revision, target: Target): { from: string; to: string } {
  const installed = digestOf(sorted(objects, target.namespace));
  return { from: `${chart.name}@${installed}`, to: `${target.chart.name}@${target.digest}` };
}

function digestOf(content: readonly object[]): string {
  return hash('sha256', JSON.stringify(content)).slice(0, 16);
}

function sorted(objects: readonly Manifest[], namespace: string): Manifest[] {
  return objects.toSorted((a, b) => byteOrder(identityOf(a, namespace), identityOf(b, namespace)));
}
