import { listReleases, type Revision } from '../../../../activities/helm/revisions.ts';
import type { KubernetesClient, Resource } from '../../../../index.ts';
import { INSTANCE_LABEL } from '../../kinds.ts';
import { isOwnedBy } from './ownership.ts';

/** The releases with the instance's name: its own, oldest revision first, and the namespaces of any others. */
export async function findReleases(api: KubernetesClient, instance: Resource, signal: AbortSignal) {
  const releases = [...(await listReleases(api, instance.metadata.name, signal))];
  const [, history = []] =
    releases.find(([, release]) => release.some(({ secret }) => isOwnedBy(secret, instance))) ??
    releases.find(([, release]) => isLabelledFor(release, instance)) ??
    [];
  return { history, others: releases.filter(([, release]) => release !== history).map(([namespace]) => namespace) };
}

/** Helm drops a Secret's owners whenever it rewrites it, so without one the objects' label tells. */
function isLabelledFor(release: Revision[], instance: Resource): boolean {
  // The garbage collector is about to delete an earlier instance's.
  if (release.some(({ secret }) => secret.metadata.ownerReferences?.length)) return false;
  try {
    const objects = release.at(-1)?.objects ?? [];
    return objects.some(({ metadata }) => metadata.labels?.[INSTANCE_LABEL] === instance.metadata.name);
  } catch {
    return false;
  }
}
