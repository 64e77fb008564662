import { byteOrder } from '../../../../lib/byte-order.ts';
import type { Json } from '../../../../lib/documents/source.ts';

/** Returns compact JSON, exactly as Go encodes a map with HTML escaping off. Throws a RangeError for infinity. */
export function encode(value: Json): string {
  const native = encodeNatively(value);
  // JavaScript escapes a lone surrogate, whereas Go replaces it.
  const json = native === undefined || native.includes('\\ud') ? encodeSorted(value) : native;
  return json.replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');
}

/** Returns undefined if `JSON.stringify` would not write the value as Go does, even with its keys sorted. */
function encodeNatively(value: Json): string | undefined {
  if (isInOrder(value)) return JSON.stringify(value);
  const sorted = withSortedKeys(value);
  return isInOrder(sorted) ? JSON.stringify(sorted) : undefined;
}

/** Whether the much faster `JSON.stringify` writes keys and numbers as Go does. It does for what `opm` generates. */
function isInOrder(value: Json | undefined): boolean {
  if (typeof value === 'number') return Number.isFinite(value) && !Object.is(value, -0);
  if (typeof value !== 'object' || value === null) return true;
  if (Array.isArray(value)) return value.every(isInOrder);
  let previous = '';
  for (const key in value) {
    if (byteOrder(previous, key) > 0 || !isInOrder(value[key])) return false;
    previous = key;
  }
  return true;
}

/** Returns a copy. JavaScript still lists keys such as `10` first, so its keys may not be in order either. */
function withSortedKeys(value: Json): Json {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(withSortedKeys);
  const entries = Object.entries(value).sort(([a], [b]) => byteOrder(a, b));
  return Object.fromEntries(entries.map(([key, inner]) => [key, withSortedKeys(inner)]));
}

function encodeSorted(value: Json): string {
  if (typeof value === 'string') return JSON.stringify(value.toWellFormed());
  if (typeof value === 'number' && !Number.isFinite(value)) throw new RangeError('a number is too large');
  if (typeof value !== 'object' || value === null) return Object.is(value, -0) ? '-0' : String(value);
  if (Array.isArray(value)) return `[${value.map(encodeSorted).join(',')}]`;
  const keys = Object.keys(value).sort(byteOrder);
  return `{${keys.map((key) => `${encodeSorted(key)}:${encodeSorted(value[key] ?? null)}`).join(',')}}`;
}
