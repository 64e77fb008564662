/** The writes to an instance's objects that Steward makes itself, without Helm. */
import { driftOf } from '../../../../activities/helm/drift.ts';
import type { LiveObjects } from '../../../../activities/helm/live-objects.ts';
import { defines, deletionCascades, isCrd } from '../../../../activities/helm/manifest.ts';
import { deepEqual, type Resource } from '../../../../index.ts';
import type { ObservedManifest } from './observed-objects.ts';
import { ownershipMarks } from './ownership.ts';
import type { PreparedContent } from './state.ts';

/** Creates the objects that must exist before Helm runs, and marks existing objects so that Helm adopts them. */
export async function prepareForHelm({ target, objects, observed }: PreparedContent, instance: Resource) {
  const marks = ownershipMarks(instance, target.namespace);
  for (const one of observed) {
    const { manifest, live } = one;
    // Helm looks up every kind before it creates anything, so it cannot install a CRD together with its resources.
    const users = target.objects.filter((object) => defines(manifest, object));
    const isInstallNamespace =
      deletionCascades(manifest) && !isCrd(manifest) && manifest.metadata.name === target.namespace;
    if (users.length > 0 || isInstallNamespace) {
      await restore(one, objects);
      for (const user of users) await objects.awaitKind(user);
    } else if (live) {
      const { labels, annotations } = live.metadata;
      const marked = { labels: { ...labels, ...marks.labels }, annotations: { ...annotations, ...marks.annotations } };
      if (!deepEqual(marked, { labels, annotations })) await objects.patch(live, { metadata: marks });
    }
  }
}

/** Restores drifted objects, starting with CRDs and Namespaces. It tries them all, then throws the first failure. */
export async function repair({ objects, drifted }: PreparedContent): Promise<void> {
  const first = drifted.filter(({ manifest }) => deletionCascades(manifest));
  const failures: unknown[] = [];
  for (const one of new Set([...first, ...drifted])) {
    try {
      if (!one.live) await objects.awaitKind(one.manifest);
      await restore(one, objects);
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
}

async function restore({ manifest, live }: ObservedManifest, objects: LiveObjects): Promise<void> {
  const patch = live && driftOf(manifest, live);
  if (!live) await objects.create(manifest);
  else if (patch) await objects.restore(live, patch);
}
