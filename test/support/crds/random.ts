/** Random zod schemas. Each comes with its source text, and values that have no undeclared field. */
import * as fc from 'fast-check';
import { z } from 'zod';

const ANY_VALUES = [null, 1, 'a', [null], { a: { b: null }, d: [{ c: 1 }] }];

const LEAVES = [
  ['z.string()', z.string(), ['', 'a', 'abc']],
  ['z.string().min(2)', z.string().min(2), ['ab', 'abc']],
  ['z.string().regex(/^a/).regex(/(?!b)/).endsWith("c")', z.string().regex(/^a/).regex(/(?!b)/).endsWith('c'), ['abc']],
  ['z.iso.datetime()', z.iso.datetime(), ['2024-01-02T03:04:05Z']],
  ['z.int().positive()', z.int().positive(), [1, 97]],
  ['z.number().max(2)', z.number().max(2), [-1, 1, 1.5]],
  ['z.boolean()', z.boolean(), [true, false]],
  ['z.literal(["a", 1, null])', z.literal(['a', 1, null]), ['a', 1, null]],
  ['z.literal(null)', z.literal(null), [null]],
  ['z.unknown()', z.unknown(), ANY_VALUES],
  ['z.json()', z.json(), ANY_VALUES],
];

/** `.nullable()` on one of these keeps the meaning that it had in 0.1.0, where the API server refused null. */
const ENUMS = [
  ['z.enum(["a", "b"])', z.enum(['a', 'b']), ['a', 'b']],
  ['z.literal(1)', z.literal(1), [1]],
  ['z.literal(true)', z.literal(true), [true]],
];

const node = (source, schema, values, isEnum = false) => ({ source, schema, values, isEnum });
const sources = (nodes) => nodes.map(({ source }) => source).join(', ');
const schemas = (nodes) => nodes.map(({ schema }) => schema);

/** Combines one value of each list, so that every value appears at least once. */
function rows(lists) {
  const length = Math.max(1, ...lists.map((list) => list.length));
  return Array.from({ length }, (_, at) => lists.map((list) => list[at % list.length]));
}

const OBJECTS = { object: z.object, strictObject: z.strictObject, looseObject: z.looseObject };

const FIELDS = {
  required: (field) => field,
  optional: ({ source, schema, values }) => node(`${source}.optional()`, schema.optional(), [...values, undefined]),
  default: ({ source, schema, values }) =>
    node(`${source}.default(${JSON.stringify(values[0])})`, schema.default(values[0]), [...values, undefined]),
};

function objectOf([style, fields, rest]) {
  const entries = Object.entries(fields).map(([name, [how, field]]) => [name, FIELDS[how](field)]);
  const shape = Object.fromEntries(entries.map(([name, { schema }]) => [name, schema]));
  const source = `({ ${entries.map(([name, field]) => `${name}: ${field.source}`).join(', ')} })`;
  const others = { catchall: rest.values, looseObject: ANY_VALUES }[style] ?? [undefined];
  const names = [...Object.keys(fields), 'd'];
  const values = rows([...entries.map(([, field]) => field.values), others]).map((row) =>
    Object.fromEntries(row.map((value, at) => [names[at], value])),
  );
  if (style !== 'catchall') return node(`z.${style}${source}`, OBJECTS[style](shape), values);
  return node(`z.object${source}.catchall(${rest.source})`, z.object(shape).catchall(rest.schema), values);
}

const valuesOf = (nodes) => nodes.map(({ values }) => values);
const unionOf = (options) =>
  node(`z.union([${sources(options)}])`, z.union(schemas(options)), valuesOf(options).flat());
const tupleOf = (items) => node(`z.tuple([${sources(items)}])`, z.tuple(schemas(items)), rows(valuesOf(items)));
const listOf = ({ source, schema, values }) => node(`z.array(${source})`, z.array(schema), [[], values]);
const nullable = ({ source, schema, values }) => node(`${source}.nullable()`, schema.nullable(), [...values, null]);
const mapOf = ({ source, schema, values }) =>
  node(
    `z.record(z.string(), ${source})`,
    z.record(z.string(), schema),
    values.map((d) => ({ d })),
  );
const intersectionOf = (sides, values) =>
  node(`z.intersection(${sources(sides)})`, z.intersection(...schemas(sides)), values);

export const anySchema = fc.letrec((tie) => {
  const inner = tie('schema');
  const several = (of) => fc.array(of, { minLength: 2, maxLength: 3 });
  const field = fc.tuple(fc.constantFrom(...Object.keys(FIELDS)), inner);
  const style = fc.constantFrom('object', 'strictObject', 'looseObject', 'catchall');
  const fields = fc.dictionary(fc.constantFrom('a', 'b', 'metadata'), field, { maxKeys: 2 });
  const object = fc.tuple(style, fields, inner).map(objectOf);
  return {
    schema: fc.oneof(
      { maxDepth: 3, depthSize: 'medium' },
      fc.constantFrom(...LEAVES.map((leaf) => node(...leaf)), ...ENUMS.map((leaf) => node(...leaf, true))),
      object,
      several(inner).map(unionOf),
      several(object).map(unionOf),
      several(inner).map(tupleOf),
      inner.map(listOf),
      inner.map(mapOf),
      inner.filter(({ isEnum }) => !isEnum).map(nullable),
      fc.tuple(inner, inner).map((sides) => intersectionOf(sides, valuesOf(sides).flat())),
      fc.tuple(object, object).map((sides) =>
        intersectionOf(
          sides,
          rows(valuesOf(sides)).map(([a, b]) => ({ ...a, ...b })),
        ),
      ),
    ),
  };
}).schema;

function holds(whole, part) {
  if (typeof part !== 'object' || part === null) return whole === part;
  return whole !== undefined && Object.entries(part).every(([key, inner]) => holds(whole[key], inner));
}

/** Returns, as JSON, the values that the schema accepts and from which it strips nothing. */
export function validValuesOf({ schema, values }) {
  return JSON.parse(JSON.stringify(values)).filter((value) => {
    try {
      return holds(schema.parse(value), value);
    } catch {
      return false;
    }
  });
}
