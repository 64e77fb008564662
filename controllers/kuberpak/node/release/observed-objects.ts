/** Reads a target's objects from the cluster, and checks them for other owners and for drift. */
import pMap, { pMapSkip } from 'p-map';
import { driftOf } from '../../../../activities/helm/drift.ts';
import { unknownKind, type LiveObject, type LiveObjects } from '../../../../activities/helm/live-objects.ts';
import { defines, deletionCascades, identityOf, manifestName } from '../../../../activities/helm/manifest.ts';
import type { Manifest } from '../../../../activities/helm/manifest.ts';
import { ApiError, deepEqual, isDeleting, type KubernetesClient } from '../../../../index.ts';
import { BundleInstance } from '../../kinds.ts';
import { PreconditionError } from './failure.ts';
import { isKept, ownerOf } from './ownership.ts';
import type { Target } from './target.ts';

const PARALLEL_READS = 8;

export interface ObservedManifest {
  manifest: Manifest;
  /** If the object exists, it belongs to the instance or can be adopted. */
  live: LiveObject | undefined;
}

interface Context {
  api: KubernetesClient;
  objects: LiveObjects;
  instance: BundleInstance;
  /** The objects of the last good revision. */
  released: readonly Manifest[];
  signal: AbortSignal;
}

/** Throws a `PreconditionError` if the cluster lacks a kind, or if an object has another owner. */
export async function observeObjects(target: Target, { api, objects, instance, released, signal }: Context) {
  const known = new Set(released.map((manifest) => identityOf(manifest, target.namespace)));
  for (const manifest of target.objects) {
    if (!(await objects.serves(manifest)) && !target.objects.some((crd) => defines(crd, manifest))) {
      throw new PreconditionError(unknownKind(manifest), 'retry');
    }
  }

  const read = async (manifest: Manifest) => ({ manifest, live: await objects.get(manifest) });
  const observed = await pMap(target.objects, read, { concurrency: PARALLEL_READS });
  for (const { manifest, live } of observed) {
    if (!live) continue;
    const owner = ownerOf(live, instance, known.has(identityOf(manifest, target.namespace)));
    if (owner.type === 'other') throw new PreconditionError(`${manifestName(live)} ${owner.why}`, 'retry');
    if (owner.type === 'instance' && (await api.get(BundleInstance, owner, signal))) {
      throw new PreconditionError(`${manifestName(live)} belongs to BundleInstance ${owner.name}`, 'retry');
    }
  }

  const wanted = new Set(target.objects.map((manifest) => identityOf(manifest, target.namespace)));
  const dropped = released.filter((old) => !wanted.has(identityOf(old, target.namespace)) && !deletionCascades(old));
  for (const manifest of dropped) checkDeletable(await objects.get(manifest), instance);
  return observed;
}

/** Helm deletes by name every object that the new revision lacks, even one that now has another owner. */
function checkDeletable(live: LiveObject | undefined, instance: BundleInstance): void {
  if (!live || isKept(live) || isDeleting(live)) return;
  const owner = ownerOf(live, instance, true);
  if (owner.type !== 'other') return;
  const remedy = 'annotate it helm.sh/resource-policy=keep';
  throw new PreconditionError(`the upgrade would delete ${manifestName(live)}, which ${owner.why}; ${remedy}`, 'retry');
}

/** Returns the objects that are missing or were edited. */
export function findDrifted(observed: readonly ObservedManifest[], objects: LiveObjects): Promise<ObservedManifest[]> {
  return pMap(observed, async (one) => ((await hasDrifted(one, objects)) ? one : pMapSkip), { concurrency: 1 });
}

/** A dry run decides, because only the API server knows that `0.5` equals `500m`, or that it prunes a field. */
async function hasDrifted({ manifest, live }: ObservedManifest, objects: LiveObjects): Promise<boolean> {
  if (!live) return true;
  const patch = driftOf(manifest, live);
  if (!patch) return false;
  try {
    return !deepEqual(comparable(await objects.restore(live, patch, { dryRun: true })), comparable(live));
  } catch (error) {
    // The repair will get the same error, and report it.
    if (error instanceof ApiError) return true;
    throw error;
  }
}

function comparable(live: LiveObject): object {
  return { ...live, metadata: { ...live.metadata, managedFields: undefined, generation: undefined } };
}
