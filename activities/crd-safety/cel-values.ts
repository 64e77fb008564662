/** Gives a resource's values the CEL types and field names that Kubernetes gives them. */
import { parse } from '@marcbachmann/cel-js';
import { isRecord } from '../../resources/json.ts';
import { childOf, propertyOf, type Schema } from './schema.ts';

const ESCAPES: Record<string, string> = { __: 'underscores', '.': 'dot', '-': 'dash', '/': 'slash' };
const RESERVED = new Set(
  'true false null in as break const continue else for function if import let loop package namespace return var void while'.split(
    ' ',
  ),
);

export function celValueOf(value: unknown, schema: Schema = {}): unknown {
  if (typeof value === 'number') return schema.type !== 'number' && Number.isInteger(value) ? BigInt(value) : value;
  if (typeof value === 'string') return fromString(value, schema.format);
  if (Array.isArray(value)) return value.map((item) => celValueOf(item, schema.items));
  if (!isRecord(value)) return value;

  const fields = new Map<string, unknown>();
  for (const [name, field] of Object.entries(value)) {
    const isDeclared = propertyOf(schema, name) !== undefined;
    // A declared field that is null counts as absent.
    if (isDeclared && field === null) continue;
    const converted = celValueOf(field, childOf(schema, name));
    for (const key of isDeclared ? namesOf(name) : [name]) fields.set(key, converted);
  }
  return fields;
}

/** The names by which a rule can refer to a field. */
export function namesOf(field: string): string[] {
  if (RESERVED.has(field)) return [field, `__${field}__`];
  return [field.replaceAll(/__|[./-]/g, (symbol) => `__${ESCAPES[symbol]}__`)];
}

function fromString(text: string, format: string | undefined): unknown {
  if (format === 'date' || format === 'date-time') return parseTime(text);
  if (format === 'duration') return parseDuration(text);
  return format === 'byte' ? Uint8Array.from(Buffer.from(text, 'base64')) : text;
}

function parseTime(text: string): Date {
  if (Number.isNaN(Date.parse(text))) throw new Error('The text is not a time.');
  return new Date(text);
}

const duration = parse('duration(text)');

export function parseDuration(text: string): unknown {
  // The evaluator's parser takes cubic time on a long run of digits.
  if (text.length > 64) throw new Error('The text is too long for a duration.');
  return duration({ text });
}
