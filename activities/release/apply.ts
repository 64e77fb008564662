/** The writes to a release's objects that are made outside a revision: before Helm runs, and to repair drift. */
import { deepEqual } from '../../resources/json.ts';
import { defines, inInstallOrder, isKind } from '../helm/manifest.ts';
import { ownershipMarks, type ReleaseOwner } from './ownership.ts';
import type { PreparedContent } from './state.ts';

/** The release is stored in the install namespace, so a bundle's own manifest for it cannot wait for the revision. */
export async function createBundledNamespace({ target, objects, change }: PreparedContent): Promise<void> {
  for (const { manifest, live } of change.applied) {
    const isInstallNamespace = isKind(manifest, '', 'Namespace') && manifest.metadata.name === target.namespace;
    if (isInstallNamespace && !live) await objects.create(manifest);
  }
}

/** Creates the CRDs that must exist before Helm runs, and marks existing objects so that Helm adopts them. */
export async function prepareForHelm({ target, objects, change }: PreparedContent, owner: ReleaseOwner) {
  const marks = ownershipMarks(owner, target.namespace);
  for (const { manifest, previous, live } of change.applied) {
    // Helm looks up every kind before it creates anything, so it cannot install a CRD together with its resources.
    const users = target.objects.filter((object) => defines(manifest, object));
    if (users.length > 0) {
      await objects.put(live, manifest, previous);
      for (const user of users) await objects.awaitKind(user);
    } else if (live) {
      const { labels, annotations } = live.metadata;
      const marked = { labels: { ...labels, ...marks.labels }, annotations: { ...annotations, ...marks.annotations } };
      if (!deepEqual(marked, { labels, annotations })) await objects.patch(live, { metadata: marks });
    }
  }
}

/** Restores drifted objects. It tries them all, then throws the first failure. */
export async function repair({ objects, drifted }: PreparedContent): Promise<void> {
  const failures: unknown[] = [];
  for (const { manifest, previous, live } of inInstallOrder(drifted)) {
    try {
      await objects.awaitKind(manifest);
      await objects.put(live, manifest, previous);
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
}
