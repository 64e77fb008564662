/**
 * Two things delete a CRD: Helm, when a revision lacks it and the live object is not annotated `keep`; and the garbage
 * collector, when its owner goes. Both look only at the live object, so that is where it is guarded.
 */
import { LiveObjects, type LiveObject } from '../../../../activities/helm/live-objects.ts';
import { holdsData, isCrd, manifestName } from '../../../../activities/helm/manifest.ts';
import { lastGood, type Revision } from '../../../../activities/helm/revisions.ts';
import { CustomResourceDefinition } from '../../../../activities/kubernetes/kinds.ts';
import { controlledBy, type Call, type KubernetesClient } from '../../../../index.ts';
import { DELETE_CRDS, INSTANCE_LABEL, type BundleInstance } from '../../kinds.ts';
import { claimOn, isKept, isOwnedBy, KEEP } from './ownership.ts';

const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };

export interface Safeguard {
  live: LiveObject;
  patch: Record<string, unknown>;
}

/** The patches that are still needed. */
export async function missingSafeguards(
  api: KubernetesClient,
  instance: BundleInstance,
  history: readonly Revision[],
  call: Call,
): Promise<Safeguard[]> {
  const good = lastGood(history)?.objects ?? [];
  const disposable =
    instance.metadata.annotations?.[DELETE_CRDS] === 'true' ? good.filter(isCrd).map(manifestName) : [];

  const guards = (await liveHolders(api, instance, history, call)).flatMap((live) => {
    const owned = isOwnedBy(live, instance);
    // A release that names a CRD is not proof enough for a step that ends in its deletion.
    const own = disposable.includes(manifestName(live)) && (owned || claimOn(live, instance, false).by === 'us');
    if (isKept(live) && own === owned) return [];
    const others = (live.metadata.ownerReferences ?? []).filter(({ uid }) => uid !== instance.metadata.uid);
    const ownerReferences = own ? [...others, controlledBy(instance)] : others;
    return { live, patch: { metadata: { annotations: KEEP, ownerReferences } } };
  });
  return [...guards, ...missingOwners(instance, history)];
}

/** So that the release goes when the instance does. */
export function missingOwners(instance: BundleInstance, history: readonly Revision[]): Safeguard[] {
  const patch = { metadata: { ownerReferences: [controlledBy(instance)] } };
  return history.filter(({ secret }) => !isOwnedBy(secret, instance)).map(({ secret }) => ({ live: secret, patch }));
}

/** Those with the instance's label, and those that Helm's next command could delete, whoever has them now. */
async function liveHolders(api: KubernetesClient, instance: BundleInstance, history: readonly Revision[], call: Call) {
  const labelSelector = `${INSTANCE_LABEL}=${instance.metadata.name}`;
  const items = await api.list<LiveObject>(CustomResourceDefinition, { labelSelector }, call.signal);
  const holders = new Map(
    items.map((item) => ({ ...item, ...CRD })).map((crd): [string, LiveObject] => [manifestName(crd), crd]),
  );

  const objects = new LiveObjects(api, '', call);
  const released = [history.at(-1), lastGood(history)].flatMap((revision) => revision?.objects ?? []);
  for (const { kind, metadata, apiVersion } of released.filter(holdsData)) {
    // An old release may name a version that is no longer served.
    const ref = { apiVersion, kind, ...(kind === CRD.kind && CRD), metadata: { name: metadata.name } };
    const live = holders.get(manifestName(ref)) ?? (await objects.get(ref));
    if (live) holders.set(manifestName(ref), live);
  }
  return [...holders.values()];
}
