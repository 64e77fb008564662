/** Builds the input of a server-side apply from a controller's draft. */
import type { Application } from '../../activities/kubernetes/apply.ts';
import { BlockedError } from '../../resources/errors.ts';
import { hash } from '../../resources/json.ts';
import type { Kind } from '../../resources/kind.ts';
import { controlledBy, displayName, type Draft, type Resource } from '../../resources/object.ts';
import { workflowId } from './protocol.ts';

/** The API server's limit. */
const MAX_MANAGER = 128;

/** The options of `apply`. */
export interface ApplyOptions {
  /** Set it to false to add no owner reference. The object then outlives the resource, and may be shared. */
  owned?: boolean;
  /** Takes over an existing object that has no controlling owner. By default such an object blocks the pass. */
  adopt?: boolean;
}

/** What `apply` did. */
export interface Applied<Body = unknown> {
  /** The word that `kubectl apply` would print. */
  action: 'created' | 'configured' | 'unchanged';
  /** The object as it is now. */
  object: Resource<Body>;
}

export function applicationOf(
  { controller, own }: { controller: string; own: Resource },
  kind: Kind,
  draft: Draft,
  { owned = true, adopt = false }: ApplyOptions,
): Application {
  // Each resource is a field manager of its own, so that two of them can apply different fields of a shared object.
  const id = workflowId(controller, own.metadata);
  const manager = id.length <= MAX_MANAGER ? id : `${id.slice(0, MAX_MANAGER - 14)}~${hash(id)}`;
  if (!owned) return { draft, manager };

  const { namespace, uid } = own.metadata;
  if (namespace && draft.metadata.namespace !== namespace) {
    const [child, parent] = [displayName(kind, draft.metadata), displayName(own, own.metadata)];
    const advice = 'apply it with { owned: false }, and delete it in cleanup';
    throw new BlockedError('Rejected', `${parent} cannot own ${child}, which is outside its namespace; ${advice}`);
  }
  const others = draft.metadata.ownerReferences?.filter((owner) => owner.uid !== uid) ?? [];
  const metadata = { ...draft.metadata, ownerReferences: [...others, controlledBy(own)] };
  return { draft: { ...draft, metadata }, manager, owner: { uid, adopt } };
}
