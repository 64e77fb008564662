/**
 * Rewrites zod's OpenAPI as a structural schema: one that gives each field's type outside of any junctor.
 *
 * Guarantees: a schema that is already structural keeps its meaning. Any other is widened until it is structural, so
 * that the API server stores the whole of each value that zod accepts.
 * Assumes: a read checks what the API server cannot.
 */
import { isRecord } from '../json.ts';
import { acceptingNull } from './constraints.ts';
import { UNREPRESENTABLE } from './from-zod.ts';
import { intersectionOf } from './intersection.ts';
import { ANYTHING, CONSTRAINTS, EXTENSIONS, INT_OR_STRING, JUNCTORS, KEEPS_UNKNOWN, PROSE, RULES } from './schema.ts';
import { fieldNames, fieldPath, isEmpty, omit, valuesOf, type Problem, type Schema } from './schema.ts';
import { MERGED, unionOf } from './union.ts';

/** kubectl refuses any other keyword, such as `readOnly`, `examples`, or an author's own `.meta()`. */
const KEYWORDS = new Set([
  ...CONSTRAINTS,
  ...PROSE,
  ...EXTENSIONS,
  ...'type format default nullable properties additionalProperties items uniqueItems'.split(' '),
]);

interface Place {
  path: string;
  /** The references that are being inlined around this place. */
  within: readonly string[];
}

export function structuralOf(document: Schema): { schema: Schema; problems: Problem[] } {
  const problems: Problem[] = [];
  const refuse = ({ path }: Place, text: string) => (problems.push({ path, text }), ANYTHING);

  function visit(given: Schema, place: Place): Schema {
    if (!isRecord(given)) return refuse(place, 'has a .meta() with a schema that is not an object; correct it');
    const notList = [...JUNCTORS, RULES, 'enum'].find((keyword) => !Array.isArray(given[keyword] ?? []));
    if (notList) return refuse(place, `has an invalid ${notList}; make it a list`);
    if (typeof given[UNREPRESENTABLE] === 'string') return refuse(place, given[UNREPRESENTABLE]);
    if (typeof given.$ref === 'string') return inline(given.$ref, omit(given, ['$ref']), place);

    const own = withChildren(keywordsOf(given), place);
    // A `z.looseRecord` passes the keys that do not match its pattern through.
    if (given.patternProperties) own[KEEPS_UNKNOWN] = true;
    if (own.type === 'null') return { ...omit(own, ['enum']), ...unionOf([]), nullable: true };
    const isTyped = Boolean(own.type || own[INT_OR_STRING] || own[KEEPS_UNKNOWN]);
    if (own.enum && !isTyped) return around(unionOf(own.enum.map(literalOf)), omit(own, ['enum']));

    const junctor = JUNCTORS.find((keyword) => own[keyword] && (!isTyped || own[keyword].some(givesType)));
    if (!junctor) return isTyped ? own : { ...own, ...ANYTHING, ...(own.not && { nullable: own.nullable }) };
    const parts = own[junctor] ?? [];
    // zod repeats the type beside each of a string's patterns.
    if (junctor === 'allOf' && own.type === 'string') return { ...own, allOf: parts.map((one) => omit(one, ['type'])) };
    const isUnion = junctor !== 'allOf';
    const constraints = isUnion || !isTyped ? [] : parts.filter((part) => !givesType(part));
    const members = parts.filter((part) => !constraints.includes(part)).map((part) => visit(part, place));
    const merged = isUnion ? unionOf(members) : members.reduce(intersectionOf);
    if (members.some((member) => losesRules(member, merged))) {
      return refuse(place, 'has a union whose options differ in their CEL rules; put the rules on the whole field');
    }
    return around(merged, { ...omit(own, [junctor]), ...(constraints.length > 0 && { allOf: constraints }) });
  }

  function withChildren(schema: Schema, { path, within }: Place): Schema {
    const result = { ...schema };
    const fields = Object.entries(schema.properties ?? {});
    if (schema.properties) {
      const visited = fields.map(([name, field]) => [name, visit(field, { path: fieldPath(path, name), within })]);
      result.properties = Object.fromEntries(visited);
    }
    if (schema.items) result.items = visit(schema.items, { path: `${path}[*]`, within });
    const values = valuesOf(schema);
    if (values) result.additionalProperties = visit(values, { path: `${path}[*]`, within });
    if (fields.length === 0 || (schema.additionalProperties ?? true) === true) return result;
    // An object that declares fields can only prune the others, or keep them unchecked.
    return { ...omit(result, ['additionalProperties']), ...(values && { [KEEPS_UNKNOWN]: true }) };
  }

  /** A CRD has no references. Where a schema contains itself, the API server keeps the value unchecked. */
  function inline(reference: string, beside: Schema, place: Place): Schema {
    const definitions = isRecord(document.definitions) ? document.definitions : {};
    const target = reference === '#' ? document : definitions[reference.replace('#/definitions/', '')];
    if (!isRecord(target)) return refuse(place, 'has a $ref, which a CRD cannot hold; use the schema itself');
    if (!place.within.includes(reference)) {
      return visit({ ...target, ...beside }, { ...place, within: [...place.within, reference] });
    }
    const unchecked =
      target.type === 'object' && !target.nullable ? { type: 'object', [KEEPS_UNKNOWN]: true } : ANYTHING;
    return { ...keywordsOf(omit(beside, ['properties', 'additionalProperties', 'items', ...JUNCTORS])), ...unchecked };
  }

  const schema = visit(document, { path: '', within: ['#'] });
  const unmarked = JSON.stringify(schema, (key, value: unknown) => (key === MERGED ? undefined : value));
  return { schema: JSON.parse(unmarked), problems };
}

/** JSON writes an infinite bound as null, and the API server reads a null keyword as an absent one. */
function keywordsOf(schema: Schema): Schema {
  const isSet = (keyword: string, value: unknown) => value !== null && !(keyword === 'allOf' && isEmptyList(value));
  return Object.fromEntries(Object.entries(schema).filter(([key, value]) => KEYWORDS.has(key) && isSet(key, value)));
}

const isEmptyList = (value: unknown) => Array.isArray(value) && value.length === 0;

/** Tells zod's junctors from those that an author gave in `.meta()`, which only constrain. */
function givesType(part: Schema): boolean {
  return Boolean(part.type ?? part.$ref) || JUNCTORS.some((keyword) => part[keyword]?.some(givesType));
}

function literalOf(value: unknown): Schema {
  return value === null ? { nullable: true, enum: [null] } : { type: typeof value, enum: [value] };
}

/** Adds the keywords that stood beside a junctor to what its parts were merged into. */
function around(merged: Schema, beside: Schema): Schema {
  const rules = [...(merged[RULES] ?? []), ...(beside[RULES] ?? [])];
  const whole = { ...merged, ...beside, ...(rules.length > 0 && { [RULES]: rules }) };
  return whole.nullable ? acceptingNull(whole) : whole;
}

/** A junctor cannot hold rules, so a rule survives a merge only if it holds for every option that has its field. */
function losesRules(option: Schema, merged: Schema | undefined): boolean {
  const kept = merged?.[RULES] ?? [];
  if (option[RULES]?.some(({ rule }) => !kept.some((one) => one.rule === rule))) return true;
  const children: [Schema | undefined, Schema | undefined][] = [
    [option.items, merged?.items],
    [valuesOf(option), merged && valuesOf(merged)],
    ...fieldNames(option).map((name): [Schema | undefined, Schema | undefined] => [
      option.properties?.[name],
      merged?.properties?.[name],
    ]),
  ];
  return children.some(([child, mergedChild]) => child && !isEmpty(child) && losesRules(child, mergedChild));
}
