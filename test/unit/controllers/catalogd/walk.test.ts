import { limitsWithDefaults } from '../../../../activities/registry/limits.ts';
import { catalogFiles } from '../../../../controllers/catalogd/node/store/walk.ts';
import { Cleanup, never, unpackInMemory } from '../../../support/image-fixtures.ts';

const cleanup = new Cleanup();
afterEach(() => cleanup.closeAll());

async function walk(layer, limits?) {
  const files = cleanup.add(await unpackInMemory([layer], cleanup.folder(), limits));
  return (await catalogFiles(files, '/', limitsWithDefaults(limits), never)).map((path) => path.slice(1));
}
const empty = (...names) => Object.fromEntries(names.map((name) => [name, '']));

test('the walk is depth first, with names in byte order, whatever the extension', async () => {
  const order = ['10', '9', 'B.txt', 'a/z.yml', 'a-b', 'a.json', '\uff21', '😀'];
  expect(await walk(order.toReversed().map((name) => [name, '']))).toEqual(order);
});

test.each([
  ['*\n!*.json', ['a.json', 'pkg/a.json', 'pkg/objects/b.json']],
  ['objects/\r\n# *.json\r\n\r\n*.md \r\n', ['a.json', 'pkg/a.json']],
  ['\ufeff/a.json\nreadme.md', ['README.md', 'pkg/a.json', 'pkg/objects/b.json']],
  ['!a.json\n*.json', ['README.md']],
  ['pkg\n!**/objects/*', ['README.md', 'a.json', 'pkg/objects/b.json']],
])('an .indexignore of %j keeps %j', async (patterns, kept) => {
  const files = empty('README.md', 'a.json', 'pkg/a.json', 'pkg/objects/b.json');
  expect(await walk({ ...files, '.indexignore': patterns })).toEqual(kept);
});

test('an .indexignore applies below its own directory, and overrules those above', async () => {
  const rules = { '.indexignore': 'x', 'a/.indexignore': '!x\n/y' };
  expect(await walk({ ...rules, ...empty('a/x', 'a/y', 'a/c/y', 'b/x', 'b/y') })).toEqual(['a/c/y', 'a/x', 'b/y']);
});

test('a folder laid out like a mounted ConfigMap gives each file once', async () => {
  const layer = { '..2024/a': '', '..data': { symlink: '..2024' }, a: { symlink: '..data/a' } };
  expect(await walk({ ...layer, '.indexignore': '..*' })).toEqual(['a']);
  await expect(walk(layer)).rejects.toThrow('/..data: leads to a directory, not to a file');
});

test('only files that are read count against the size of one file', async () => {
  const layer = { big: 'x'.repeat(11), small: 'x'.repeat(10) };
  expect(await walk({ ...layer, '.indexignore': 'big' }, { fileBytes: 10 })).toEqual(['small']);
  await expect(walk(layer, { fileBytes: 10 })).rejects.toThrow(/^\/big: .*STEWARD_IMAGE_MAX_FILE_BYTES/);
});

test('links cannot multiply a file past the limit on bytes', async () => {
  const layer = { a: 'x'.repeat(10_000), b: { hardlink: 'a' }, c: { symlink: 'a' } };
  await expect(walk(layer, { unpackedBytes: 25_000 })).rejects.toThrow('STEWARD_IMAGE_MAX_BYTES');
});
