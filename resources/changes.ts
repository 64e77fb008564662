/** Computes the effect of a patch locally, because the API server treats even a dry run as a write. */
import { deepEqual, isRecord } from './json.ts';

export interface FieldChange {
  path: string;
  /** Absent for a field that is added. */
  from?: unknown;
  /** Absent for a field that is removed. */
  to?: unknown;
}

/** Applies a merge patch. With `strategic`, list items are merged by their `name`, as containers are. */
export function applyPatch(target: unknown, patch: unknown, strategic = false): unknown {
  if (strategic && Array.isArray(target) && Array.isArray(patch) && [...target, ...patch].every(keyedBy('name'))) {
    const merged = applyPatch(byKey(target, 'name'), byKey(patch, 'name'), true);
    return Object.values(merged as object);
  }
  if (!isRecord(patch)) return patch;
  const result = new Map(Object.entries(isRecord(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) result.delete(key);
    else if (value !== undefined) result.set(key, applyPatch(result.get(key), value, strategic));
  }
  return Object.fromEntries(result);
}

/** Returns the leaf fields that differ. List items are matched by `type` or `name`, if that is unique. */
export function fieldChanges(from: unknown, to: unknown, path = ''): FieldChange[] {
  if (deepEqual(from, to)) return [];
  const inner = innerChanges(from ?? (Array.isArray(to) ? [] : {}), to ?? (Array.isArray(from) ? [] : {}), path);
  return inner.length > 0 ? inner : [{ path, from, to }];
}

function innerChanges(before: unknown, after: unknown, path: string): FieldChange[] {
  if (isRecord(before) && isRecord(after)) {
    const dot = path && '.';
    return descend(before, after, (key) => (/^\w+$/.test(key) ? path + dot + key : `${path}[${JSON.stringify(key)}]`));
  }
  if (!Array.isArray(before) || !Array.isArray(after)) return [];
  const key = ['type', 'name'].find((field) => [before, after].every((list) => isUniquelyKeyed(list, field)));
  return key ? descend(byKey(before, key), byKey(after, key), (item) => `${path}[${item}]`) : [];
}

function descend(before: object, after: object, pathOf: (key: string) => string): FieldChange[] {
  const [old, wanted] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  return [...new Set([...old.keys(), ...wanted.keys()])].flatMap((key) =>
    fieldChanges(old.get(key), wanted.get(key), pathOf(key)),
  );
}

const keyedBy = (key: string) => (item: unknown) => isRecord(item) && typeof item[key] === 'string';

function isUniquelyKeyed(list: unknown[], key: string): boolean {
  return list.every(keyedBy(key)) && Object.keys(byKey(list, key)).length === list.length;
}

function byKey(list: unknown[], key: string): Record<string, unknown> {
  return Object.fromEntries(list.filter(isRecord).map((item) => [`${key}=${String(item[key])}`, item]));
}
