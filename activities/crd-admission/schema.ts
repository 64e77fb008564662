/** Walks a CRD's schema, and finds what the API server would refuse at each field. */
import {
  EMBEDDED,
  fieldOf,
  fieldPath,
  INT_OR_STRING,
  JUNCTORS,
  LIST_TYPE,
  MAP_TYPE,
} from '../../resources/crd/schema.ts';
import { RULES, valuesOf, type Problem, type Schema } from '../../resources/crd/schema.ts';
import { truncate } from '../../resources/event.ts';
import { prune } from '../crd-safety/decode.ts';
import { childOf, readSchema, type Pointer, type Schema as ReadSchema } from '../crd-safety/schema.ts';
import { violationsOf } from '../crd-safety/validate.ts';
import { keywordProblems } from './keywords.ts';
import { ruleProblems, type RulePlace } from './rules.ts';

const NOT_AT_TOP = [
  ...JUNCTORS,
  'not',
  'enum',
  'minProperties',
  'maxProperties',
  'additionalProperties',
  EMBEDDED,
  MAP_TYPE,
];
const RESOURCE_FIELDS = { apiVersion: 'string', kind: 'string', metadata: 'object' };

interface Place extends RulePlace {
  path: string;
  /** The API server does not check the defaults inside a map's values. */
  inMap: boolean;
}

export function* schemaProblems(root: Schema): Generator<Problem> {
  const keyword = NOT_AT_TOP.find((one) => root[one] !== undefined && root[one] !== false);
  if (keyword) yield { path: '', text: `has ${keyword} at the top, where a CRD cannot; move it to spec` };
  const places = [...walk(root, { path: '', inMap: false, isResource: true, repeats: 1 })];
  // Rules and defaults are judged by the schemas below them, so all of those must be well formed first.
  for (const check of [shapeProblems, rulesAt, defaultProblems]) {
    for (const [schema, place] of places) yield* check(schema, place);
  }
}

function* walk(schema: Schema, place: Place): Generator<[Schema, Place]> {
  yield [schema, place];
  const below = (child: Schema, more: Partial<Place>) =>
    walk(child, { ...place, isResource: child[EMBEDDED] === true, ...more });
  const times = (limit: unknown) => (typeof limit === 'number' ? place.repeats * limit : Infinity);
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    yield* below(field, { path: fieldPath(place.path, name) });
  }
  const path = `${place.path}[*]`;
  const values = valuesOf(schema);
  if (values) yield* below(values, { path, inMap: true, repeats: times(schema.maxProperties) });
  const unkeyedList = place.unkeyedList ?? (schema[LIST_TYPE] === 'map' ? undefined : place.path);
  if (schema.items) yield* below(schema.items, { path, unkeyedList, repeats: times(schema.maxItems) });
}

function* shapeProblems(schema: Schema, { path, isResource }: Place): Generator<Problem> {
  for (const text of keywordProblems(schema)) yield { path, text };
  if (!isResource) return;
  for (const [name, type] of Object.entries(RESOURCE_FIELDS)) {
    const field = fieldOf(schema, name);
    if (field && field.type !== type)
      yield { path: fieldPath(path, name), text: `has the wrong type; use z.${type}()` };
  }
}

function* rulesAt(schema: Schema, place: Place): Generator<Problem> {
  for (const rule of schema[RULES] ?? []) {
    const quoted = JSON.stringify(truncate(rule.rule, 80));
    for (const text of ruleProblems(rule, schema, place)) {
      yield { path: place.path, text: `has the CEL rule ${quoted}, which ${text}` };
    }
  }
}

function* defaultProblems(given: Schema, { path, inMap }: Place): Generator<Problem> {
  if (given.default === undefined || inMap) return;
  if (/^(apiVersion|kind|metadata)($|\.)/.test(path)) yield { path, text: 'cannot have a default; remove it' };
  const schema = readSchema(given);
  const nameOf = (at: Pointer) =>
    at.reduce<string>(
      (parent, step) => (typeof step === 'number' ? `${parent}[${step}]` : fieldPath(parent, step)),
      path,
    );

  // Pruning treats the top as a resource, so the default goes one level down.
  for (const { at, cause } of prune({ value: given.default }, { properties: { value: schema } }).losses) {
    if (cause === 'unknown')
      yield { path, text: `has a default with the unknown field ${nameOf(at.slice(1))}; remove that` };
  }
  for (const { at, keyword, subject = '' } of violationsOf(given.default, schema)) {
    if (isOverlooked(keyword, at, schema)) continue;
    const constraint =
      keyword === RULES ? `CEL rule ${JSON.stringify(subject)}` : keyword === 'nullable' ? 'type' : keyword;
    const fault =
      keyword === 'required' ? `lacks ${nameOf([...at, subject])}` : `breaks the ${constraint} of ${nameOf(at)}`;
    yield { path, text: `has a default that ${fault}; change the default or the schema` };
  }
}

/** Whether the API server lets this violation pass in the schema's default. */
function isOverlooked(keyword: string, at: Pointer, schema: ReadSchema): boolean {
  if (keyword !== 'type' && keyword !== 'nullable') return keyword === LIST_TYPE;
  const field = at.reduce<ReadSchema | undefined>((parent, step) => parent && childOf(parent, step), schema);
  const value = at.reduce<unknown>((parent, step) => Reflect.get(Object(parent), step), schema.default);
  return Boolean(field?.[INT_OR_STRING] ?? (field?.type === 'string' && field.format && Array.isArray(value)));
}
