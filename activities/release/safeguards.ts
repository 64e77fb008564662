/**
 * Works out the patches that protect CRDs and Namespaces, whose deletion would destroy users' data. Helm deletes an
 * object that a new revision lacks unless it is annotated `keep`, and the garbage collector deletes one whose owner is
 * gone. Both look only at the live object, so the patches go there.
 *
 * Guarantees: after the patches, the release's CRDs and Namespaces have `keep`. Its owner owns the release's
 * Secrets, but none of those Namespaces, and it owns its CRDs only if it has the `DELETE_CRDS` annotation. Only one
 * revision is `deployed`.
 * Assumes: the caller applies the patches before it runs Helm, and nothing undoes them while Helm runs.
 */
import { controlledBy } from '../../resources/object.ts';
import { DELETE_CRDS } from '../../resources/release/annotations.ts';
import type { Call } from '../call.ts';
import { LiveObjects, type LiveObject } from '../helm/live-objects.ts';
import { deletionCascades, isCrd, isKept, KEEP, manifestName } from '../helm/manifest.ts';
import { lastGood, type Revision } from '../helm/revisions.ts';
import type { KubernetesClient } from '../kubernetes/client.ts';
import { CustomResourceDefinition } from '../kubernetes/kinds.ts';
import { isOwnedBy, ownerOf, type ReleaseOwner } from './ownership.ts';

const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };

export interface Safeguard {
  live: LiveObject;
  patch: Record<string, unknown>;
}

export async function missingSafeguards(
  api: KubernetesClient,
  owner: ReleaseOwner,
  history: readonly Revision[],
  call: Call,
): Promise<Safeguard[]> {
  const good = lastGood(history)?.objects ?? [];
  const disposable =
    owner.resource.metadata.annotations?.[DELETE_CRDS] === 'true' ? good.filter(isCrd).map(manifestName) : [];

  const patches = (await objectsToProtect(api, owner, history, call)).flatMap((live) => {
    const owned = isOwnedBy(live, owner);
    // Owning a CRD leads to its deletion, so it is not enough that a release lists it. The live object must agree.
    const shouldOwn = disposable.includes(manifestName(live)) && (owned || ownerOf(live, owner, false).type === 'self');
    if (isKept(live) && shouldOwn === owned) return [];
    const others = (live.metadata.ownerReferences ?? []).filter(({ uid }) => uid !== owner.resource.metadata.uid);
    const ownerReferences = shouldOwn ? [...others, controlledBy(owner.resource)] : others;
    return { live, patch: { metadata: { annotations: KEEP, ownerReferences } } };
  });
  return [...patches, ...history.flatMap((revision) => secretPatch(owner, revision, history))];
}

/** If Helm fails to mark a revision as superseded, it still marks the next one as deployed, and reports success. */
function secretPatch(owner: ReleaseOwner, revision: Revision, history: readonly Revision[]): Safeguard[] {
  const isOutdated = revision.status === 'deployed' && revision !== lastGood(history);
  if (!isOutdated) return missingOwners(owner, [revision]);
  const { metadata, data } = revision.withStatus('superseded');
  const ownerReferences = [controlledBy(owner.resource)];
  return [{ live: revision.secret, patch: { metadata: { ...metadata, ownerReferences }, data } }];
}

/** Gives the release's Secrets their owner, so that they are deleted with it. */
export function missingOwners(owner: ReleaseOwner, history: readonly Revision[]): Safeguard[] {
  const patch = { metadata: { ownerReferences: [controlledBy(owner.resource)] } };
  return history.filter(({ secret }) => !isOwnedBy(secret, owner)).map(({ secret }) => ({ live: secret, patch }));
}

/** The CRDs with the owner's label, and the CRDs and Namespaces that Helm could delete, whoever owns them now. */
async function objectsToProtect(api: KubernetesClient, owner: ReleaseOwner, history: readonly Revision[], call: Call) {
  const labelSelector = `${owner.nameLabel}=${owner.resource.metadata.name}`;
  const items = await api.list<LiveObject>(CustomResourceDefinition, { labelSelector }, call.signal);
  const crds = items.map((item): LiveObject => ({ ...item, ...CRD }));
  const found = new Map(crds.map((crd) => [manifestName(crd), crd]));

  const objects = new LiveObjects(api, '', call);
  const released = [history.at(-1), lastGood(history)].flatMap((revision) => revision?.objects ?? []);
  for (const { kind, metadata, apiVersion } of released.filter(deletionCascades)) {
    const ref = { apiVersion, kind, metadata: { name: metadata.name } };
    const live = found.get(manifestName(ref)) ?? (await objects.get(ref));
    if (live) found.set(manifestName(ref), live);
  }
  return [...found.values()];
}
