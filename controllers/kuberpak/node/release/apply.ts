/** The writes to an instance's objects that Helm does not make. */
import { driftOf } from '../../../../activities/helm/drift.ts';
import type { LiveObjects } from '../../../../activities/helm/live-objects.ts';
import { defines, holdsData, isCrd } from '../../../../activities/helm/manifest.ts';
import { deepEqual, type Resource } from '../../../../index.ts';
import { marksOf } from './ownership.ts';
import type { Placed } from './observed-objects.ts';
import type { Work } from './state.ts';

/** Makes the cluster such that Helm accepts the chart. */
export async function prepare({ target, objects, placed }: Work, instance: Resource): Promise<void> {
  const marks = marksOf(instance, target.namespace);
  for (const one of placed) {
    const { manifest, live } = one;
    // Helm looks up every kind before it creates anything, so it cannot bring a CRD together with its resources.
    const users = target.objects.filter((object) => defines(manifest, object));
    const isInstallNamespace = holdsData(manifest) && !isCrd(manifest) && manifest.metadata.name === target.namespace;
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

/** One object that cannot be restored does not hold up the others. Throws the first failure. */
export async function repair({ objects, drifted }: Work): Promise<void> {
  const holders = drifted.filter(({ manifest }) => holdsData(manifest));
  const failures: unknown[] = [];
  for (const one of new Set([...holders, ...drifted])) {
    try {
      if (!one.live) await objects.awaitKind(one.manifest);
      await restore(one, objects);
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
}

async function restore({ manifest, live }: Placed, objects: LiveObjects): Promise<void> {
  const patch = live && driftOf(manifest, live);
  if (!live) await objects.create(manifest);
  else if (patch) await objects.restore(live, patch);
}
