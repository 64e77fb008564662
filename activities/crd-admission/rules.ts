/** What the API server demands of an entry of `x-kubernetes-validations`. */
import { Environment, ParseError } from '@marcbachmann/cel-js';
import { fieldOf, valuesOf, type Schema } from '../../resources/crd/schema.ts';
import type { ValidationRule } from '../../resources/validation-rule.ts';
import { CelMistake, check, type Checked, type Scope } from './cel-check.ts';
import { celTypeOf, DYN, MAX_REQUEST_BYTES } from './cel-types.ts';

export interface RulePlace {
  /** Whether the value is a Kubernetes object, whose `apiVersion`, `kind` and names a rule can always read. */
  isResource: boolean;
  /** How many such values one object can hold. It is `Infinity` inside a list or a map without a limit. */
  repeats: number;
  /** The path of the outermost list around the value whose items cannot be matched with their old versions. */
  unkeyedList?: string | undefined;
}

const MAX_COST = 10_000_000;

const parser = new Environment({ enableOptionalTypes: true });

/** Valid CEL that the parser lacks: `[?x]`, `{?k: v}`, `.5`, a name after a leading dot or in backticks, `T{}`, `br''`. */
const BEYOND_PARSER = /[[{,]\s*\?|(^|[^\w\s)\]}'"])\s*\.\w|`|\w\s*\{|\b(br|rb)['"]|\br['"].*\\['"]|has\s*\(.*[?[(]/is;

/** Yields the rest of the sentence "the rule, which …". */
export function* ruleProblems(entry: ValidationRule, schema: Schema, place: RulePlace): Generator<string> {
  const { rule, message, messageExpression, fieldPath, optionalOldSelf } = entry;
  if (!rule.trim()) yield 'is empty; remove it';
  if (message && (!message.trim() || hasLines(message))) yield 'has a blank or multi-line message; write one line';
  if (!message && hasLines(rule)) yield 'has several lines and no message; give it a message';
  if (fieldPath && !leadsToField(fieldPath, schema)) {
    yield `has the fieldPath ${fieldPath} that leads to no field; give a path such as .size, without list indexes`;
  }
  const self = celTypeOf(schema, place.isResource);
  if (!self) return yield 'cannot read a value that has no single type; give it one, or remove the rule';

  let usesOldSelf = false;
  const scope: Scope = (name) => {
    usesOldSelf ||= name === 'oldSelf';
    return name === 'self' ? self : name === 'oldSelf' ? (optionalOldSelf ? DYN : self) : undefined;
  };
  const checked = compile(rule, scope, 'bool');
  if (typeof checked === 'string') return yield checked;
  if (usesOldSelf && place.unkeyedList !== undefined) {
    yield `uses oldSelf inside the list ${place.unkeyedList}, whose items have no keys; put the rule on the list, or give it the list type 'map'`;
  }
  if (checked && !usesOldSelf && typeof optionalOldSelf === 'boolean')
    yield 'does not use oldSelf; remove optionalOldSelf';

  const repeats = Number.isFinite(place.repeats)
    ? place.repeats
    : Math.floor(MAX_REQUEST_BYTES / ((self.minBytes ?? 0) + 1));
  if (checked && checked.cost * repeats > MAX_COST) {
    yield "is over the API server's cost limit; put .max() on the strings and lists that it reads and on the lists around it, and maxProperties on such maps";
  }
  const computed = messageExpression && compile(messageExpression, scope, 'string');
  if (computed && typeof computed === 'string') yield `has a messageExpression that ${computed}`;
}

const hasLines = (text: string) => /[\n\r]/.test(text.trim());

/** Returns the problem as a string, or undefined if the expression cannot be judged here. */
function compile(expression: string, scope: Scope, wanted: 'bool' | 'string'): Checked | string | undefined {
  try {
    const checked = check(parser.parse(expression).ast, scope);
    const { name } = checked.type;
    return name === wanted || name === 'dyn' ? checked : `gives the type ${name}; make it give a ${wanted}`;
  } catch (error) {
    if (error instanceof CelMistake) return error.message;
    if (!(error instanceof ParseError)) throw error;
    if (error.code === 'limit_exceeded' || BEYOND_PARSER.test(expression)) return undefined;
    return `is not valid CEL (${error.summary}); correct it near character ${(error.range?.start ?? 0) + 1}`;
  }
}

function leadsToField(path: string, root: Schema): boolean {
  const steps = [...path.matchAll(/\.([^.[\]]+)|\['((?:\\.|[^\\'])*)'\]/gy)];
  const field = steps.reduce<Schema | undefined>(
    (schema, [, plain, quoted = '']) =>
      schema && (fieldOf(schema, plain ?? quoted.replaceAll(/\\(.)/g, '$1')) ?? valuesOf(schema)),
    root,
  );
  return field !== undefined && steps.map(([step]) => step).join('') === path;
}
