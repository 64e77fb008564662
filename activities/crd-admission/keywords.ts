/** What the API server demands of the keywords of one schema. Most can be wrong only if they come from `.meta()`. */
import { z } from 'zod';
import { CONSTRAINTS, EMBEDDED, INT_OR_STRING, JUNCTORS, KEEPS_UNKNOWN } from '../../resources/crd/schema.ts';
import { fieldNames, fieldOf, LIST_KEYS, LIST_TYPE, MAP_TYPE, RULES, type Schema } from '../../resources/crd/schema.ts';
import { compilesInGo } from './go-pattern.ts';

const each = (keywords: string, type: z.ZodType) => Object.fromEntries(keywords.split(' ').map((one) => [one, type]));

const keywordTypes = z
  .object({
    ...each('description title format pattern', z.string()),
    ...each('minimum maximum multipleOf', z.number()),
    ...each('minLength maxLength minItems maxItems minProperties maxProperties', z.number().refine(Number.isInteger)),
    ...each(`nullable uniqueItems exclusiveMinimum exclusiveMaximum ${INT_OR_STRING} ${EMBEDDED}`, z.boolean()),
    ...each(`required ${LIST_KEYS}`, z.array(z.string())),
    ...each(JUNCTORS.join(' '), z.array(z.object({}))),
    type: z.enum(['', 'object', 'array', 'string', 'integer', 'number', 'boolean']),
    enum: z.array(z.unknown()),
    externalDocs: z.object(each('description url', z.string())).partial(),
    [KEEPS_UNKNOWN]: z.literal(true),
    [LIST_TYPE]: z.enum(['atomic', 'set', 'map']),
    [MAP_TYPE]: z.enum(['atomic', 'granular']),
    [RULES]: z.array(
      z.object({
        rule: z.string(),
        ...each('message messageExpression fieldPath', z.string().nullish()),
        reason: z.enum(['Invalid', 'Forbidden', 'Required', 'Duplicate'].map((word) => `FieldValue${word}`)).nullish(),
        optionalOldSelf: z.boolean().nullish(),
      }),
    ),
  })
  .partial();

/** Yields the texts of the problems. The later checks assume that the earlier ones found nothing. */
export function* keywordProblems(schema: Schema): Generator<string> {
  yield* valueProblems(schema);
  const { type } = schema;
  if (type === 'array' && !schema.items) yield 'is a list without a type for its items; use z.array()';
  if (schema[INT_OR_STRING] && (schema[KEEPS_UNKNOWN] || schema[EMBEDDED])) {
    yield `has ${INT_OR_STRING} on an object; use z.union([z.int(), z.string()])`;
  }
  if (schema[MAP_TYPE] && type !== 'object') yield `has ${MAP_TYPE}, but is not an object; remove it`;
  if (schema[LIST_TYPE] && type !== 'array') yield `has ${LIST_TYPE}, but is not a list; remove it`;
  const hasFields = fieldNames(schema).length > 0 || schema[KEEPS_UNKNOWN];
  if (schema[EMBEDDED] && (type !== 'object' || !hasFields || schema.additionalProperties !== undefined)) {
    yield `has ${EMBEDDED}, which needs an object with fields; use z.looseObject()`;
  }
  yield* listProblems(schema);
  for (const part of partsOf(schema)) yield* junctorProblems(part);
}

function* valueProblems(schema: Schema): Generator<string> {
  for (const { path, message } of keywordTypes.safeParse(schema).error?.issues ?? []) {
    yield `has an invalid ${z.core.toDotPath(path)} (${message.replace(/^Invalid \w+: /, '')}); correct it`;
  }
  if (schema.uniqueItems) yield `has uniqueItems, which a CRD cannot hold; use .meta({ '${LIST_TYPE}': 'set' })`;
  if (typeof schema.pattern === 'string' && !compilesInGo(schema.pattern)) {
    yield 'has a pattern in .meta() that Go cannot compile; use RE2 syntax, or use .regex(), which a read checks';
  }
}

function* listProblems({ items = {}, [LIST_TYPE]: listType, [LIST_KEYS]: keys = [] }: Schema): Generator<string> {
  if ((listType === 'map') !== keys.length > 0) yield `needs both ${LIST_TYPE}: 'map' and ${LIST_KEYS}, or neither`;
  if (listType !== 'set' && listType !== 'map') return;
  if (items.nullable) yield `is a list of type ${listType} whose items can be null; remove .nullable()`;
  const isAtomic = items.type === 'object' ? items[MAP_TYPE] === 'atomic' : (items[LIST_TYPE] ?? 'atomic') === 'atomic';
  if (listType === 'set' && !isAtomic) yield "is a set whose items are not atomic; use the list type 'map' or 'atomic'";
  if (listType === 'map' && items.type !== 'object') yield "is a list of type map without objects; use the type 'set'";
  if (new Set(keys).size < keys.length) yield `repeats a key in ${LIST_KEYS}; remove one`;
  for (const name of keys) {
    const key = fieldOf(items, name);
    const isScalar = key && !key.nullable && key.type !== 'object' && key.type !== 'array';
    if (isScalar && (items.required?.includes(name) || key.default !== undefined)) continue;
    yield `has the list key ${name}; make that a required or defaulted string, number or boolean of each item`;
  }
}

function partsOf(schema: Schema): Schema[] {
  return [...JUNCTORS.flatMap((keyword) => schema[keyword] ?? []), ...(schema.not ? [schema.not] : [])];
}

function* junctorProblems(part: Schema): Generator<string> {
  yield* valueProblems(part);
  const allowed = [...CONSTRAINTS, 'format', 'properties', 'items', 'example', 'externalDocs'];
  const [keyword] = Object.entries(part).find(([name, value]) => value && !allowed.includes(name)) ?? [];
  const misplaced = fieldOf(part, 'metadata') ? 'metadata' : keyword;
  if (misplaced) yield `has ${misplaced} inside allOf, anyOf, oneOf or not, where a CRD cannot; use withRules()`;
  const children = [...partsOf(part), ...Object.values(part.properties ?? {}), ...(part.items ? [part.items] : [])];
  for (const child of children) yield* junctorProblems(child);
}
