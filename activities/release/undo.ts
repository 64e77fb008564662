/**
 * Undoes a failed revision: it discards a failed install, or prepares the rollback of a failed upgrade.
 *
 * Guarantees: neither deletes a CRD, a Namespace or an object of another owner. Both can be repeated after a crash.
 * Assumes: the safeguards are applied, no Helm process is running on the release, and the release is in the install
 * namespace, which `readReleaseState` checks.
 */
import { deepEqual } from '../../resources/json.ts';
import { isDeleting } from '../../resources/object.ts';
import type { LiveObjects } from '../helm/live-objects.ts';
import { defines, deletionCascades, identityOf, isCrd, isKept, KEEP, type Manifest } from '../helm/manifest.ts';
import { isSmallEnough, lastGood, revisionsInEffect, type Revision } from '../helm/revisions.ts';
import { isOwnedBy, ownerOf, type ReleaseOwner } from './ownership.ts';
import type { ReleaseState } from './state.ts';

/** Deletes a release, and the objects that its last revision created. Objects that existed before it are kept. */
export async function discard({ history, owner, inherited }: ReleaseState, objects: LiveObjects, secrets: LiveObjects) {
  const last = history.at(-1);
  if (!last) return;
  // The objects of a failed take-over are still those of a working release.
  const candidates = inherited?.good.length ? [] : last.objects.filter((object) => !deletionCascades(object));
  for (const manifest of candidates) {
    const live = await objects.get(manifest);
    if (!live || isKept(live) || !isOwnedBy(live, owner)) continue;
    if (live.metadata.creationTimestamp >= last.secret.metadata.creationTimestamp) await objects.delete(live);
  }
  // Delete the Secrets last, so that the retry of an interrupted attempt can still find the objects.
  for (const { secret } of history) await secrets.delete(secret);
}

/**
 * Restores each CRD that has resources in the release, ahead of the rollback. Until then those resources may be
 * unreadable, as when the failed revision converts them with a webhook that never started.
 */
export async function restoreCrds(history: readonly Revision[], owner: ReleaseOwner, objects: LiveObjects) {
  const good = lastGood(history)?.objects ?? [];
  const all = revisionsInEffect(history).flatMap((revision) => revision.objects);
  for (const crd of good.filter((one) => isCrd(one) && all.some((resource) => defines(one, resource)))) {
    const live = await objects.get(crd);
    if (!live || ownerOf(live, owner, true).type !== 'self') continue;
    const previous = all.filter((one) => isCrd(one) && one.metadata.name === crd.metadata.name);
    await objects.update(live, keptAndUnowned(crd), previous);
    objects.forgetKinds();
    for (const resource of good.filter((one) => defines(crd, one))) await objects.awaitKind(resource);
  }
}

export interface RollbackTarget {
  /** The last good revision's objects, as far as it is safe to apply them. */
  objects: Manifest[];
  /** False for an object that now has another owner, which the rollback must neither delete nor overwrite. */
  isOurs(this: void, manifest: Manifest): boolean;
}

export async function rollbackTarget(
  history: readonly Revision[],
  owner: ReleaseOwner,
  objects: LiveObjects,
): Promise<RollbackTarget> {
  const identity = (object: Manifest) => identityOf(object, objects.namespace);
  const good = lastGood(history)?.objects ?? [];
  const all = [...revisionsInEffect(history).flatMap((revision) => revision.objects), ...good];
  const foreign = new Set<string>();
  for (const [id, object] of new Map(all.map((one) => [identity(one), one]))) {
    const live = await objects.get(object);
    if (live && !isDeleting(live) && ownerOf(live, owner, good.includes(object)).type !== 'self') foreign.add(id);
  }
  const isOurs = (object: Manifest) => !foreign.has(identity(object));
  // A revision that upstream wrote would give the CRDs their owner again, and remove `keep`.
  return { objects: good.filter(isOurs).map((one) => (deletionCascades(one) ? keptAndUnowned(one) : one)), isOurs };
}

/**
 * Helm's rollback applies the difference between two stored manifests. This edits both so that it reaches the target.
 * If they would become too large for that, it changes nothing and returns false.
 */
export async function prepareRollback(failed: Revision, good: Revision, target: RollbackTarget, objects: LiveObjects) {
  const identity = (object: Manifest) => identityOf(object, objects.namespace);
  // An upgrade deletes objects last, so the ones that it dropped still exist, such as the old ClusterServiceVersion.
  // List them, because Helm sends an invalid patch for a custom resource or CRD that it finds but did not expect.
  const listed = new Set(failed.objects.map(identity));
  const present = [
    ...failed.objects.filter(target.isOurs),
    ...target.objects.filter((one) => !listed.has(identity(one))),
  ];
  const edits = [[good, target.objects] as const, [failed, present] as const]
    .filter(([revision, manifests]) => !deepEqual(manifests, revision.objects))
    .map(([revision, manifests]) => ({ secret: revision.secret, patch: revision.withObjects(manifests) }));
  if (!edits.every(({ patch }) => isSmallEnough(patch.data))) return false;
  for (const { secret, patch } of edits) await objects.patch(secret, patch);
  return true;
}

function keptAndUnowned(manifest: Manifest): Manifest {
  const { metadata } = manifest;
  const annotations = { ...metadata.annotations, ...KEEP };
  return { ...manifest, metadata: { ...metadata, annotations, ownerReferences: undefined } };
}
