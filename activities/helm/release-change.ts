/** What a new revision does to each object of a release. */
import pMap from 'p-map';
import { deepEqual } from '../../resources/json.ts';
import { isDeleting } from '../../resources/object.ts';
import type { LiveObject, LiveObjects } from './live-objects.ts';
import { deletesItself, deletionCascades, isKept, type Manifest } from './manifest.ts';
import { lastGood, revisionsInEffect, type Revision } from './revisions.ts';

export const PARALLEL_READS = 8;

export interface ObjectChange {
  manifest: Manifest;
  /** How the revisions in effect declare the object, oldest first. */
  previous: Manifest[];
  /** Its manifest in the last good revision. */
  released: Manifest | undefined;
  live: LiveObject | undefined;
}

export interface ReleaseChange {
  /** The last good revision and the failed ones after it. */
  revisions: Revision[];
  /** The objects to create or update. */
  applied: ObjectChange[];
  /** The objects to delete, each with its last manifest. Those that are kept or already gone are not among them. */
  dropped: (ObjectChange & { live: LiveObject })[];
  /** The Jobs that must not be created again. */
  finished: Manifest[];
}

/** The objects of a release that another installer stored in its own way, and that a first revision takes over. */
export interface Inherited {
  /** Those of its last good revision. */
  good: Manifest[];
  /** Those of the revisions after it. */
  later: Manifest[];
}

export async function readChange(
  history: readonly Revision[],
  manifests: readonly Manifest[],
  objects: LiveObjects,
  inherited: Inherited = { good: [], later: [] },
): Promise<ReleaseChange> {
  const revisions = revisionsInEffect(history);
  const earlier = [...inherited.good, ...inherited.later, ...revisions.flatMap((revision) => revision.objects)];
  const identities = new Map<Manifest, string>();
  for (const manifest of [...earlier, ...manifests]) identities.set(manifest, await objects.identityOf(manifest));
  const identity = (manifest: Manifest) => identities.get(manifest);
  const previous = Map.groupBy(earlier, identity);
  const good = new Map(
    (lastGood(history)?.objects ?? inherited.good).map((manifest) => [identity(manifest), manifest]),
  );

  const read = (some: readonly Manifest[]) =>
    pMap(
      some,
      async (manifest): Promise<ObjectChange> => ({
        manifest,
        previous: previous.get(identity(manifest)) ?? [],
        released: good.get(identity(manifest)),
        live: await objects.get(manifest),
      }),
      { concurrency: PARALLEL_READS },
    );

  // A Job with a TTL may be gone before the next pass, so only the good revision proves that it was created.
  const hasRun = (job: Manifest) => deletesItself(job) && deepEqual(job.spec, good.get(identity(job))?.spec);
  const wanted = new Set(manifests.map(identity));
  const unwanted = [...previous].flatMap(([id, all]) => (wanted.has(id) ? [] : all.slice(-1)));
  const dropped = await read(unwanted.filter((manifest) => !deletionCascades(manifest)));
  return {
    revisions,
    applied: await read(manifests.filter((manifest) => !hasRun(manifest))),
    dropped: dropped.flatMap(({ live, ...rest }) =>
      live && !isKept(live) && !isDeleting(live) ? { ...rest, live } : [],
    ),
    finished: manifests.filter(hasRun),
  };
}
