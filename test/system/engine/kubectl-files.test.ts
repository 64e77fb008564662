import * as fc from 'fast-check';
import { manifestsIn } from '../../../activities/helm/documents.ts';
import { storedYaml } from '../../../controllers/kuberpak/node/unpack/stored-yaml.ts';
import { decodeFile } from '../../../lib/documents/decode.ts';
import { readWithKubectl } from '../../support/kubectl-reader.ts';

const object = (name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { text: 'é}"\\😀' } });
const json = (name, indent?) => `${JSON.stringify(object(name), undefined, indent)}\n`;
const yaml = (name, body = 'data:\n  text: |\n    é😀\n    ---\n') =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${body}`;
const flow = (name) => `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}, data: {open: '{['}}\n`;
const list = (items, kind = 'List') => `${JSON.stringify({ apiVersion: 'v1', kind, items })}\n`;
const BOM = '\ufeff';

const FILES = {
  'YAML documents': `${yaml('a')}---\n${yaml('b')}`,
  'empty documents': `# note\n---\n---\n\n${yaml('a')}...\n---\nnull\n---\n${yaml('b')}---\n`,
  'comments on separators': `${yaml('a')}---# one\n${yaml('b')}--- # two\n${yaml('c')}---#\n`,
  'spaces after separators': `${yaml('a')}--- \t\n${yaml('b')}---\u00a0\n${yaml('c')}`,
  'JSON Lines': json('a') + json('b') + json('c'),
  'indented JSON': `\n  ${json('a', '\t')}${json('b', 2)}${json('c', 4)}`,
  'JSON with --- between': [json('a'), json('b', '\t'), json('c', 2)].join('---\n'),
  'JSON with --- before': `---\n${json('a')}---\n${json('b')}`,
  'JSON with a trailing comma': json('a', 2).replace(/\n}\n$/, ',\n}\n'),
  'JSON with comments': `${json('a', 2).replace('{\n', "{ # it's [\n")}# the end\n`,
  'YAML that starts with {': `${flow('a')}---\n${flow('b')}---\n${yaml('c')}`,
  'JSON files without final newlines, concatenated': ['a', 'b', 'c'].map((name) => json(name).trim()).join(''),
  'JSON and YAML, concatenated': `${json('a')}${yaml('b')}---\n${json('c')}`,
  'JSON without a final newline and YAML, concatenated': `${json('a').trim()}---\n${yaml('b')}`,
  'YAML files without a separator, concatenated': yaml('a') + yaml('b'),
  'YAML files with marks, concatenated': `${yaml('a')}---\n${BOM}${yaml('b')}---\n${BOM}# note\n${yaml('c')}`,
  'JSON files with marks, concatenated': json('a') + BOM + json('b'),
  'JSON and YAML with a mark, concatenated': json('a') + BOM + yaml('b'),
  merges: yaml('a', 'p: &p {a: 1, b: 1}\nq:\n  a: 2\n  !!merge <<: *p\n  b: 2\nr: {<<: [{a: 3}, *p], "<<": 4}\n'),
  tags: yaml('a', 'p: !!set {a, b}\nq: !!omap [a: 1]\nr: !own {a: !!own 1, b: !Ref [c]}\ns: !!binary aGk=\n'),
  scalars: yaml('a', 'p: [y, No, ~, 0755, 0o7, 0X1F, 1_000, 1e3, 1.10, 12:30, 2024-01-02, =]\non: 1\n8080: 2\n'),
  'loose indentation': yaml('a', 'p:\n  q: [\n1,\n]\n  r: "one\ntwo"\n'),
  tabs: yaml('a', 'p:\t[1,\t"a\tb",\n\t2]\nq: {a:\t1}\t# note\nr:\n- a\tb\n- [1,\t2]\n- |\n  a\tb\n  \tc\n'),
  'line separators that change nothing': yaml('a', `p: |\n  a\u2028\n  b\nq: ['a\u2029b', "\u2028"] # c\u2028\n`),
  'a line separator in JSON': json('a').replace('é', 'a \u2028 b'),
  'a block that keeps its last lines': yaml('a', 'p: |+\n  text\n\n  \n'),
  'a List': `${list([object('a'), object('b')])}---\n${yaml('c')}`,
  'a typed list': list([{ metadata: { name: 'a' } }, { ...object('b'), kind: 'Secret' }], 'ConfigMapList'),
  'empty lists': list([]) + list(null) + json('a'),
  'a List with a name': list([object('a')]).replace('{', '{"metadata":{"name":"all"},'),
  'a list of any other kind': list([object('a')], 'Template'),
};

const crlf = (text) => text.replaceAll('\n', '\r\n');
const utf16 = (text) => Buffer.from(BOM + text, 'utf16le');
const SAVED = {
  'as it is': (text) => text,
  'with CRLF': crlf,
  'with a byte-order mark': (text) => BOM + crlf(text),
  'as UTF-16': (text) => utf16(crlf(text)),
  'as big-endian UTF-16': (text) => utf16(text).swap16(),
  'without a final newline': (text) => text.replace(/\n$/, ''),
  'with blank lines around it': (text) => `\n\n${text}\n\n`,
  'with é as in Latin-1': (text) => Buffer.from(text).map((byte) => (byte === 0xc3 ? 0xe9 : byte)),
};

async function readWithSteward(content, chunkSize = Infinity) {
  const bytes = Buffer.from(content);
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunkSize) chunks.push(bytes.subarray(at, at + chunkSize));
  return (await Array.fromAsync(decodeFile('f', chunks))).flatMap(manifestsIn);
}

async function expectSameObjects(contents) {
  const { objects, complaints } = await readWithKubectl(contents);
  expect(complaints).toBe('');
  for (const [index, content] of contents.entries()) {
    expect(objects[index]).not.toEqual([]);
    for (const chunkSize of [Infinity, 1]) expect(await readWithSteward(content, chunkSize)).toEqual(objects[index]);
  }
}

describe('Steward reads the same objects as kubectl', () => {
  test.each(Object.entries(FILES))('from %s, however it was saved', (_, text) =>
    expectSameObjects(Object.values(SAVED).map((save) => save(text))),
  );

  test('from JSON after a no-break space', () => expectSameObjects([`\u00a0${json('a')}`]));

  test('from any mix of formats and separators', async () => {
    const document = fc.constantFrom(json('a'), json('b', '\t'), yaml('c'), flow('d'), list([object('e')]));
    const separator = fc.constantFrom(
      '---\n',
      '\n---# note\n',
      '--- \r\n',
      `---\n${BOM}`,
      '...\n---\n',
      '---\n\n---\n',
    );
    // After a JSON value at the start of a file, kubectl accepts only a plain separator.
    const files = fc.tuple(
      document,
      fc.constant('---\n'),
      document,
      fc.array(fc.tuple(separator, document), { maxLength: 3 }),
    );
    const samples = await fc.sample(files, { seed: 1, numRuns: 100 });
    await expectSameObjects(samples.map((parts) => parts.flat(2).join('')));
  });

  test('from scalars that look like numbers, in a file and in the YAML that a Bundle stores', async () => {
    const unit = fc.constantFrom(...'0 1 7 9 x X o b e E f _ . + -'.split(' '));
    const texts = await fc.sample(fc.string({ unit, minLength: 2, maxLength: 5 }), { seed: 1, numRuns: 2000 });
    const stored = storedYaml({ ...object('a'), texts });
    await expectSameObjects([yaml('a', `texts: [${texts.join(', ')}]\n`), stored]);
    expect((await readWithSteward(stored))[0].texts).toEqual(texts);
  });
});

describe('the documented differences from kubectl', () => {
  const ambiguous = 'U+2028 or U+2029 is ambiguous here';

  test.each([
    ['null between JSON values', `${json('a')}null\n${json('b')}null\n`, 'line 2: a document must be an object'],
    ['a comment right after a quote', yaml('a', 'p: "a"# one\n'), 'line 5: invalid YAML'],
    ['a comment right after a bracket', yaml('a', 'q: [1]# two\n'), 'line 5: invalid YAML'],
    ['a comment right after a |', yaml('a', 'r: |# three\n  text\n'), 'line 5: invalid YAML'],
    ['an escaped apostrophe', yaml('a', `p: "it\\'s"\n`), 'line 5: invalid YAML: unknown escape sequence'],
    ['an alias as a key', yaml('a', 'p: &k key\nq:\n  *k: v\n'), 'line 7: invalid YAML'],
    ['a line separator in a block', yaml('a', 'p: |\n  x\u2028   y\n'), `line 6: ${ambiguous}`],
    ['a line separator before a key', yaml('a', 'p:\n  b: |\n    two\u2028  c: other\n'), `line 7: ${ambiguous}`],
    ['a line separator before a top-level key', yaml('a', 'p: |\n  two\u2028q: other\n'), `line 6: ${ambiguous}`],
    ['a line separator that ends a block', yaml('a', 'p: |\n  two\u2028\n'), `line 6: ${ambiguous}`],
    ['a line separator before spaces in quotes', yaml('a', "q: 'one\u2029  two'\n"), `line 5: ${ambiguous}`],
    ['a line separator inside a comment', yaml('a', '# note\u2028p: 1\n'), `line 5: ${ambiguous}`],
    [
      'a named object with empty items',
      `${yaml('a', 'items: []\n')}---\n${yaml('b')}`,
      'line 1: ConfigMap a has a top',
    ],
    ['a named object with null items', `${yaml('a', 'items:\n')}---\n${yaml('b')}`, 'line 1: ConfigMap a has a top'],
    ['a named object with items', yaml('a', `items:\n- ${json('b')}`), 'line 1: ConfigMap a has a top-level "items"'],
  ])('Steward refuses %s', async (_, content, message) => {
    expect((await readWithKubectl([content])).complaints).toBe('');
    await expect(readWithSteward(content)).rejects.toThrow(`f, ${message}`);
  });

  test.each([
    ['lines that end in CR CR LF', yaml('a', 'p: |\r\r\n  a\r\r\n'), ['a\n'], ['\na\n']],
    ['0b-1', yaml('a', 'p: 0b-1\n'), [-1], ['0b-1']],
    ['half a surrogate pair', json('a').replace('{', '{"p":"\\ud83d",'), ['\ufffd'], ['\ud83d']],
    ['JSON after a form feed', `\f${(json('a') + json('b')).replaceAll('{"api', '{"p":1,"api')}`, [1], [1, 1]],
  ])('Steward has its own reading of %s', async (_, content, kubectl, steward) => {
    expect((await readWithKubectl([content])).objects[0].map(({ p }) => p)).toEqual(kubectl);
    expect(await readWithSteward(content)).toMatchObject(steward.map((p) => ({ p })));
  });
});

test.each([
  ['YAML after two JSON values', `${json('a')}${json('b')}---\n${yaml('c')}`, 'line 3: invalid JSON'],
  ['UTF-16 without a byte-order mark', Buffer.from(yaml('a'), 'utf16le'), 'line 1: invalid YAML'],
  ['an array of objects', `[${json('a')}]`, 'line 1: a document must be an object, not a list'],
  ['a nested list', list([JSON.parse(list([object('a')]))]), 'line 1: items[0] of the List: the List is a list inside'],
  ['an item that is text', list([object('a'), 'b']), 'line 1: items[1] of the List: an item must be an object'],
  ['an item without a kind', list([{ metadata: { name: 'a' } }]), 'line 1: items[0] of the List: the object a has no'],
  ['items that are a map', yaml('a', 'items: {b: c}\n'), 'line 1: the items of ConfigMap a are not a list'],
])('like kubectl, Steward refuses %s', async (_, content, message) => {
  expect((await readWithKubectl([content])).complaints).not.toBe('');
  await expect(readWithSteward(content)).rejects.toThrow(`f, ${message}`);
});

test.each([
  ['  labels: {version: 1.0}', 'the label "version" of ConfigMap b is not a string; put its value in quotes'],
  ['  annotations: [a]', 'the annotations of ConfigMap b are not a map'],
  ['  namespace: a/b', 'ConfigMap b has no valid metadata.namespace'],
  ['apiVersion: V1', 'ConfigMap b has no valid apiVersion'],
  ['kind: Config Map', 'the object b has no valid kind'],
])('a manifest with %j is refused by its file, line and name', async (body, message) => {
  await expect(readWithSteward(`${json('a')}---\n${yaml('b', body)}`)).rejects.toThrow(`f, line 3: ${message}`);
});
