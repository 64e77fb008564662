import { CLEANUP_OWED, isDeleting, type Resource } from './object.ts';
import type { Selector } from './selector.ts';

/** The part of a cluster that Steward manages. It limits managed objects, not those that they follow. */
export interface Scope {
  /** Cluster-scoped objects are in none of them. */
  namespaces?: readonly string[] | undefined;
  selector?: Selector | undefined;
  /** Tells our mark on an object that has left the selector from that of another installation. */
  temporalNamespace?: string;
}

/** @param object With all its labels, as the API server gives it. */
export function inScope(scope: Scope, object: Resource): boolean {
  const { labels, annotations } = object.metadata;
  const isOwedCleanup = isDeleting(object) && annotations?.[CLEANUP_OWED]?.startsWith(`${scope.temporalNamespace}/`);
  return inNamespaces(scope, object) && (isOwedCleanup || (scope.selector?.(labels) ?? true));
}

export function inNamespaces({ namespaces }: Scope, { metadata }: Resource): boolean {
  return namespaces?.includes(metadata.namespace ?? '') ?? true;
}
