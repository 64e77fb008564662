/** The kit's assertions. They use Jest's or Vitest's `expect` if it is a global, and otherwise compare as Jest does. */
import assert, { AssertionError } from 'node:assert/strict';
import { equals, getObjectSubset, iterableEquality, subsetEquality } from '@jest/expect-utils';
import { globalExpect } from './jest.ts';

export function assertSame(actual: unknown, expected: unknown): void {
  const expect = globalExpect();
  if (expect) expect(actual).toBe(expected);
  else assert.equal(actual, expected);
}

/** Like `toMatchObject`. The failure shows a diff of only the fields that were asked for. */
export function assertMatches(actual: object | undefined, expected: object): void {
  const expect = globalExpect();
  if (expect) return expect(actual).toMatchObject(expected);
  if (actual !== undefined && equals(actual, expected, [iterableEquality, subsetEquality])) return;
  const subset: unknown = actual && getObjectSubset(actual, expected);
  throw new AssertionError({ actual: subset, expected, operator: 'deepStrictEqual', stackStartFn: assertMatches });
}
