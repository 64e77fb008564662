/**
 * Merges the options of a union into one structural schema.
 *
 * Guarantees: the result stores the whole of every value that an option accepts. It may accept more.
 * Assumes: each option is structural.
 */
import { deepEqual } from '../json.ts';
import { acceptingNull, anyOf } from './constraints.ts';
import { EMBEDDED, INT_OR_STRING, KEEPS_UNKNOWN, LIST_KEYS, LIST_TYPE, MAP_TYPE, RULES } from './schema.ts';
import { ANYTHING, NUMBER_LIMITS, PROSE, STRING_LIMITS, type Schema } from './schema.ts';
import { fieldNames, fieldOf, isEmpty, objectOf, omit, otherFieldsOf, pick } from './schema.ts';

/** Marks an object that was merged from several. A value may fit an option that ignores some of its fields. */
export const MERGED = 'x-steward-merged';

/** Accepts no value. With `nullable` it accepts null, for which the API server skips `not`. */
const NOTHING: Schema = { type: 'string', not: {} };

export function unionOf(all: readonly Schema[]): Schema {
  // An option's default would also apply to the values of the others. A read still applies it.
  const options = all.filter(acceptsValues).map((option) => omit(option, ['nullable', 'default']));
  const merged = merge(options.filter((one, at) => options.findIndex((other) => deepEqual(one, other)) === at));
  return all.some((option) => option.nullable) ? { ...acceptingNull(merged), nullable: true } : merged;
}

function acceptsValues(option: Schema): boolean {
  return !(option.not && isEmpty(option.not)) && !option.enum?.every((value) => value === null);
}

function merge(options: Schema[]): Schema {
  const [first = NOTHING] = options;
  if (options.length < 2) return first;
  const types = new Set(options.flatMap(typesOf));
  if (types.has('number')) types.delete('integer');
  const [type] = types;
  if (types.size > 1 || type === 'any') return mixed(options, types);

  const shape = type === 'object' ? objects(options) : type === 'array' ? lists(options) : { type };
  const outer = { ...shape, ...common(options) };
  return { ...outer, ...(enumOf(options) ?? anyOf(options, outer)) };
}

function typesOf(option: Schema): string[] {
  if (option[INT_OR_STRING]) return ['integer', 'string'];
  return [option.enum?.every(Number.isInteger) ? 'integer' : (option.type ?? 'any')];
}

function common([first = {}, ...others]: Schema[]): Schema {
  const keywords = [...PROSE, 'format', EMBEDDED, MAP_TYPE, RULES].map((keyword) => [keyword]);
  const shared = [...keywords, [LIST_TYPE, LIST_KEYS]].filter((group) =>
    others.every((other) => deepEqual(pick(first, group), pick(other, group))),
  );
  return pick(first, shared.flat());
}

function enumOf(options: Schema[]): Schema | undefined {
  if (!options.every((option) => option.enum)) return undefined;
  return { enum: [...new Set(options.flatMap((option) => option.enum ?? []))] };
}

function objects(options: Schema[]): Schema {
  const fields = [...new Set(options.flatMap(fieldNames))].map((name) => {
    const schemas = options.flatMap<Schema>((option) => fieldOf(option, name) ?? otherFieldsOf(option) ?? []);
    return [name, unionOf(schemas)] as const;
  });
  const others = options.flatMap<Schema>((option) => otherFieldsOf(option) ?? []);
  const required = options[0]?.required?.filter((name) => options.every((one) => one.required?.includes(name)));
  return {
    ...objectOf(fields, others.length > 0 ? unionOf(others) : undefined),
    ...(required?.length && { required }),
    [MERGED]: true,
  };
}

function lists(options: Schema[]): Schema {
  return { type: 'array', items: unionOf(options.map((option) => option.items ?? ANYTHING)) };
}

/** A junctor cannot name a type, so the API server checks the type only of an integer-or-string. */
function mixed(options: Schema[], types: Set<string>): Schema {
  const isIntOrString = types.size === 2 && types.has('integer') && types.has('string');
  const shape = { [isIntOrString ? INT_OR_STRING : KEEPS_UNKNOWN]: true, ...pick(common(options), [...PROSE, RULES]) };
  if (types.has('any')) return shape;
  const ofType = (...wanted: string[]) => options.filter((one) => typesOf(one).some((type) => wanted.includes(type)));
  const limits = { ...limitsOf(ofType('integer', 'number'), NUMBER_LIMITS), ...stringLimitsOf(ofType('string')) };
  return { ...shape, ...(enumOf(options) ?? limits) };
}

function limitsOf([only, ...others]: Schema[], keywords: string[]): Schema {
  return only && others.length === 0 ? pick(only, keywords) : {};
}

/** An `enum` would also constrain the values that are not strings. */
function stringLimitsOf(options: Schema[]): Schema {
  const words = enumOf(options)?.enum?.filter((value) => typeof value === 'string');
  if (!words?.length) return limitsOf(options, STRING_LIMITS);
  return { pattern: `^(?:${words.map((word) => word.replaceAll(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|')})$` };
}
