/** Taking back a revision that failed. */
import type { LiveObjects } from '../../../../activities/helm/live-objects.ts';
import { holdsData, identityOf, type Manifest } from '../../../../activities/helm/manifest.ts';
import type { Revision } from '../../../../activities/helm/revisions.ts';
import { deepEqual, isDeleting, type Resource } from '../../../../index.ts';
import { claimOn, isKept, isOwnedBy, shielded } from './ownership.ts';

/** Deletes a release, and the objects that its last revision created. What was there before it stays. */
export async function discard(history: readonly Revision[], instance: Resource, objects: LiveObjects): Promise<void> {
  const last = history.at(-1);
  if (!last) return;
  for (const manifest of last.objects.filter((object) => !holdsData(object))) {
    const live = await objects.get(manifest);
    if (!live || isKept(live) || !isOwnedBy(live, instance)) continue;
    if (live.metadata.creationTimestamp >= last.secret.metadata.creationTimestamp) await objects.delete(live);
  }
  // Last, so that an attempt that is cut off leaves the next one something to go by.
  for (const { secret } of history) await objects.delete(secret);
}

/** A rollback applies the difference between two stored manifests, and as Helm leaves them, neither will do. */
export async function prepareRollback(failed: Revision, good: Revision, instance: Resource, objects: LiveObjects) {
  const identity = (object: Manifest) => identityOf(object, good.namespace);
  const foreign = await foreignIn(failed, good, instance, objects);
  const isOurs = (object: Manifest) => !foreign.has(identity(object));

  // One of upstream's would give the CRDs their owner again, and take `keep` away.
  const safe = good.objects.filter(isOurs).map((object) => (holdsData(object) ? shielded(object) : object));
  if (!deepEqual(safe, good.objects)) await objects.patch(good.secret, good.withObjects(safe));

  // An upgrade deletes last, so what it dropped is still there. Helm sends an invalid patch for any custom resource or
  // CRD that it finds but did not expect, and each upgrade drops the old ClusterServiceVersion.
  const listed = new Set(failed.objects.map(identity));
  const present = [...failed.objects.filter(isOurs), ...safe.filter((object) => !listed.has(identity(object)))];
  if (!deepEqual(present, failed.objects)) await objects.patch(failed.secret, failed.withObjects(present));
}

/** The identities of those that are somebody else's by now. Helm goes by names, and would delete them or take them back. */
async function foreignIn(
  failed: Revision,
  good: Revision,
  instance: Resource,
  objects: LiveObjects,
): Promise<Set<string>> {
  const foreign = new Set<string>();
  const all = new Map([...failed.objects, ...good.objects].map((one) => [identityOf(one, good.namespace), one]));
  for (const [identity, object] of all) {
    const live = await objects.get(object);
    const released = good.objects.includes(object);
    if (live && !isDeleting(live) && claimOn(live, instance, released).by !== 'us') foreign.add(identity);
  }
  return foreign;
}
