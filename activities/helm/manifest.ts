/** A manifest is one object of a release. Manifests stay inside activities: only their names reach a workflow. */
import { isRecord } from '../../resources/json.ts';
import { displayName, type OwnerReference, type Ref } from '../../resources/object.ts';
import { isBuiltInGroup } from '../kubernetes/kinds.ts';

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: Ref & {
    labels?: Record<string, string> | undefined;
    annotations?: Record<string, string> | undefined;
    ownerReferences?: OwnerReference[] | undefined;
  };
  [field: string]: unknown;
}

interface Crd extends Manifest {
  spec?: { group?: string; scope?: string; names?: { kind?: string; plural?: string }; versions?: unknown };
}

const API_VERSION = /^(?:[a-z0-9][a-z0-9.-]*\/)?[a-z0-9][a-z0-9-]*$/;

/** Returns why an object is not a valid manifest, or undefined if it is valid. It names as much as the object does. */
export function manifestProblem({ apiVersion, kind, metadata, items }: Record<string, unknown>): string | undefined {
  const { name, namespace, labels, annotations } = isRecord(metadata) ? metadata : {};
  const named = isPathSegment(name);
  if (typeof kind !== 'string' || !/^[A-Za-z][\w-]{0,62}$/.test(kind)) {
    return `the object ${named ? `${name} ` : ''}has no ${kind ? 'valid ' : ''}kind`;
  }
  const title = named ? `${kind} ${name}` : `the ${kind}`;
  if (typeof apiVersion !== 'string' || !API_VERSION.test(apiVersion)) return `${title} has no valid apiVersion`;
  // Helm would install the items, and a CRD among them would bypass the checks that protect CRDs.
  if (Array.isArray(items) || items === null)
    return `${title} is a list inside a list; move its items to the outer one`;
  if (items !== undefined) return `the items of ${title} are not a list`;
  if (!named) return `${title} has no valid metadata.name`;
  if (namespace && !isPathSegment(namespace)) return `${title} has no valid metadata.namespace`;
  return textMapProblem(labels, 'label', title) ?? textMapProblem(annotations, 'annotation', title);
}

function isPathSegment(value: unknown): value is string {
  return typeof value === 'string' && value.length <= 253 && !/^\.{0,2}$|[/%]/.test(value);
}

function textMapProblem(map: unknown, noun: string, title: string): string | undefined {
  if (map === undefined || map === null) return undefined;
  if (!isRecord(map)) return `the ${noun}s of ${title} are not a map`;
  const key = Object.keys(map).find((name) => typeof map[name] !== 'string' && map[name] !== null);
  return key === undefined ? undefined : `the ${noun} "${key}" of ${title} is not a string; put its value in quotes`;
}

export function groupOf({ apiVersion }: Pick<Manifest, 'apiVersion'>): string {
  return apiVersion.includes('/') ? apiVersion.slice(0, apiVersion.indexOf('/')) : '';
}

export function isBuiltIn(manifest: Pick<Manifest, 'apiVersion'>): boolean {
  return isBuiltInGroup(groupOf(manifest));
}

/** The group matters too: at least one real operator defines its own kind named `Secret`. */
export function isKind(manifest: Manifest, group: string, kind: string): boolean {
  return groupOf(manifest) === group && manifest.kind === kind;
}

export const isCrd = (manifest: Manifest) => isKind(manifest, 'apiextensions.k8s.io', 'CustomResourceDefinition');

export const isSecret = (manifest: Manifest) => isKind(manifest, '', 'Secret');

/** Whether deleting it deletes other people's objects too. */
export function deletionCascades(manifest: Manifest): boolean {
  return isCrd(manifest) || isKind(manifest, '', 'Namespace');
}

/** Helm does not delete an object that has this annotation. It checks the live object, not the manifest. */
export const KEEP = { 'helm.sh/resource-policy': 'keep' };

export function isKept({ metadata }: Pick<Manifest, 'metadata'>): boolean {
  return metadata.annotations?.['helm.sh/resource-policy'] === 'keep';
}

/** What other objects need comes first. Webhooks come last, because they may deny writes until their pods run. */
const INSTALL_ORDER = [
  /^Namespace$/,
  /^CustomResourceDefinition$/,
  /^(PriorityClass|StorageClass|NetworkPolicy|ResourceQuota|LimitRange|ServiceAccount|Secret|ConfigMap)$/,
  /^(PersistentVolume|PersistentVolumeClaim|ClusterRole|Role)$/,
  /^(ClusterRoleBinding|RoleBinding|Service)$/,
  /(?<!WebhookConfiguration)$/,
  /WebhookConfiguration$/,
];

export function inInstallOrder<T extends { manifest: Manifest }>(items: readonly T[]): T[] {
  function rank({ manifest }: T): number {
    // Such a Job must run once, so it is created only when nothing else can make the revision fail and be retried.
    if (deletesItself(manifest)) return INSTALL_ORDER.length;
    // A custom kind may share its name with a built-in one, and must still come after its CRD.
    return INSTALL_ORDER.findIndex((kinds) => kinds.test(isBuiltIn(manifest) ? manifest.kind : ''));
  }
  return items.toSorted((a, b) => rank(a) - rank(b));
}

/** Whether it is a Job with a TTL. */
export function deletesItself(manifest: Manifest): boolean {
  const ttl = isRecord(manifest.spec) ? manifest.spec.ttlSecondsAfterFinished : undefined;
  return isKind(manifest, 'batch', 'Job') && typeof ttl === 'number';
}

export function defines(crd: Crd, manifest: Manifest): boolean {
  return isCrd(crd) && crd.spec?.group === groupOf(manifest) && crd.spec.names?.kind === manifest.kind;
}

export function versionsOf(crd: Crd): Record<string, unknown>[] {
  return Array.isArray(crd.spec?.versions) ? crd.spec.versions.filter(isRecord) : [];
}

/** Returns API versions, such as `example.com/v1`. */
export function servedVersionsOf(crd: Crd): string[] {
  return versionsOf(crd).flatMap(({ name, served }) => (served ? `${crd.spec?.group}/${String(name)}` : []));
}

/** Returns a key that is the same for every API version of an object. */
export function identityOf(manifest: Manifest, defaultNamespace: string): string {
  const { name, namespace } = manifest.metadata;
  return [groupOf(manifest), manifest.kind, namespace || defaultNamespace, name].join(' ');
}

export function manifestName(manifest: Manifest): string {
  return displayName(manifest, manifest.metadata);
}
