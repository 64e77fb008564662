/**
 * Merges the two sides of an intersection into one structural schema.
 *
 * Guarantees: the result stores every field that either side stores, as zod returns every field that either side does.
 * Assumes: both sides are structural.
 */
import { deepEqual } from '../json.ts';
import { acceptingNull, constraintsOf } from './constraints.ts';
import { ANYTHING, CONSTRAINTS, INT_OR_STRING, KEEPS_UNKNOWN, RULES, type Schema } from './schema.ts';
import { fieldNames, fieldOf, isEmpty, objectOf, omit, otherFieldsOf, pick } from './schema.ts';
import { MERGED, unionOf } from './union.ts';

const SHAPE = ['type', 'properties', 'additionalProperties', 'items', 'required', KEEPS_UNKNOWN, INT_OR_STRING];

/** Of two sides that a value can both fit, the one with the higher rank has the narrower type. */
const rankOf = (side: Schema) => (side.type === 'integer' ? 3 : side.type ? 2 : side[INT_OR_STRING] ? 1 : 0);

export function intersectionOf(left: Schema, right: Schema): Schema {
  if (deepEqual(left, right)) return left;
  const [narrow, wide] = rankOf(left) >= rankOf(right) ? [left, right] : [right, left];
  const rules = [...(left[RULES] ?? []), ...(right[RULES] ?? [])];
  const merged: Schema = {
    ...omit(wide, [...SHAPE, ...CONSTRAINTS, 'format', 'nullable', 'default']),
    ...omit(narrow, [...SHAPE, 'nullable', 'default']),
    ...shapeOf(narrow, wide),
    ...(rules.length > 0 && { [RULES]: rules }),
  };
  // A union's junctors may name fields that the merged schema has no type for.
  if (narrow[MERGED]) {
    const { allOf, anyOf } = constraintsOf(pick(narrow, ['allOf', 'anyOf']), merged);
    Object.assign(merged, { allOf, anyOf });
  }
  const more = constraintsOf(omit(wide, SHAPE), merged);
  if (!isEmpty(more)) merged.allOf = [...(merged.allOf ?? []), more];
  return left.nullable && right.nullable ? { ...acceptingNull(merged), nullable: true } : merged;
}

function shapeOf(narrow: Schema, wide: Schema): Schema {
  if (narrow.type === 'array') {
    return { type: 'array', items: intersectionOf(narrow.items ?? ANYTHING, wide.items ?? ANYTHING) };
  }
  if (narrow.type !== 'object') return pick(narrow, SHAPE);
  const sides = [narrow, wide];
  const fields = [...new Set(sides.flatMap(fieldNames))].map((name) => {
    const schemas = sides.flatMap<Schema>((side) => fieldOf(side, name) ?? otherFieldsOf(side) ?? []);
    return [
      name,
      combined(
        schemas,
        sides.every((side) => !side[MERGED] || side.required?.includes(name)),
      ),
    ] as const;
  });
  const others = sides.flatMap<Schema>((side) => otherFieldsOf(side) ?? []);
  const required = [...new Set(sides.flatMap((side) => side.required ?? []))];
  return {
    ...objectOf(
      fields,
      others.length > 0
        ? combined(
            others,
            sides.every((side) => !side[MERGED]),
          )
        : undefined,
    ),
    ...(required.length > 0 && { required }),
  };
}

/** @param fitsAll False if a side may ignore the field, so that its value fits only the other side. */
function combined(schemas: Schema[], fitsAll: boolean): Schema {
  return fitsAll ? schemas.reduce(intersectionOf) : unionOf(schemas);
}
