import { CLEANUP_OWED, isDeleting, type Resource } from './object.ts';
import type { Selector } from './selector.ts';

/** The part of a cluster that Steward manages. It limits managed objects, not those that they follow. */
export interface Scope {
  /** Cluster-scoped objects are in none of them. */
  namespaces?: readonly string[] | undefined;
  selector?: Selector | undefined;
  /** Tells our mark on an object that has left the scope from that of another installation. */
  temporalNamespace?: string;
}

/** @param object With all its labels, as the API server gives it. */
export function inScope({ namespaces, selector, temporalNamespace }: Scope, object: Resource): boolean {
  const { metadata } = object;
  if (isDeleting(object) && metadata.annotations?.[CLEANUP_OWED]?.startsWith(`${temporalNamespace}/`)) return true;
  return (namespaces?.includes(metadata.namespace ?? '') ?? true) && (selector?.(metadata.labels) ?? true);
}
