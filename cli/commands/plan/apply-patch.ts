/** What `kubectl apply` sends for a manifest, when it runs without `--server-side`. */
import { isBuiltIn, type Manifest } from '../../../activities/helm/manifest.ts';
import { merge } from '../../../activities/helm/merge.ts';
import { createMergePatch, isRecord } from '../../../resources/json.ts';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Adds kubectl's record of the manifest. That counts towards the size limit of annotations, so it can be rejected. */
export function withLastApplied(manifest: Manifest): Manifest {
  const { [LAST_APPLIED]: _, ...annotations } = manifest.metadata.annotations ?? {};
  const annotated = (more?: object) => ({
    ...manifest,
    metadata: { ...manifest.metadata, annotations: { ...annotations, ...more } },
  });
  return annotated({ [LAST_APPLIED]: `${JSON.stringify(annotated())}\n` });
}

/** Returns a merge patch that sets the manifest's fields, and removes those that only the last apply had. */
export function applyPatchFor(manifest: Manifest, live: Manifest): Record<string, unknown> {
  const last = lastApplied(live);
  // kubectl merges the lists of a built-in kind by their keys, such as containers by name.
  if (isBuiltIn(manifest)) return createMergePatch(live, merge(live, manifest, last ? [last] : []));
  return withRemovals(manifest, last);
}

function lastApplied({ metadata }: Manifest): Manifest | undefined {
  const text = metadata.annotations?.[LAST_APPLIED];
  try {
    return text ? (JSON.parse(text) as Manifest) : undefined;
  } catch (error) {
    throw new Error(`the live object's annotation ${LAST_APPLIED} is not JSON`, { cause: error });
  }
}

function withRemovals(next: object, last: unknown): Record<string, unknown> {
  const [before, after] = [new Map(Object.entries(isRecord(last) ? last : {})), new Map(Object.entries(next))];
  const fields = [...new Set([...before.keys(), ...after.keys()])].flatMap((key) => {
    const value: unknown = after.get(key);
    // A null removes a field only when it is first applied.
    if (value === null && before.get(key) === null) return [];
    return [[key, isRecord(value) ? withRemovals(value, before.get(key)) : (value ?? null)]];
  });
  return Object.fromEntries(fields) as Record<string, unknown>;
}
