/** Joins the shipped and the generated objects, so that none appears twice. */
import { identityOf, isKind, type Manifest } from '../../../../activities/helm/manifest.ts';
import { deepEqual } from '../../../../index.ts';
import { quote } from './errors.ts';
import { isClusterScoped } from './shipped.ts';

interface Merged {
  objects: Manifest[];
  /** Describes each object that has two different definitions, of which neither takes precedence. */
  conflicts: string[];
}

export function merge(shipped: readonly Manifest[], generated: readonly Manifest[], namespace: string): Merged {
  const conflicts: string[] = [];

  function index(manifests: readonly Manifest[], verb: string): Map<string, Manifest> {
    const byIdentity = new Map<string, Manifest>();
    for (const manifest of manifests) {
      const { kind, metadata } = manifest;
      // The API server ignores the namespace of a cluster-scoped object.
      const key = identityOf(
        isClusterScoped(manifest) ? { ...manifest, metadata: { name: metadata.name } } : manifest,
        namespace,
      );
      const earlier = byIdentity.get(key);
      if (earlier && !deepEqual(earlier, manifest)) {
        conflicts.push(`it ${verb} the ${kind} ${quote(metadata.name)} twice, with different contents`);
      }
      byIdentity.set(key, manifest);
    }
    return byIdentity;
  }

  const objects = index(shipped, 'ships');
  for (const [key, manifest] of index(generated, 'would generate')) {
    // A generated account has only a name, but a shipped one may have pull secrets. Webhooks need the generated Service.
    if (!objects.has(key) || !isKind(manifest, '', 'ServiceAccount')) objects.set(key, manifest);
  }
  return { objects: [...objects.values()], conflicts };
}
