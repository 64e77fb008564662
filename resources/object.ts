import type { Kind } from './kind.ts';

/** This annotation suspends passes, unless its value is `false`. See `suspensionOf`. */
export const SUSPEND = 'kube-steward.io/suspend';
/** Each new value of this annotation forces a pass. */
export const REQUESTED_AT = 'kube-steward.io/requested-at';
/** Marks an object that left the selector with Steward's finalizer. Value: `<Temporal namespace>/<controller>`. */
export const CLEANUP_OWED = 'kube-steward.io/cleanup-owed';
/** This annotation holds the IDs of the approvals that a person has given, separated by commas. */
export const APPROVE = 'kube-steward.io/approve';

/** Identifies an object whose kind is known. */
export interface Ref {
  /** The object's `metadata.name`. */
  name: string;
  /** Undefined for a cluster-scoped object. */
  namespace?: string | undefined;
}

/** An entry of `metadata.ownerReferences`. Use `controlledBy` to make one. */
export interface OwnerReference {
  /** The owner's group and version, such as `apps/v1`. */
  apiVersion: string;
  /** The owner's kind. */
  kind: string;
  /** The owner's name. The owner is in the same namespace, or is cluster-scoped. */
  name: string;
  /** The owner's UID. An object is garbage-collected when none of its owners exists. */
  uid: string;
  /** Whether this owner manages the object. At most one owner does. */
  controller?: boolean;
  /** Whether a foreground deletion of the owner waits until this object is gone. */
  blockOwnerDeletion?: boolean;
}

/** The part of an object's metadata that a read returns. */
export interface Metadata extends Ref {
  /** Distinguishes the object from an earlier or later one with the same name. */
  uid: string;
  /** Changes with every write to the object. */
  resourceVersion: string;
  /** Increases when the spec changes. Some kinds have none. */
  generation?: number;
  /** When the object was created, in RFC 3339 format. Every object that a read returns has it. */
  creationTimestamp?: string;
  /** Set once the object is being deleted, in RFC 3339 format. */
  deletionTimestamp?: string;
  /** A deleted object remains until this list is empty. */
  finalizers?: string[];
  /** The objects that own this one. See `controllerOf`. */
  ownerReferences?: OwnerReference[];
  /** In a pass, this has only the labels that the kind lists. */
  labels?: Record<string, string>;
  /** In a pass, this has only the annotations that the kind lists, and Steward's own. */
  annotations?: Record<string, string>;
}

/** A Kubernetes object. `Body` has the fields that its kind's schema declares, such as `spec` and `status`. */
export type Resource<Body = unknown> = { apiVersion: string; kind: string; metadata: Metadata } & Body;

/** The type of a kind's objects: `ResourceOf<typeof DnsRecord>`. */
export type ResourceOf<K> = K extends Kind<infer Body> ? Resource<Body> : never;

/** An object to create. Its kind supplies `apiVersion` and `kind`. */
export type Draft<Body = unknown> = {
  metadata: Ref & Pick<Metadata, 'labels' | 'annotations' | 'ownerReferences'>;
} & Body;

/** A parsed object. If it does not fit its kind's schema, it has only its metadata, and `flaw` says what is invalid. */
export type ParsedObject<Body = unknown> = (
  | { object: Resource<Body>; flaw?: undefined }
  | { object: Resource; flaw: string; salvaged?: PartialObject | undefined }
) & {
  /** A hash of the object without its resourceVersion. While it is unchanged, a write may be based on this read. */
  digest?: string | undefined;
};

/** What cleanup can still use of a malformed object that is being deleted. */
export interface PartialObject {
  /** The fields that fit the schema. */
  body: Record<string, unknown>;
  /** The paths of the fields that do not fit the schema. */
  malformed: string[][];
}

/** Compares two resourceVersions of one kind. Returns false unless both are numbers: an aggregated API's may not be. */
export function isOlderVersion(version: string | undefined, than: string | undefined): boolean {
  const [a, b] = [version, than].map((text) => (text && /^\d+$/.test(text) ? BigInt(text) : undefined));
  return a !== undefined && b !== undefined && a < b;
}

/** Returns `shop/web`, or `web` for a cluster-scoped object. */
export function keyOf({ namespace, name }: Ref): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function refOf(key: string): Ref {
  const [first = '', second] = key.split('/');
  return second === undefined ? { name: first } : { namespace: first, name: second };
}

/** Returns a name for messages, such as `Deployment shop/web`. */
export function displayName({ kind }: { kind: string }, ref: Ref): string {
  return `${kind} ${keyOf(ref)}`;
}

/** Returns whether the object has a `deletionTimestamp`. */
export function isDeleting(object: Resource): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}

/** Returns the reason why the object's passes are suspended, or undefined if they are not. */
export function suspensionOf({ annotations }: Pick<Metadata, 'annotations'>): string | undefined {
  const reason = annotations?.[SUSPEND];
  return reason?.toLowerCase() === 'false' ? undefined : reason;
}

/** Returns the owner reference that has `controller: true`, if there is one. */
export function controllerOf(object: Resource): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

/** Returns an owner reference to this object. A child that has it is garbage-collected when this object is deleted. */
export function controlledBy({ apiVersion, kind, metadata: { name, uid } }: Resource): OwnerReference {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

/** Returns why this is not a valid object name (an RFC 1123 subdomain), or undefined if it is valid. */
export function nameProblem(name: string): string | undefined {
  if (name.length > 253) return `it has ${name.length} characters, and at most 253 are allowed`;
  const invalid = /[^a-z0-9.-]/u.exec(name)?.[0];
  if (invalid) return `it contains ${JSON.stringify(invalid)}; only a-z, 0-9, "-" and "." are allowed`;
  const wellFormed = name.split('.').every((part) => /^[a-z0-9](.*[a-z0-9])?$/.test(part));
  return wellFormed ? undefined : 'it must have a letter or digit at each end, and on both sides of each "."';
}
