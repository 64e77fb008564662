/**
 * Finds the objects of a release that are missing or were edited. Only the API server knows what it would store for a
 * manifest, so a dry run decides. A process that only observes sends none, and says which fields it cannot judge.
 */
import { deepEqual } from '../../resources/json.ts';
import { differencesOf } from '../helm/differences.ts';
import type { LiveObject, LiveObjects } from '../helm/live-objects.ts';
import type { Manifest } from '../helm/manifest.ts';
import type { ObjectChange, ReleaseChange } from '../helm/release-change.ts';
import { ApiError } from '../kubernetes/api-error.ts';

export interface Drift {
  drifted: ObjectChange[];
  /** The other objects that differ from their manifests, in fields that only a dry run could judge. */
  undecided: { manifest: Manifest; paths: string[] }[];
}

/** Whether an object has drifted, or else the paths of the fields that leave this open. */
type Verdict = boolean | string[];
type Existing = ObjectChange & { live: LiveObject };

export async function findDrift(
  { applied }: ReleaseChange,
  objects: LiveObjects,
  observeOnly: boolean,
): Promise<Drift> {
  const judge = observeOnly ? judgeByReading : judgeByDryRun;
  const drift: Drift = { drifted: [], undecided: [] };
  for (const one of applied) {
    const verdict = one.live ? await judge({ ...one, live: one.live }, objects) : true;
    if (Array.isArray(verdict)) drift.undecided.push({ manifest: one.manifest, paths: verdict });
    else if (verdict) drift.drifted.push(one);
  }
  return drift;
}

async function judgeByDryRun({ manifest, previous, live }: Existing, objects: LiveObjects): Promise<Verdict> {
  try {
    const result = await objects.update(live, manifest, previous, { dryRun: true });
    return result !== live && !deepEqual(comparable(result), comparable(live));
  } catch (error) {
    // The repair will get the same error, and report it.
    if (error instanceof ApiError) return true;
    throw error;
  }
}

function comparable(live: LiveObject): object {
  return { ...live, metadata: { ...live.metadata, managedFields: undefined, generation: undefined } };
}

async function judgeByReading({ manifest, previous, live }: Existing, objects: LiveObjects): Promise<Verdict> {
  const open = new Set<string>();
  for (const { fields, isMissing, isEdited } of differencesOf(live, manifest, previous)) {
    const isDropped = isMissing && (await objects.dropsField(live, fields));
    if (isDropped) continue;
    if (isEdited && isDropped !== undefined) return true;
    open.add(fields.join('.'));
  }
  return open.size > 0 && [...open];
}
