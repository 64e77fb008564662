import { isRecord } from '../../resources/json.ts';
import { groupOf, isSecret, type Manifest } from './manifest.ts';

/** Kubernetes' own kinds drop `false`, `0` and `""` when they are stored, and can merge lists by key. */
export function isBuiltIn(manifest: Manifest): boolean {
  return /^[^.]*$|\.k8s\.io$/.test(groupOf(manifest));
}

/**
 * Returns the patch that restores a live object's declared fields, or undefined if they all match. The API server may
 * normalise or prune a value, so the patch can still turn out to change nothing.
 */
export function driftOf(manifest: Manifest, live: Manifest): Record<string, unknown> | undefined {
  const { namespace: _, ownerReferences = [], ...metadata } = manifest.metadata;
  const owners = live.metadata.ownerReferences ?? [];
  const lost = ownerReferences.filter(({ uid }) => !owners.some((owner) => owner.uid === uid));
  const declared = { ...asStored(manifest), metadata: { ...metadata, ownerReferences: [...owners, ...lost] } };
  return missing(declared, live, isBuiltIn(manifest)) as Record<string, unknown> | undefined;
}

function asStored(manifest: Manifest): Manifest {
  const { stringData, data, ...rest } = manifest;
  if (!isSecret(manifest) || !isRecord(stringData)) return manifest;
  const encoded = Object.entries(stringData).map(([key, text]) => [key, Buffer.from(String(text)).toString('base64')]);
  return { ...rest, data: { ...(isRecord(data) && data), ...Object.fromEntries(encoded) } };
}

/** Returns the parts of `declared` that `live` lacks. A list that differs is returned whole. */
function missing(declared: unknown, live: unknown, dropsZeros: boolean): unknown {
  if (declared === null || declared === undefined) return undefined;
  if (Array.isArray(declared)) {
    // An empty list is left for another controller to fill, as in an aggregated ClusterRole.
    if (declared.length === 0) return undefined;
    const alike = Array.isArray(live) && live.length === declared.length;
    return alike && declared.every((item, at) => missing(item, live[at], dropsZeros) === undefined)
      ? undefined
      : declared;
  }
  if (isRecord(declared)) {
    const fields = new Map(Object.entries(isRecord(live) ? live : {}));
    const lacking = Object.entries(declared)
      .map(([key, value]) => [key, missing(value, fields.get(key), dropsZeros)])
      .filter(([, value]) => value !== undefined);
    return lacking.length > 0 ? Object.fromEntries(lacking) : undefined;
  }
  return declared === live || (dropsZeros && !declared && live === undefined) ? undefined : declared;
}
