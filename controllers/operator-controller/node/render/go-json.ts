/** Writes JSON as Go does. The text goes into names and pod annotations, which must equal upstream's to the byte. */
import { isRecord } from '../../../../index.ts';
import { byteOrder } from '../../../../lib/byte-order.ts';

/** Matches a string, or one character that is outside strings and is not white space. */
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\S/g;

export function escapeLikeGo(json: string): string {
  return json.replace(/[<>&\u2028\u2029]/g, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** `JSON.stringify` cannot do this, because an object lists its numeric keys first. */
export function sortedJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(sortedJson).join(',')}]`;
  if (!isRecord(value)) return JSON.stringify(value ?? null);
  const keys = Object.keys(value).toSorted(byteOrder);
  return `{${keys.map((key) => `${JSON.stringify(key)}:${sortedJson(value[key])}`).join(',')}}`;
}

/**
 * Splits a valid JSON list into its items, or an object into its keys and values in turn. Each part loses its white
 * space, but keeps its order of keys and its spelling of numbers and escapes, which parsing would lose.
 */
export function rawParts(json: string): string[] {
  const parts: string[] = [];
  let part = '';
  let depth = 0;
  for (const token of json.match(TOKEN)?.slice(1, -1) ?? []) {
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (depth === 0 && (token === ',' || token === ':')) {
      parts.push(part);
      part = '';
    } else part += token;
  }
  return part === '' ? parts : [...parts, part];
}
