/** The marks that make an object an instance's, and what they mean when they are found in the cluster. */
import { holdsData, type Manifest } from '../../../../activities/helm/manifest.ts';
import { controlledBy, controllerOf, isDeleting, type Resource } from '../../../../index.ts';
import { INSTANCE_LABEL } from '../../kinds.ts';
import { isCsv } from '../csv.ts';

/** Helm does not delete an object that has this, going by the live object. */
export const KEEP = { 'helm.sh/resource-policy': 'keep' };
const RELEASE_NAME = 'meta.helm.sh/release-name';

export function isKept({ metadata }: Pick<Manifest, 'metadata'>): boolean {
  return metadata.annotations?.['helm.sh/resource-policy'] === 'keep';
}

export function isOwnedBy({ metadata }: Pick<Manifest, 'metadata'>, instance: Resource): boolean {
  return (metadata.ownerReferences ?? []).some(({ uid }) => uid === instance.metadata.uid);
}

/** Helm refuses an existing object without these. */
export function marksOf({ metadata: { name } }: Resource, namespace: string) {
  return {
    labels: { [INSTANCE_LABEL]: name, 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: { [RELEASE_NAME]: name, 'meta.helm.sh/release-namespace': namespace },
  };
}

/** A bundle's object as the instance installs it. What only a server may say of an object is left out. */
export function stamp(manifest: Manifest, instance: Resource, namespace: string): Manifest {
  const { status: _, metadata, ...body } = manifest;
  // A hook is no part of the release, and Helm deletes it at will.
  const { 'helm.sh/hook': _hook, ...annotations } = metadata.annotations ?? {};
  const marks = marksOf(instance, namespace);
  const kept = holdsData(manifest) || isKept(manifest);
  return {
    ...body,
    metadata: {
      name: metadata.name,
      namespace: isCsv(manifest) ? namespace : metadata.namespace || undefined,
      labels: { ...metadata.labels, ...marks.labels },
      annotations: { ...annotations, ...marks.annotations, ...(kept && KEEP) },
      ownerReferences: kept ? undefined : [controlledBy(instance)],
      ...('finalizers' in metadata && { finalizers: metadata.finalizers }),
    },
  };
}

/** With `keep`, and without an owner to follow into deletion. */
export function shielded(manifest: Manifest): Manifest {
  const { metadata } = manifest;
  const annotations = { ...metadata.annotations, ...KEEP };
  return { ...manifest, metadata: { ...metadata, annotations, ownerReferences: undefined } };
}

export type Claim =
  | { by: 'us' }
  /** A kept object of another instance. It is free once that is gone. */
  | { by: 'instance'; name: string }
  | { by: 'stranger'; why: string };

/** @param released Whether the instance's release lists the object. If so, missing marks are only drift. */
export function claimOn(live: Resource, instance: Resource, released: boolean): Claim {
  const { name, uid } = instance.metadata;
  const controller = controllerOf(live);
  const label = live.metadata.labels?.[INSTANCE_LABEL];
  const release = live.metadata.annotations?.[RELEASE_NAME];
  const stranger = (why: string): Claim => ({ by: 'stranger', why });

  if (isDeleting(live)) return stranger('is being deleted');
  if (controller?.uid === uid) return { by: 'us' };
  if (controller) {
    const earlier = controller.kind === instance.kind && controller.name === name ? 'an earlier ' : '';
    return stranger(`belongs to ${earlier}${controller.kind} ${controller.name}`);
  }
  if (release !== undefined && release !== (label ?? (released ? name : undefined))) {
    return stranger(`belongs to the Helm release ${release}`);
  }
  if (label === name || (label === undefined && released)) return { by: 'us' };
  if (label === undefined) return stranger('exists already, and no BundleInstance installed it');
  return isKept(live) ? { by: 'instance', name: label } : stranger(`was installed by BundleInstance ${label}`);
}
