import { deepEqual } from '../json.ts';
import { CONSTRAINTS, fieldOf, isEmpty, JUNCTORS, omit, pick, type Schema } from './schema.ts';

/**
 * Returns what a junctor of `outer` may say about `schema`. It may not give a type, nor name a field that `outer` lacks,
 * nor any field called `metadata`. The result accepts every value that `schema` accepts.
 */
export function constraintsOf(schema: Schema, outer: Schema): Schema {
  // To loosen a part of `not` or `oneOf` could tighten the whole.
  const own = omit(pick(schema, CONSTRAINTS), [...JUNCTORS, 'not']);
  const fields = Object.entries(schema.properties ?? {})
    .map(([name, field]) => [name, name === 'metadata' ? {} : within(field, fieldOf(outer, name))] as const)
    .filter(([, field]) => !isEmpty(field));
  const items = within(schema.items, outer.items);
  const allOf = (schema.allOf ?? []).map((part) => constraintsOf(part, outer)).filter((part) => !isEmpty(part));
  const all = {
    ...own,
    ...(fields.length > 0 && { properties: Object.fromEntries(fields) }),
    ...(!isEmpty(items) && { items }),
    ...(allOf.length > 0 && { allOf }),
    ...anyOf(schema.anyOf ?? [], outer),
  };
  return schema.nullable ? acceptingNull(all) : all;
}

function within(schema: Schema | undefined, outer: Schema | undefined): Schema {
  return !schema || !outer || deepEqual(schema, outer) ? {} : constraintsOf(schema, outer);
}

/** Returns the keywords by which `outer` demands that a value meets the constraints of one of these. */
export function anyOf(options: readonly Schema[], outer: Schema): Schema {
  const branches = options.map((option) => constraintsOf(option, outer));
  return branches.length === 0 || branches.some(isEmpty) ? {} : { anyOf: branches };
}

/** The API server refuses null wherever there is an `enum`, even one that lists it. It skips `allOf` for a null. */
export function acceptingNull(schema: Schema): Schema {
  if (!schema.enum) return schema;
  return { ...omit(schema, ['enum']), allOf: [...(schema.allOf ?? []), { enum: schema.enum }] };
}
