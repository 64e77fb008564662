import * as fc from 'fast-check';
import { createMergePatch, deepEqual, hash, isRecord } from '../../../resources/json.ts';
import { workflowId } from '../../../workflows/lifecycle/protocol.ts';

test('the order of keys never matters, and that of lists does', () => {
  expect(hash({ a: 1, b: { c: 2, d: undefined, e: 3 } })).toBe(hash({ b: { e: 3, c: 2 }, a: 1 }));
  expect(deepEqual([1, 2], [2, 1])).toBe(false);
});

test('hashes never change, since memos, Event names and workflow IDs hold them', () => {
  // FNV-1a of the four characters `null`.
  expect(hash(null)).toBe(0x5b9bc4ba528108e4n.toString(36));
});

test('a hash is the 64-bit FNV-1a of the UTF-16 code units of the JSON', async () => {
  function byDefinition(text) {
    let sum = 0xcbf29ce484222325n;
    for (const unit of text.split('')) sum = BigInt.asUintN(64, (sum ^ BigInt(unit.charCodeAt(0))) * 0x100000001b3n);
    return sum.toString(36);
  }
  const text = fc.string({ unit: 'binary', maxLength: 2000, size: 'max' });
  await fc.assert(
    fc.property(text, (value) => hash(value) === byDefinition(JSON.stringify(value))),
    { seed: 1 },
  );
});

test('a diff, applied as a merge patch, gives the wanted value', async () => {
  const apply = (target, patch) =>
    isRecord(patch)
      ? Object.fromEntries(
          Object.entries({ ...(isRecord(target) && target), ...patch })
            .filter(([, value]) => value !== null)
            .map(([key, value]) => [key, key in patch ? apply(target?.[key], value) : value]),
        )
      : patch;
  const { object } = fc.letrec((tie) => ({
    object: fc.dictionary(
      fc.constantFrom('a', 'b', 'c'),
      fc.oneof({ maxDepth: 3 }, fc.nat(2), fc.array(fc.nat(1)), tie('object')),
    ),
  }));
  await fc.assert(
    fc.property(object, object, (from, to) => deepEqual(apply(from, createMergePatch(from, to)), to)),
    { seed: 1 },
  );
});

test('a workflow ID is whole up to 255 characters, and past that is cut and stays distinct', () => {
  expect(workflowId('bundle', { name: 'x' })).toBe('bundle/x');
  expect(workflowId('c', { namespace: 'n', name: 'x'.repeat(251) })).toBe(`c/n/${'x'.repeat(251)}`);
  const [a, b] = ['a', 'b'].map((last) => workflowId('c', { namespace: 'n', name: 'x'.repeat(251) + last }));
  expect([a.length, b.length, a === b]).toEqual([255, 255, false]);
});
