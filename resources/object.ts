import type { Kind } from './kind.ts';

/** Any value is the reason why passes are suspended. */
export const SUSPEND = 'kube-steward.io/suspend';
/** A new value forces a pass. */
export const REQUESTED_AT = 'kube-steward.io/requested-at';
/** On an object that left the selector with our finalizer on: the `<Temporal namespace>/<controller>` that cleans up after it. */
export const CLEANUP_OWED = 'kube-steward.io/cleanup-owed';

export interface Ref {
  name: string;
  namespace?: string | undefined;
}

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface Metadata extends Ref {
  uid: string;
  resourceVersion: string;
  generation?: number;
  deletionTimestamp?: string;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

export type Resource<Body = unknown> = { apiVersion: string; kind: string; metadata: Metadata } & Body;

export type ResourceOf<K> = K extends Kind<infer Body> ? Resource<Body> : never;

/** An object yet to be created. */
export type Draft<Body = unknown> = {
  metadata: Ref & Pick<Metadata, 'labels' | 'annotations' | 'ownerReferences'>;
} & Body;

/** An object as it was read. One that does not fit its kind's schema has only its metadata, and a `flaw`. */
export type ParsedObject<Body = unknown> = (
  | { object: Resource<Body>; flaw?: undefined }
  | { object: Resource; flaw: string; salvaged?: PartialObject | undefined }
) & {
  /** Of all that was read except the resourceVersion. While it stays the same, a write that rests on this read holds. */
  digest?: string | undefined;
};

/** What a clean-up can still use of a malformed object that is being deleted. */
export interface PartialObject {
  /** The fields that fit the schema. */
  body: Record<string, unknown>;
  /** The paths of those that do not. */
  malformed: string[][];
}

/** Whether one resourceVersion of a kind comes before another. Those of an aggregated API need not be numbers. */
export function isOlderVersion(version: string | undefined, than: string | undefined): boolean {
  const [a, b] = [version, than].map((text) => (text && /^\d+$/.test(text) ? BigInt(text) : undefined));
  return a !== undefined && b !== undefined && a < b;
}

/** `shop/web`, or `web` outside any namespace. */
export function keyOf({ namespace, name }: Ref): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function refOf(key: string): Ref {
  const [first = '', second] = key.split('/');
  return second === undefined ? { name: first } : { namespace: first, name: second };
}

/** `Deployment shop/web`, for messages. */
export function displayName({ kind }: { kind: string }, ref: Ref): string {
  return `${kind} ${keyOf(ref)}`;
}

export function isDeleting(object: Resource): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}

export function controllerOf(object: Resource): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

/** The reference by which `owner` controls a child, and takes it along when it is deleted. */
export function controlledBy({ apiVersion, kind, metadata: { name, uid } }: Resource): OwnerReference {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

/** Why the API server would refuse this as an object's name (an RFC 1123 subdomain), if it would. */
export function nameProblem(name: string): string | undefined {
  if (name.length > 253) return `it has ${name.length} characters, and at most 253 are allowed`;
  const stranger = /[^a-z0-9.-]/u.exec(name)?.[0];
  if (stranger) return `it contains ${JSON.stringify(stranger)}; only a-z, 0-9, "-" and "." are allowed`;
  const wellFormed = name.split('.').every((part) => /^[a-z0-9](.*[a-z0-9])?$/.test(part));
  return wellFormed ? undefined : 'it must have a letter or digit at each end, and on both sides of each "."';
}
