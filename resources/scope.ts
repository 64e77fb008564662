import { CLEANUP_OWED, isDeleting, type Resource } from './object.ts';
import type { Selector } from './selector.ts';

/** The part of a cluster that Steward manages. It limits the managed objects, but not the objects that they follow. */
export interface Scope {
  /** If this is set, cluster-scoped objects are out of scope. */
  namespaces?: readonly string[] | undefined;
  selector?: Selector | undefined;
  /** The text of `selector`. */
  labelSelector?: string | undefined;
  /** Distinguishes this installation's `CLEANUP_OWED` annotations from those of another installation. */
  temporalNamespace?: string;
}

/** @param object Must have all its labels, as the API server returns it. */
export function inScope(scope: Scope, object: Resource): boolean {
  const { labels, annotations } = object.metadata;
  const isOwedCleanup = isDeleting(object) && annotations?.[CLEANUP_OWED]?.startsWith(`${scope.temporalNamespace}/`);
  return inNamespaces(scope, object) && (isOwedCleanup || (scope.selector?.(labels) ?? true));
}

export function inNamespaces({ namespaces }: Scope, { metadata }: Resource): boolean {
  return namespaces?.includes(metadata.namespace ?? '') ?? true;
}
