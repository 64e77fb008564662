/** Schemas and kinds, with what Steward and the API server must make of each. */
import { z } from 'zod';
import { withRules } from '../../../workflows/api/index.ts';

export const thingOf = (field, more = {}) => ({
  group: 'schemas.example',
  versions: ['v1'],
  kind: 'Thing',
  plural: 'things',
  scope: 'Cluster',
  schema: () => z.object({ spec: z.object({ it: field }) }),
  crd: {},
  ...more,
});

const text = z.string();
const tree = z.object({
  name: text,
  get children() {
    return z.array(tree).optional();
  },
  get parent() {
    return tree.nullable().optional();
  },
});
const endless = () =>
  z.object({
    get next() {
      return endless().optional();
    },
  });
const port = () => z.int().min(1).meta({ id: 'Port' });
const source = z.discriminatedUnion('type', [
  z.object({ type: z.literal('git'), url: text.min(1), depth: z.int().default(1) }),
  z.strictObject({ type: z.literal('image'), url: text.max(5), depth: text.optional() }),
]);
const rule = (schema, expression, more) => withRules(schema, { rule: expression, ...more });
const range = z.object({ min: z.int(), max: z.int(), 'a-b': text.optional(), namespace: text.optional() });
const keyed = (item, ...keys) =>
  z.array(item).meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': keys });
const immutable = rule(text.max(9), 'self == oldSelf');

/** A schema, values that the API server must store unchanged, and values that it must refuse. */
export const TRANSLATED = {
  'a union of literals': [z.union([z.literal('a'), z.literal('b')]), ['a', 'b'], ['c', 1]],
  'literals of several types': [z.literal(['a', 1, true, null]), ['a', 1, true, null], ['b', 2]],
  'a null literal': [z.literal(null), [null], ['a']],
  'an enum or null': [z.enum(['a', 'b']).or(z.null()), ['a', null], ['c']],
  'an integer or a string': [z.union([z.int().min(1), text.regex(/%$/)]), [1, '5%'], [0, '5', 1.5, true]],
  'an integer or a word': [z.union([z.int(), z.literal('a.b')]).nullable(), [1, 'a.b', null], ['a-b']],
  'a number or a string': [z.union([z.number(), text]), [1.5, 'a'], []],
  'a string or a list': [z.union([text.min(1), z.array(z.object({ a: text }))]), ['a', [{ a: 'b' }]], ['']],
  'a union of formats': [z.union([z.ipv4(), z.ipv6()]), ['192.0.2.1', '::1'], ['a']],
  'a union of objects': [z.union([z.object({ a: text }), z.object({ b: z.int() })]), [{ a: '' }, { b: 1 }], [{}]],
  'a discriminated union': [
    source,
    [
      { type: 'git', url: 'a long one' },
      { type: 'image', url: 'a', depth: 'b' },
    ],
    [{ type: 'git' }, { type: 'image', url: 'a long one' }, { type: 'other', url: 'a' }],
  ],
  'an object or a map': [z.union([z.object({ a: z.int() }), z.record(text, text)]), [{ a: 1 }, { a: '', b: '' }], [1]],
  'options with a field named metadata': [
    z.union([z.object({ metadata: text.min(2) }), z.object({ metadata: text.max(0) })]),
    [{ metadata: '' }],
    [{}],
  ],
  'an exclusive union': [z.xor([text.min(3), text.max(1)]), ['abc', 'a'], ['ab']],
  'a record with a key pattern': [z.record(text.regex(/^a/), z.int()), [{ ab: 1 }], [{ ab: '' }]],
  'a record with enum keys': [z.record(z.enum(['a', 'b']), text), [{ a: '', b: '' }], [{ a: '' }]],
  'a loose record': [z.looseRecord(text.regex(/^a/), z.int()), [{ a: 1, b: { c: '' } }], [1]],
  'a tuple': [z.tuple([text, z.int()]), [['a', 1]], [['a'], ['a', true]]],
  'a tuple with a rest': [z.tuple([z.object({ a: text })], z.object({ b: text })), [[{ a: '' }, { b: '' }]], [[]]],
  'an empty tuple': [z.tuple([]), [[]], [['a']]],
  'a strict object': [z.strictObject({ a: text }), [{ a: '' }], [{ a: '', b: '' }]],
  'a loose object': [z.looseObject({ a: text }), [{ a: '', b: { c: null } }], [{}]],
  'a catchall': [z.object({ a: text }).catchall(z.int()), [{ a: '', b: 1 }], [{ a: 1 }]],
  'any value': [z.any(), [null, 1, { a: [{ b: null }] }], []],
  'a list of unknown values': [z.array(z.unknown()), [[null, { a: 1 }]], [1]],
  JSON: [z.json(), [null, 'a', { a: [{ b: { c: 1 } }] }], []],
  'a field that must be absent': [z.object({ a: z.never().optional() }), [{}], [{ a: 1 }]],
  'a recursive schema': [tree, [{ name: 'a', parent: null, children: [{ name: 'b', children: [] }] }], [{}]],
  'schemas with an id': [z.object({ a: port(), b: port().nullable() }), [{ a: 1, b: null }], [{ a: 0, b: 1 }]],
  'a nullable object': [z.object({ a: text.nullish() }).nullable().default(null), [null, { a: null }], [1]],
  'exclusive bounds': [z.number().gt(0).lt(1).max(Infinity), [0.5], [0, 1]],
  'an email address': [z.email(), ['a@example.com'], ['a']],
  'a host name': [z.hostname(), ['example.com.'], [1]],
  'an ISO duration': [z.iso.duration(), ['P1Y'], [1]],
  'an emoji': [z.emoji().or(text.regex(/^\p{Emoji}$/u)), ['😀'], [1]],
  'patterns that Go lacks': [
    text
      .regex(/^(?!b)/)
      .regex(/(a)\1/)
      .regex(/\u0061/)
      .regex(/(?<=a)a/),
    ['aa'],
    [1],
  ],
  'a Unicode category': [text.regex(/^\p{Letter}$/u), ['é'], ['1']],
  'several patterns': [text.startsWith('a').endsWith('z').regex(/(?=a)/), ['az'], ['a', 'z']],
  'a template literal': [z.templateLiteral([z.int(), 'Gi']), ['1Gi'], ['Gi']],
  'an intersection of objects': [
    z.looseObject({ a: text.min(1) }).and(z.object({ a: text.max(2), b: z.int() }).describe('B')),
    [{ a: 'a', b: 1, c: 1 }],
    [{ a: '', b: 1 }, { a: 'abc', b: 1 }, { a: 'a' }],
  ],
  'an intersection with a union': [
    source.and(z.looseObject({ a: text })),
    [{ type: 'git', url: 'a', a: '' }],
    [{ a: '' }],
  ],
  'an intersection with a field that one option ignores': [
    z
      .union([z.object({ a: text }), z.object({})])
      .describe('A')
      .and(z.looseObject({ a: z.int() })),
    [{ a: 1 }],
    [{}],
  ],
  'a read-only list': [z.array(text).readonly(), [['a']], [[1]]],
  'prose and metadata of its own': [text.meta({ title: 'A', examples: ['a'], deprecated: true, ui: 1 }), ['a'], [1]],
  base64: [z.base64(), ['AA=='], ['A']],
  'a transform': [text.transform((value) => value.length), ['a'], [1]],
  'a catch that depends on the error': [text.catch(({ issues }) => issues[0].code), ['a'], [1]],
  rules: [
    rule(
      rule(range, 'self.min <= self.max', { fieldPath: '.min' }).optional(),
      "!has(self.a__dash__b) || self.namespace != ''",
    ),
    [{ min: 1, max: 2 }],
    [
      { min: 2, max: 1 },
      { min: 1, max: 2, 'a-b': '', namespace: '' },
    ],
  ],
  'a rule on a union': [rule(source, "self.url != 'no'"), [{ type: 'git', url: 'a' }], [{ type: 'git', url: 'no' }]],
  'a rule in one option': [
    z.union([z.object({ a: rule(text, "self != ''") }), z.object({ b: text })]),
    [{ b: '' }],
    [{ a: '' }],
  ],
  'a rule on an integer or a string': [rule(z.int().or(text), "type(self) == int ? self > 0 : self == 'a'"), [1], [0]],
  'oldSelf in a list with keys': [keyed(z.object({ a: text, b: immutable }), 'a').max(9), [[{ a: '', b: '' }]], []],
  'a pattern rule on a bounded list': [
    rule(z.array(text.max(63)).max(100), "self.all(x, x.matches('^[a-z]+$'))"),
    [['a']],
    [['A']],
  ],
  "Kubernetes' own CEL libraries": [
    withRules(
      z.object({
        a: z.array(z.int()).max(9),
        b: z.record(text, z.int()).meta({ maxProperties: 9 }),
        c: text.max(9).optional(),
      }),
      { rule: 'sets.contains(self.a, [1]) && self.a.isSorted() && self.b.all(k, v, v > 0) && self.b.x > 0' },
      { rule: '(!has(self.c) || isQuantity(self.c)) && [?self.?c].size() < 2 && .5 < 1' },
      {
        rule: '!oldSelf.hasValue() || true',
        optionalOldSelf: true,
        messageExpression: "'size %d'.format([self.a.size()])",
      },
    ),
    [{ a: [1], b: { x: 1 } }],
    [{ a: [2], b: { x: 1 } }],
  ],
};

const top = (schema) => thingOf(text, { schema: () => schema });
const named = (more) => thingOf(text, more);
const column = (more) => named({ crd: { columns: [{ name: 'Size', jsonPath: '.spec.size', ...more }] } });
const withOnce = (status) => named({ schema: () => z.object({ status }), crd: { once: true } });

/** Kinds whose top level needs a translation. */
export const ACCEPTED = {
  'a union': top(z.union([z.object({ spec: text }), z.object({ data: text })])),
  'an intersection': top(
    z
      .object({ spec: text })
      .describe('A')
      .and(z.looseObject({ data: text })),
  ),
  'a recursive schema': top(tree),
  'any value': top(z.unknown()),
  'a default': top(z.object({ spec: text.optional() }).default({})),
  'a limit on the name': top(z.object({ metadata: z.looseObject({ name: text.max(9) }).describe('A') })),
  'a rule about the name': top(rule(z.object({}), "self.metadata.name == 'only' && self.kind != ''")),
  'a status that is a union': withOnce(source),
};

/** A kind, and what its refusal must say. */
export const REFUSED = [
  ...[
    [z.date(), 'is a zod date that JSON cannot express; use z.iso.datetime()'],
    [z.union([text, z.bigint()]), 'is a zod bigint'],
    [z.set(text), 'is a zod set'],
    [z.custom(), 'is a zod custom'],
    [z.int().min(1).default(0), 'has a default that breaks the minimum of spec.it; change the default or the schema'],
    [z.object({ a: z.object({ b: text }) }).default({ a: {} }), 'has a default that lacks spec.it.a.b'],
    [z.object({}).prefault({ a: 1 }), 'has a default with the unknown field spec.it.a'],
    [rule(z.int(), 'self > 0').default(0), 'has a default that breaks the CEL rule "self > 0"'],
    [text.meta({ pattern: '(?=a)' }), 'has a pattern in .meta() that Go cannot compile'],
    [text.meta({ maxLength: '5' }), 'has an invalid maxLength'],
    [text.meta({ $ref: 'other.json' }), 'has a $ref'],
    [z.array(text).meta({ uniqueItems: true }), 'has uniqueItems'],
    [text.meta({ 'x-kubernetes-list-type': 'set' }), 'has x-kubernetes-list-type, but is not a list'],
    [z.array(range).meta({ 'x-kubernetes-list-type': 'set' }), 'is a set whose items are not atomic'],
    [keyed(range), 'needs both'],
    [keyed(range, 'namespace'), 'has the list key namespace'],
    [range.meta({ oneOf: [{ description: 'A' }] }), 'has description inside allOf'],
    [z.union([rule(range, 'self.min > 0'), z.object({})]), 'has a union whose options differ in their CEL rules'],
  ].map(([field, said]) => [thingOf(field), `spec.it ${said}`]),
  ...[
    [rule(range, 'self.min <'), 'is not valid CEL'],
    [rule(range, 'self.min === 1'), 'is not valid CEL'],
    [rule(range, 'self.mim > 0'), 'reads the field mim that self does not have'],
    [rule(z.array(range).max(9), 'self.all(x, has(x.other))'), 'reads the field other that x does not have'],
    [rule(text, 'self.length > 0'), 'its type is string, so use a function such as size()'],
    [rule(text.nullable(), 'self != null'), 'compares the type string with null'],
    [rule(range, 'self.min && true'), 'uses the int self.min as a condition'],
    [rule(z.array(text), "self.some(x, x == '')"), 'calls some(), which CEL does not have; use exists()'],
    [rule(z.record(text, text), "self.all(k, self[k].matches('a'))"), 'cost limit'],
    [rule(range, 'min > 0'), 'uses the unknown name min'],
    [rule(range, 'self.min'), 'gives the type int; make it give a bool'],
    [rule(z.number(), 'self == 1'), 'compares the types double and int'],
    [rule(text.max(9), "self.matches('(?=a)')"), 'has a pattern that Go cannot compile'],
    [rule(z.any(), 'true'), 'cannot read a value that has no single type'],
    [rule(z.object({ a: z.any() }), 'has(self.a)'), 'reads self.a, which rules cannot see'],
    [rule(text, 'true', { message: 'a\nb' }), 'has a blank or multi-line message'],
    [rule(text, 'true &&\ntrue'), 'has several lines and no message'],
    [rule(range, 'true', { fieldPath: '.other' }), 'has the fieldPath .other'],
    [rule(range, 'true', { messageExpression: 'self.min' }), 'has a messageExpression that gives the type int'],
    [rule(text, 'true', { optionalOldSelf: true }), 'does not use oldSelf'],
    [z.array(immutable).max(9), 'uses oldSelf inside the list spec.it'],
    [rule(z.array(text), "self.all(x, x.matches('^a$'))"), 'cost limit'],
    [rule(z.array(z.int()), 'self.all(x, self.exists(y, x == y))'), 'cost limit'],
    [z.record(text, rule(text, "self.contains('a')")), 'cost limit'],
  ].map(([field, said]) => [thingOf(field), said]),
  [thingOf(z.record(text, z.array(z.object({ 'a.b': z.date() })))), 'spec.it[*][*]["a.b"] is a zod date'],
  [thingOf(endless()), 'the schema never ends'],
  [top(text), 'the schema is not an object'],
  [top(z.strictObject({ spec: text })), 'the schema must let apiVersion, kind and metadata pass'],
  [top(z.record(text, text)), 'the schema must let apiVersion, kind and metadata pass'],
  [top(z.object({}).meta({ minProperties: 1 })), 'the schema has minProperties at the top'],
  [top(z.object({ metadata: z.object({ labels: z.record(text, text) }) })), 'metadata.labels cannot be in a CRD'],
  [top(z.object({ metadata: z.object({ name: text.default('a') }) })), 'metadata.name cannot have a default'],
  [top(z.object({ kind: z.int() })), 'kind has the wrong type; use z.string()'],
  [withOnce(z.strictObject({ a: text })), 'status cannot hold the records of pass.once, because it is a strict object'],
  [withOnce(z.record(text, text)), 'status cannot hold the records of pass.once, because it is a map'],
  [withOnce(text), 'status cannot hold the records of pass.once, because it is not an object'],
  [withOnce(z.object({ once: text })), 'because it has a field named once'],
  [named({ group: 'example' }), 'the group "example" has no dot'],
  [named({ group: 'Example.com' }), 'the group "Example.com" is not a domain name'],
  [named({ group: 'things.k8s.io' }), 'the group "things.k8s.io" is reserved'],
  [named({ kind: 'A Thing' }), 'the kind "A Thing" is not valid'],
  [named({ plural: 'Things' }), 'the plural "Things" is not valid'],
  [named({ versions: ['1.0'] }), 'the version "1.0" is not valid'],
  [named({ versions: ['v1', 'v1'] }), 'the version "v1" is listed twice'],
  [named({ versions: [] }), 'versions is empty'],
  [named({ scope: 'Namespace' }), 'the scope "Namespace" is unknown'],
  [named({ crd: { shortNames: ['T'] } }), 'the short name "T" is not valid'],
  [named({ crd: { categories: ['a_b'] } }), 'the category "a_b" is not valid'],
  [column({ name: '' }), 'the column for ".spec.size" has no name'],
  [column({ jsonPath: 'spec.size' }), 'the column "Size" needs a jsonPath that starts with a dot'],
  [column({ type: 'int' }), 'the column "Size" has an unknown type'],
  [column({ priority: 0.5 }), 'the column "Size" has an invalid priority'],
];
