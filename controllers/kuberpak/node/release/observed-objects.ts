/** How a target's objects stand in the cluster. */
import pMap, { pMapSkip } from 'p-map';
import { driftOf } from '../../../../activities/helm/drift.ts';
import { unknownKind, type LiveObject, type LiveObjects } from '../../../../activities/helm/live-objects.ts';
import { defines, holdsData, identityOf, manifestName, type Manifest } from '../../../../activities/helm/manifest.ts';
import { ApiError, deepEqual, isDeleting, type KubernetesClient } from '../../../../index.ts';
import { BundleInstance } from '../../kinds.ts';
import { claimOn, isKept } from './ownership.ts';
import { PreconditionError } from './precondition-error.ts';
import type { Target } from './target.ts';

const PARALLEL_READS = 8;

export interface Placed {
  manifest: Manifest;
  /** It is the instance's own, or free to be adopted. */
  live: LiveObject | undefined;
}

interface Context {
  api: KubernetesClient;
  objects: LiveObjects;
  instance: BundleInstance;
  /** The objects of the revision that last worked. */
  released: readonly Manifest[];
  signal: AbortSignal;
}

/** Throws an `Obstacle` for a kind that the cluster lacks, and for an object that is somebody else's. */
export async function place(target: Target, { api, objects, instance, released, signal }: Context): Promise<Placed[]> {
  const known = new Set(released.map((manifest) => identityOf(manifest, target.namespace)));
  for (const manifest of target.objects) {
    if (!(await objects.serves(manifest)) && !target.objects.some((crd) => defines(crd, manifest))) {
      throw new PreconditionError(unknownKind(manifest), 'retry');
    }
  }

  const read = async (manifest: Manifest) => ({ manifest, live: await objects.get(manifest) });
  const placed = await pMap(target.objects, read, { concurrency: PARALLEL_READS });
  for (const { manifest, live } of placed) {
    if (!live) continue;
    const claim = claimOn(live, instance, known.has(identityOf(manifest, target.namespace)));
    if (claim.by === 'stranger') throw new PreconditionError(`${manifestName(live)} ${claim.why}`, 'retry');
    if (claim.by === 'instance' && (await api.get(BundleInstance, claim, signal))) {
      throw new PreconditionError(`${manifestName(live)} belongs to BundleInstance ${claim.name}`, 'retry');
    }
  }

  const wanted = new Set(target.objects.map((manifest) => identityOf(manifest, target.namespace)));
  const dropped = released.filter((old) => !wanted.has(identityOf(old, target.namespace)) && !holdsData(old));
  for (const manifest of dropped) checkDeletable(await objects.get(manifest), instance);
  return placed;
}

/** Helm deletes what a new revision lacks by its name, even if somebody else has it by now. */
function checkDeletable(live: LiveObject | undefined, instance: BundleInstance): void {
  if (!live || isKept(live) || isDeleting(live)) return;
  const claim = claimOn(live, instance, true);
  if (claim.by !== 'stranger') return;
  const remedy = 'annotate it helm.sh/resource-policy=keep';
  throw new PreconditionError(`the upgrade would delete ${manifestName(live)}, which ${claim.why}; ${remedy}`, 'retry');
}

/** Those that are missing or were edited. */
export function drifted(placed: readonly Placed[], objects: LiveObjects): Promise<Placed[]> {
  return pMap(placed, async (one) => ((await hasDrifted(one, objects)) ? one : pMapSkip), { concurrency: 1 });
}

/** Only the API server knows that `0.5` is `500m`, or that it prunes a field, so a dry run has the last word. */
async function hasDrifted({ manifest, live }: Placed, objects: LiveObjects): Promise<boolean> {
  if (!live) return true;
  const patch = driftOf(manifest, live);
  if (!patch) return false;
  try {
    return !deepEqual(substanceOf(await objects.restore(live, patch, { dryRun: true })), substanceOf(live));
  } catch (error) {
    // The repair meets the same refusal, and reports it.
    if (error instanceof ApiError) return true;
    throw error;
  }
}

function substanceOf(live: LiveObject): object {
  return { ...live, metadata: { ...live.metadata, managedFields: undefined, generation: undefined } };
}
