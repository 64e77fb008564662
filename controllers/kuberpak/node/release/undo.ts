/**
 * Undoes a failed revision: it discards a failed install, or prepares the rollback of a failed upgrade.
 *
 * Guarantees: neither deletes a CRD, a Namespace or an object of another owner. Both can be repeated after a crash.
 * Assumes: the safeguards are applied, no Helm process is running on the release, and the release is in the install
 * namespace, which `readReleaseState` checks.
 */
import type { LiveObjects } from '../../../../activities/helm/live-objects.ts';
import { deletionCascades, identityOf, type Manifest } from '../../../../activities/helm/manifest.ts';
import type { Revision } from '../../../../activities/helm/revisions.ts';
import { deepEqual, isDeleting, type Resource } from '../../../../index.ts';
import { isKept, isOwnedBy, KEEP, ownerOf } from './ownership.ts';

/** Deletes a release, and the objects that its last revision created. Objects that existed before it are kept. */
export async function discard(history: readonly Revision[], instance: Resource, objects: LiveObjects): Promise<void> {
  const last = history.at(-1);
  if (!last) return;
  for (const manifest of last.objects.filter((object) => !deletionCascades(object))) {
    const live = await objects.get(manifest);
    if (!live || isKept(live) || !isOwnedBy(live, instance)) continue;
    if (live.metadata.creationTimestamp >= last.secret.metadata.creationTimestamp) await objects.delete(live);
  }
  // Delete the Secrets last, so that the retry of an interrupted attempt can still find the objects.
  for (const { secret } of history) await objects.delete(secret);
}

/** A rollback applies the difference between two stored manifests. This edits both so that it is safe and succeeds. */
export async function prepareRollback(failed: Revision, good: Revision, instance: Resource, objects: LiveObjects) {
  const identity = (object: Manifest) => identityOf(object, good.namespace);
  const foreign = await findForeign(failed, good, instance, objects);
  const isOurs = (object: Manifest) => !foreign.has(identity(object));

  // A revision that upstream wrote would give the CRDs their owner again, and remove `keep`.
  const safe = good.objects
    .filter(isOurs)
    .map((object) => (deletionCascades(object) ? keptAndUnowned(object) : object));
  if (!deepEqual(safe, good.objects)) await objects.patch(good.secret, good.withObjects(safe));

  // An upgrade deletes objects last, so the ones that it dropped still exist, such as the old ClusterServiceVersion.
  // List them, because Helm sends an invalid patch for a custom resource or CRD that it finds but did not expect.
  const listed = new Set(failed.objects.map(identity));
  const present = [...failed.objects.filter(isOurs), ...safe.filter((object) => !listed.has(identity(object)))];
  if (!deepEqual(present, failed.objects)) await objects.patch(failed.secret, failed.withObjects(present));
}

/** The identities of the objects that now have another owner. Helm would delete or overwrite them by name. */
async function findForeign(failed: Revision, good: Revision, instance: Resource, objects: LiveObjects) {
  const foreign = new Set<string>();
  const all = new Map([...failed.objects, ...good.objects].map((one) => [identityOf(one, good.namespace), one]));
  for (const [identity, object] of all) {
    const live = await objects.get(object);
    const released = good.objects.includes(object);
    if (live && !isDeleting(live) && ownerOf(live, instance, released).type !== 'self') foreign.add(identity);
  }
  return foreign;
}

function keptAndUnowned(manifest: Manifest): Manifest {
  const { metadata } = manifest;
  const annotations = { ...metadata.annotations, ...KEEP };
  return { ...manifest, metadata: { ...metadata, annotations, ownerReferences: undefined } };
}
