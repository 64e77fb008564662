/**
 * The part of server-side apply that ordinary drafts need.
 *
 * Guarantees: an apply removes the fields that its manager no longer has, unless another manager has applied them too.
 * A manager loses a field when someone else changes it. `managedFields` has the API server's format.
 * Assumes: every list but `ownerReferences` is one value, which an apply replaces whole.
 */
import type { RawObject } from '../../../activities/kubernetes/client.ts';
import { managedFieldsOf } from '../../../activities/kubernetes/managed-fields.ts';
import { deepEqual, isRecord } from '../../../resources/json.ts';
import type { Draft } from '../../../resources/object.ts';

/** The values that have no fields of their own. Each key is the JSON of a path, whose parts are keys of `FieldsV1`. */
type Leaves = Map<string, unknown>;
type Tree = Record<string, unknown>;
/** The paths that each manager has applied. */
type Owners = Map<string, string[]>;

/** Returns the object as this manager's apply leaves it. */
export function applyFields(live: RawObject, draft: Draft, manager: string): RawObject {
  const identity = { name: undefined, namespace: undefined, uid: undefined, resourceVersion: undefined };
  const fields = { ...draft, apiVersion: undefined, kind: undefined, status: undefined };
  const wanted = leavesOf(encode({ ...fields, metadata: { ...draft.metadata, ...identity } }));
  for (const [path, value] of wanted) if (value === null || path === '["f:metadata"]') wanted.delete(path);

  const owners = ownersOf(live);
  const earlier = owners.get(manager) ?? [];
  const stillOwned = new Set([...owners.set(manager, [...wanted.keys()]).values()].flat());
  const kept = [...leavesOf(encode(live))].filter(([path]) => stillOwned.has(path) || !earlier.includes(path));
  const applied = decode(treeOf([...kept, ...wanted])) as RawObject;
  return withOwners(applied, ownersOf(releaseChanged(live, applied)).set(manager, [...wanted.keys()]));
}

/** Returns the changed object, in which no manager owns a field that the change has touched. */
export function releaseChanged(before: RawObject, after: RawObject): RawObject {
  const [old, current] = [leavesOf(encode(before)), leavesOf(encode(after))];
  const isSame = (path: string) => deepEqual(old.get(path), current.get(path));
  return withOwners(after, new Map([...ownersOf(before)].map(([manager, paths]) => [manager, paths.filter(isSame)])));
}

function ownersOf(object: RawObject): Owners {
  return new Map(
    managedFieldsOf(object).map(({ manager, fieldsV1 = {} }) => [manager, [...leavesOf(fieldsV1).keys()]]),
  );
}

function withOwners(object: RawObject, owners: Owners): RawObject {
  const entries = [...owners]
    .filter(([, paths]) => paths.length > 0)
    .map(([manager, paths]) => ({ manager, operation: 'Apply', fieldsV1: treeOf(paths.map((path) => [path, {}])) }));
  const metadata = { ...object.metadata, managedFields: entries.length > 0 ? entries : undefined };
  return { ...object, metadata };
}

function encode(object: object): Tree {
  const fields = Object.entries(object).flatMap(([field, value]: [string, unknown]) => {
    if (value === undefined) return [];
    if (field !== 'ownerReferences' || !Array.isArray(value))
      return [[`f:${field}`, isRecord(value) ? encode(value) : value]];
    const owners = value.filter(isRecord).map((owner) => [`k:${JSON.stringify({ uid: owner.uid })}`, encode(owner)]);
    return owners.length > 0 ? [[`f:${field}`, Object.fromEntries(owners)]] : [];
  });
  return Object.fromEntries(fields) as Tree;
}

function decode(tree: unknown): unknown {
  if (!isRecord(tree)) return tree;
  const children = Object.entries(tree);
  if (children[0]?.[0].startsWith('k:')) return children.map(([, item]) => decode(item));
  return Object.fromEntries(children.map(([key, value]) => [key.slice(2), decode(value)]));
}

function leavesOf(tree: Tree, parents: readonly string[] = [], leaves: Leaves = new Map()): Leaves {
  for (const [key, value] of Object.entries(tree)) {
    if (isRecord(value) && Object.keys(value).length > 0) leavesOf(value, [...parents, key], leaves);
    else leaves.set(JSON.stringify([...parents, key]), value);
  }
  return leaves;
}

/** A later leaf replaces an earlier one, except that an empty map keeps the fields that are there. */
function treeOf(leaves: readonly (readonly [path: string, value: unknown])[]): Tree {
  const mapAt = (parent: Tree, key: string) => (isRecord(parent[key]) ? parent[key] : (parent[key] = {}));
  const tree: Tree = {};
  for (const [path, value] of leaves) {
    const keys = JSON.parse(path) as string[];
    const [parent, last] = [keys.slice(0, -1).reduce(mapAt, tree), keys.at(-1) ?? ''];
    if (isRecord(value)) mapAt(parent, last);
    else parent[last] = value;
  }
  return tree;
}
