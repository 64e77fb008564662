/** Compares, hashes and diffs JSON values. */

/** A JSON merge patch (RFC 7386): `null` removes a field, and a list is replaced whole. */
export type Patch<T> = T extends readonly unknown[]
  ? T
  : T extends object
    ? { [K in keyof T]?: Patch<T[K]> | null }
    : T;

/** Returns whether the value is an object, and not null or an array. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function canonical(value: unknown): string {
  return JSON.stringify(value ?? null, (_, inner: unknown) =>
    isRecord(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
}

/** Compares two JSON values. It ignores the order of keys, and keys whose value is `undefined`. */
export function deepEqual(a: unknown, b: unknown): boolean {
  return canonical(a) === canonical(b);
}

/** 64-bit FNV-1a, because workflows have no `node:crypto`. It detects changes, but is not cryptographically secure. */
export function hash(value: unknown): string {
  const text = canonical(value);
  // Looking up a global is slow in a workflow's sandbox.
  const { imul } = Math;
  // The sum is kept in two halves, because BigInt is fifty times slower. The prime is 2⁴⁰ + 0x1b3.
  let high = 0xcbf29ce4;
  let low = 0x84222325;
  for (let i = 0; i < text.length; i++) {
    const mixed = (low ^ text.charCodeAt(i)) >>> 0;
    const product = mixed * 0x1b3;
    high = (imul(high, 0x1b3) + (mixed << 8) + ((product / 2 ** 32) | 0)) | 0;
    low = product >>> 0;
  }
  return ((BigInt(high >>> 0) << 32n) | BigInt(low)).toString(36);
}

/** Returns the merge patch that turns `from` into `to`. It contains only the fields that differ. */
export function createMergePatch<T extends object>(from: T, to: T): Patch<T> {
  const before = new Map<string, unknown>(Object.entries(from));
  const after = new Map<string, unknown>(Object.entries(to));
  const changes = [...new Set([...before.keys(), ...after.keys()])].flatMap((key) => {
    const [old, wanted] = [before.get(key), after.get(key)];
    if (deepEqual(old, wanted)) return [];
    return [[key, isRecord(old) && isRecord(wanted) ? createMergePatch(old, wanted) : (wanted ?? null)]];
  });
  return Object.fromEntries(changes) as Patch<T>;
}
