/**
 * Tells from an object's `managedFields` that a server-side apply would change nothing, without asking the API server.
 *
 * Guarantees: it says so only if the manager owns exactly the draft's fields, and each has the draft's value. It may
 * miss a match, as when the API server has normalised a quantity.
 */
import { deepEqual, isRecord } from '../../resources/json.ts';
import type { Draft } from '../../resources/object.ts';
import type { RawObject } from './client.ts';

/** A tree in the format `FieldsV1`. A key is `f:<field>`, `k:<a list item's keys>`, `v:<a set's member>` or `.`. */
export type FieldSet = { [key: string]: FieldSet };

interface ManagedFieldsEntry {
  manager: string;
  operation: string;
  subresource?: string;
  time?: string;
  fieldsV1?: FieldSet;
}

export function managedFieldsOf({ metadata }: RawObject): ManagedFieldsEntry[] {
  return (metadata as { managedFields?: ManagedFieldsEntry[] }).managedFields ?? [];
}

/** Returns the fields of this manager's last apply, if it has made one. */
export function fieldsAppliedBy(manager: string, live: RawObject): FieldSet | undefined {
  const isApply = (entry: ManagedFieldsEntry) =>
    entry.manager === manager && entry.operation === 'Apply' && !entry.subresource;
  return managedFieldsOf(live).find(isApply)?.fieldsV1;
}

/** Compares the draft's and the live value of the field at a path such as `.spec.replicas`. */
export type Equality = (draft: unknown, live: unknown, path: string) => boolean;

export function isAppliedAlready(
  manager: string,
  draft: Draft,
  live: RawObject,
  isEqual: Equality = deepEqual,
): boolean {
  const owned = fieldsAppliedBy(manager, live);
  // No manager owns the fields that identify the object.
  const { name: _, namespace: __, ...metadata } = draft.metadata;
  const fields = {
    ...draft,
    apiVersion: undefined,
    kind: undefined,
    metadata: Object.keys(metadata).length > 0 ? metadata : undefined,
  };
  return owned !== undefined && matches(owned, fields, live, '', isEqual);
}

function matches(owned: FieldSet, draft: unknown, live: unknown, path: string, isEqual: Equality): boolean {
  const children = Object.entries(owned).filter(([key]) => key !== '.');
  if (children.length === 0) return isEqual(draft, live, path);
  const size = Object.values(draft ?? {}).filter((value) => value !== undefined).length;
  if (
    children.length !== size ||
    !hasSameOrder(
      children.map(([key]) => key),
      draft,
      live,
    )
  )
    return false;
  return children.every(([key, inner]) => {
    const wanted = childAt(draft, key);
    const innerPath = key.startsWith('f:') ? `${path}.${key.slice(2)}` : path;
    return wanted !== undefined && matches(inner, wanted, childAt(live, key), innerPath, isEqual);
  });
}

/** The order of a list's items is not in the tree, but an apply does change it. */
function hasSameOrder(keys: readonly string[], draft: unknown, live: unknown): boolean {
  const orderIn = (list: unknown[]) =>
    keys.toSorted((a, b) => list.indexOf(childAt(list, a)) - list.indexOf(childAt(list, b)));
  return !Array.isArray(draft) || (Array.isArray(live) && deepEqual(orderIn(draft), orderIn(live)));
}

/** Returns the field or the item that a key of a `FieldSet` stands for. */
export function childAt(parent: unknown, key: string): unknown {
  const [type, name] = [key.slice(0, 2), key.slice(2)];
  if (type === 'f:') return isRecord(parent) ? parent[name] : undefined;
  if (!Array.isArray(parent) || (type !== 'k:' && type !== 'v:')) return undefined;
  const identity: unknown = JSON.parse(name);
  if (type === 'v:' || !isRecord(identity)) return parent.find((item) => deepEqual(item, identity));
  // A draft may leave out a key that has a default, such as a port's protocol.
  const has = (item: Record<string, unknown>) =>
    Object.entries(identity).every(([field, value]) => (item[field] ?? value) === value);
  return parent.filter(isRecord).find(has);
}
