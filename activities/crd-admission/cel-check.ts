/**
 * Checks a CEL expression against the types of its variables, and estimates its cost.
 *
 * Guarantees: the API server refuses each expression that is refused here, and its own estimate is never lower.
 * Assumes: nothing about the functions that are not named here, because each version of Kubernetes adds some.
 */
import type { ASTNode } from '@marcbachmann/cel-js';
import { DYN, withoutSizes, type CelType } from './cel-types.ts';
import { compilesInGo } from './go-pattern.ts';

/** The message continues the words "the rule, which". */
export class CelMistake extends Error {}

export interface Checked {
  type: CelType;
  cost: number;
}

/** Returns the type of a variable, or undefined if there is no such variable. */
export type Scope = (name: string) => CelType | undefined;

const BOOL: CelType = { name: 'bool' };
const NUMBERS = ['int', 'double'];

/** The names of types, and the namespaces of functions such as `sets.contains`. */
const GLOBALS = new Set(
  `bool bytes double dyn int list map null_type optional_type string type uint
   base64 cel cidr format google ip kubernetes lists math net optional regex semver sets strings`.split(/\s+/),
);

/** The macros that loop over one variable, each with the least that an iteration costs besides its expression. */
const LOOPS = new Map(Object.entries({ all: 3, exists: 3, exists_one: 1, existsOne: 1, map: 1, filter: 1 }));

/** The macros that bind variables. */
const MACROS = new Set([
  ...LOOPS.keys(),
  ...'sortBy transformList transformMap transformMapEntry optMap optFlatMap bind'.split(' '),
]);

const SCANS = ['lowerAscii', 'upperAscii', 'trim', 'substring', 'split', 'replace'];

const FROM_JAVASCRIPT = new Map(
  Object.entries({
    length: 'size',
    some: 'exists',
    every: 'all',
    toLowerCase: 'lowerAscii',
    toUpperCase: 'upperAscii',
  }),
);

const sum = (parts: Checked[]) => parts.reduce((total, { cost }) => total + cost, 0);
const sourceOf = ({ input, start, end }: ASTNode) => input.slice(start, end);
const traversalOf = ({ type }: Checked) => Math.ceil((type.maxSize ?? 0) / 10);

export function check(node: ASTNode, scope: Scope): Checked {
  const all = (nodes: ASTNode[]) => nodes.map((one) => check(one, scope));
  switch (node.op) {
    case 'value':
      return { type: literalType(node.args), cost: 0 };
    case 'id':
      return variable(node.args, scope);
    case '.':
    case '.?': {
      const { type, cost } = check(node.args[0], scope);
      const field = fieldType(type, sourceOf(node.args[0]), node.args[1]);
      return { type: node.op === '.' ? field : DYN, cost };
    }
    case '[]': {
      const parts = all(node.args);
      return { type: parts[0]?.type.element ?? DYN, cost: sum(parts) };
    }
    case 'call':
      return { type: resultOf(node.args[0]), cost: sum(all(node.args[1])) };
    case 'rcall':
      return method(node.args, scope);
    case '?:': {
      const [test, ...branches] = node.args;
      return { type: DYN, cost: condition(test, scope).cost + Math.max(...all(branches).map(({ cost }) => cost)) };
    }
    case '!_':
      return condition(node.args, scope);
    case '&&':
    case '||':
      return { type: BOOL, cost: sum(node.args.map((side) => condition(side, scope))) };
    case '-_':
      return { type: DYN, cost: check(node.args, scope).cost };
    case 'in': {
      const parts = all(node.args);
      return { type: BOOL, cost: sum(parts) + (parts[1]?.type.name === 'list' ? (parts[1].type.maxSize ?? 0) : 0) };
    }
    case 'map':
      return { type: DYN, cost: sum(all(node.args.flat())) };
    case '==':
    case '!=':
    case '<':
    case '<=':
    case '>':
    case '>=':
      return comparison(node, check(node.args[0], scope), check(node.args[1], scope));
    default:
      return { type: DYN, cost: sum(all(node.args)) };
  }
}

function condition(node: ASTNode, scope: Scope): Checked {
  const { type, cost } = check(node, scope);
  if (type.name === 'bool' || type.name === 'dyn') return { type: BOOL, cost };
  throw new CelMistake(`uses the ${type.name} ${sourceOf(node)} as a condition; compare it, or use has()`);
}

function literalType(value: unknown): CelType {
  if (typeof value === 'string') return { name: 'string', maxSize: Array.from(value).length };
  if (typeof value === 'boolean') return BOOL;
  if (value === null) return { name: 'null' };
  return typeof value === 'bigint' ? { name: 'int' } : typeof value === 'number' ? { name: 'double' } : DYN;
}

function resultOf(name: string): CelType {
  if (name === 'size') return { name: 'int' };
  return ['has', 'all', 'exists', 'exists_one', 'matches', 'startsWith', 'endsWith'].includes(name) ? BOOL : DYN;
}

function variable(name: string, scope: Scope): Checked {
  const type = scope(name);
  if (type) return { type, cost: 1 };
  if (GLOBALS.has(name)) return { type: DYN, cost: 0 };
  throw new CelMistake(`uses the unknown name ${name}; start from self, or put a string in quotes`);
}

function fieldType({ name, fields, element }: CelType, source: string, field: string): CelType {
  if (name === 'dyn' || name === 'map') return withoutSizes(element ?? DYN);
  const type = fields?.get(field);
  if (type) return type;
  if (fields?.has(field)) throw new CelMistake(`reads ${source}.${field}, which rules cannot see; give it one type`);
  const fix = fields
    ? 'correct the name, or declare the field'
    : `its type is ${name}, so use a function such as size()`;
  throw new CelMistake(`reads the field ${field} that ${source} does not have; ${fix}`);
}

function comparison({ op }: ASTNode, left: Checked, right: Checked): Checked {
  const names = [left.type.name, right.type.name];
  const ordersNumbers = op !== '==' && op !== '!=' && names.every((name) => NUMBERS.includes(name));
  if (names.includes('null')) {
    const other = names.find((name) => [...NUMBERS, 'string', 'bool', 'list'].includes(name));
    if (other) throw new CelMistake(`compares the type ${other} with null; use has(), which is false for a null`);
  } else if (names[0] !== names[1] && !names.includes('dyn') && !ordersNumbers) {
    throw new CelMistake(`compares the types ${names.join(' and ')}; give both sides one type`);
  }
  const traversal = names.every((name) => name === 'string') ? Math.min(traversalOf(left), traversalOf(right)) : 0;
  return { type: BOOL, cost: left.cost + right.cost + (ordersNumbers ? 1 : traversal) };
}

function method([name, receiver, args]: [string, ASTNode, ASTNode[]], scope: Scope): Checked {
  const meant = FROM_JAVASCRIPT.get(name);
  if (meant) throw new CelMistake(`calls ${name}(), which CEL does not have; use ${meant}()`);
  const target = check(receiver, scope);
  if (MACROS.has(name) && args.length > 1) return macro(name, target, args, scope);
  const parts = args.map((arg) => check(arg, scope));
  const [first] = args;
  let work = target.type.name === 'string' && SCANS.includes(name) ? traversalOf(target) : 0;
  if (target.type.name === 'string' && parts[0]?.type.name === 'string') {
    if (name === 'contains') work = traversalOf(target) * traversalOf(parts[0]);
    if (['matches', 'find', 'findAll'].includes(name) && first?.op === 'value' && typeof first.args === 'string') {
      if (!compilesInGo(first.args)) throw new CelMistake('has a pattern that Go cannot compile; use RE2 syntax');
      work = traversalOf(target) * Math.ceil((parts[0].type.maxSize ?? 0) / 4);
    }
  }
  return { type: resultOf(name), cost: sum([target, ...parts]) + work };
}

function macro(name: string, range: Checked, args: ASTNode[], scope: Scope): Checked {
  const bindsTwo = args.length > 2 && name !== 'map' && name !== 'bind';
  const variables = args.slice(0, bindsTwo ? 2 : 1).map(sourceOf);
  const isLoop = !bindsTwo && LOOPS.has(name);
  const item = (isLoop && range.type.name === 'list' && range.type.element) || DYN;
  const inner: Scope = (id) => (variables.includes(id) ? item : scope(id));
  const body = sum(args.slice(variables.length).map((arg) => check(arg, inner)));
  const loop = isLoop ? (range.type.maxSize ?? 0) * (body + (LOOPS.get(name) ?? 0)) : 0;
  return { type: resultOf(name), cost: range.cost + loop };
}
