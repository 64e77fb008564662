/** The types that Kubernetes gives a schema's values in CEL, with the sizes from which it estimates a rule's cost. */
import { EMBEDDED, INT_OR_STRING, valuesOf, type Schema } from '../../resources/crd/schema.ts';
import { namesOf } from '../crd-safety/cel-values.ts';

/** The API server assumes that anything without a limit fills a whole request. */
export const MAX_REQUEST_BYTES = 3 * 1024 * 1024;

export interface CelType {
  /** `dyn` stands for every type that is not known here. */
  name: 'object' | 'list' | 'map' | 'string' | 'int' | 'double' | 'bool' | 'null' | 'dyn';
  /** An object's fields, by their names in CEL. A field that rules cannot read has no type. */
  fields?: Map<string, CelType | undefined>;
  /** The type of a list's items, or of a map's values. */
  element?: CelType;
  /** The most items, entries or bytes that a value can have. Absent if it is not known. */
  maxSize?: number;
  /** The length of the shortest value, as JSON. */
  minBytes?: number;
}

export const DYN: CelType = { name: 'dyn' };

const TEXT: Schema = { type: 'string' };
const METADATA: Schema = { type: 'object', properties: { name: TEXT, generateName: TEXT } };
/** A string in one of these formats has another type in CEL. */
const MIN_BYTES_BY_FORMAT: Record<string, number> = { byte: 2, duration: 4, date: 12, 'date-time': 22 };

/** Returns undefined for a value that rules cannot read, because it or its items have no type. */
export function celTypeOf(schema: Schema, isResource = schema[EMBEDDED] === true): CelType | undefined {
  if (schema[INT_OR_STRING]) return { ...DYN, minBytes: 1 };
  const values = valuesOf(schema);
  if (schema.type === 'array') return collection('list', schema.items ?? {}, schema.maxItems, 1);
  if (schema.type === 'object')
    return values ? collection('map', values, schema.maxProperties, 6) : object(schema, isResource);
  if (schema.type === 'string') return text(schema);
  if (schema.type === 'boolean') return { name: 'bool', minBytes: 4 };
  return schema.type ? { name: schema.type === 'integer' ? 'int' : 'double', minBytes: 1 } : undefined;
}

function collection(name: 'list' | 'map', of: Schema, limit: unknown, overhead: number): CelType | undefined {
  const element = celTypeOf(of);
  const fitting = Math.floor((MAX_REQUEST_BYTES - 2) / ((element?.minBytes ?? 0) + overhead));
  return element && { name, element, maxSize: typeof limit === 'number' ? limit : fitting, minBytes: 2 };
}

function object(schema: Schema, isResource: boolean): CelType {
  const properties = { ...schema.properties };
  if (isResource) {
    // Whether the declared limits of these fields count depends on which of them are declared, so none is assumed.
    const metadata = { ...METADATA, properties: { ...properties.metadata?.properties, ...METADATA.properties } };
    Object.assign(properties, { apiVersion: TEXT, kind: TEXT, metadata });
  }
  const fields = new Map<string, CelType | undefined>();
  let minBytes = 2;
  for (const [name, field] of Object.entries(properties)) {
    const type = celTypeOf(field);
    const isImplicit = isResource && ['apiVersion', 'kind', 'metadata'].includes(name);
    for (const key of namesOf(name)) fields.set(key, type && isImplicit ? withoutSizes(type) : type);
    if (type && schema.required?.includes(name) && field.default === undefined) {
      minBytes += Buffer.byteLength(name) + (type.minBytes ?? 0) + 4;
    }
  }
  return { name: 'object', fields, minBytes };
}

/** For a value whose size the API server may estimate in another way. It adds nothing to the cost. */
export function withoutSizes({ name, fields, element }: CelType): CelType {
  const inner = fields && new Map([...fields].map(([key, type]) => [key, type && withoutSizes(type)]));
  return { name, fields: inner, element: element && withoutSizes(element) };
}

function text({ format, maxLength, enum: values }: Schema): CelType {
  const minBytes = typeof format === 'string' ? MIN_BYTES_BY_FORMAT[format] : undefined;
  if (minBytes) return { ...DYN, minBytes };
  const longest = values && Math.max(0, ...values.map((value) => (typeof value === 'string' ? value.length : 0)));
  // A character takes up to four bytes.
  const maxSize = typeof maxLength === 'number' ? maxLength * 4 : (longest ?? MAX_REQUEST_BYTES - 2);
  return { name: 'string', maxSize, minBytes: 2 };
}
