/** The labels, annotations and owner references that say which objects and which release belong to a resource. */
import type { Kind } from '../../resources/kind.ts';
import { controlledBy, controllerOf, isDeleting, type Ref, type Resource } from '../../resources/object.ts';
import { deletionCascades, isKept, KEEP, type Manifest } from '../helm/manifest.ts';
import { listReleases, type Revision } from '../helm/revisions.ts';
import type { KubernetesClient } from '../kubernetes/client.ts';

/** The cluster-scoped resource that a release belongs to, and is named after. */
export interface ReleaseOwner {
  kind: Kind;
  resource: Resource;
  /** The label that holds the resource's name on each of its objects. */
  nameLabel: string;
  /** Further labels for each of its objects. */
  labels?: Record<string, string>;
  /** Set if the install namespace cannot change. A release in another namespace is then never the owner's. */
  namespace?: string;
  /** The ServiceAccount that its objects are written as. Default: they are written as this process. */
  account?: Ref | undefined;
}

const RELEASE_NAME = 'meta.helm.sh/release-name';

export function isOwnedBy({ metadata }: Pick<Manifest, 'metadata'>, { resource }: ReleaseOwner): boolean {
  return (metadata.ownerReferences ?? []).some(({ uid }) => uid === resource.metadata.uid);
}

/** Helm refuses to adopt an existing object that lacks these labels and annotations. */
export function ownershipMarks({ resource, nameLabel, labels }: ReleaseOwner, namespace: string) {
  const { name } = resource.metadata;
  return {
    labels: { ...labels, [nameLabel]: name, 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: { [RELEASE_NAME]: name, 'meta.helm.sh/release-namespace': namespace },
  };
}

/** Returns a bundle's object as it is installed, without the fields that only the API server may set. */
export function manifestToInstall(manifest: Manifest, owner: ReleaseOwner, namespace: string): Manifest {
  const { status: _, metadata, ...body } = manifest;
  // Drop the hook annotation. A hook is not part of the release, and Helm can delete it at any time.
  const { 'helm.sh/hook': _hook, ...annotations } = metadata.annotations ?? {};
  const marks = ownershipMarks(owner, namespace);
  const kept = deletionCascades(manifest) || isKept(manifest);
  return {
    ...body,
    metadata: {
      name: metadata.name,
      namespace: metadata.namespace || undefined,
      labels: { ...metadata.labels, ...marks.labels },
      annotations: { ...annotations, ...marks.annotations, ...(kept && KEEP) },
      ownerReferences: kept ? undefined : [controlledBy(owner.resource)],
      ...('finalizers' in metadata && { finalizers: metadata.finalizers }),
    },
  };
}

export type Ownership =
  | { type: 'self' }
  /** A kept object of another resource of the owner's kind. It can be adopted once that resource is gone. */
  | { type: 'sibling'; name: string }
  | { type: 'other'; why: string };

/** `released` says whether the owner's release lists the object. If it does, missing marks are only drift. */
export function ownerOf(live: Resource, { resource, nameLabel }: ReleaseOwner, released: boolean): Ownership {
  const { name, uid } = resource.metadata;
  const controller = controllerOf(live);
  const label = live.metadata.labels?.[nameLabel];
  const release = live.metadata.annotations?.[RELEASE_NAME];
  const other = (why: string): Ownership => ({ type: 'other', why });

  if (isDeleting(live)) return other('is being deleted');
  if (controller?.uid === uid) return { type: 'self' };
  if (controller) {
    const earlier = controller.kind === resource.kind && controller.name === name ? 'an earlier ' : '';
    return other(`belongs to ${earlier}${controller.kind} ${controller.name}`);
  }
  if (release !== undefined && release !== (label ?? (released ? name : undefined))) {
    return other(`belongs to the Helm release ${release}`);
  }
  if (label === name || (label === undefined && released)) return { type: 'self' };
  if (label === undefined) return other(`already exists, and no ${resource.kind} installed it`);
  return isKept(live) ? { type: 'sibling', name: label } : other(`was installed by ${resource.kind} ${label}`);
}

/** Returns the owner's release, oldest revision first, and the namespaces of other releases with its name. */
export async function findReleases(api: KubernetesClient, owner: ReleaseOwner, signal: AbortSignal) {
  const releases = [...(await listReleases(api, owner.resource.metadata.name, signal))];
  const candidates = releases.filter(([namespace]) => namespace === (owner.namespace ?? namespace));
  const [, history = []] =
    candidates.find(([, release]) => release.some(({ secret }) => isOwnedBy(secret, owner))) ??
    candidates.find(([, release]) => isLabelledFor(release, owner)) ??
    [];
  return { history, others: releases.filter(([, release]) => release !== history).map(([namespace]) => namespace) };
}

/** Helm drops a Secret's owners whenever it rewrites the Secret. The label on the release's objects decides then. */
function isLabelledFor(release: Revision[], owner: ReleaseOwner): boolean {
  // A release with another owner belongs to an earlier resource of this name, and is about to be garbage-collected.
  if (release.some(({ secret }) => secret.metadata.ownerReferences?.length)) return false;
  try {
    const objects = release.at(-1)?.objects ?? [];
    return objects.some(({ metadata }) => metadata.labels?.[owner.nameLabel] === owner.resource.metadata.name);
  } catch {
    return false;
  }
}
