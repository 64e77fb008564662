import { stripVTControlCharacters } from 'node:util';
import { jest } from '@jest/globals';
import { assertMatches, assertSame } from '../../../infra/testing/assertions.ts';
import { startStack, useStack } from '../../../infra/testing/index.ts';
import { TestStack } from '../../../infra/testing/stack.ts';

/** Returns the message that the action throws while these globals are replaced, if it throws. */
function failureWith(globals, action) {
  const real = Object.fromEntries(Object.keys(globals).map((name) => [name, globalThis[name]]));
  Object.assign(globalThis, globals);
  try {
    return action();
  } catch (error) {
    return stripVTControlCharacters(error.message);
  } finally {
    Object.assign(globalThis, real);
  }
}

const OBJECT = { metadata: { name: 'www', uid: 'u-1' }, status: { ip: '192.0.2.1', ports: [{ port: 1, name: 'a' }] } };

test.each([
  [OBJECT, {}, true],
  [OBJECT, { status: { ip: '192.0.2.1', ports: [{ port: 1 }] } }, true],
  [OBJECT, { metadata: { uid: expect.any(String) }, status: { ip: expect.stringMatching(/^192/) } }, true],
  [OBJECT, { metadata: { uid: expect.any(Number) } }, false],
  [OBJECT, { status: { ports: [] } }, false],
  [OBJECT, { status: { ready: undefined } }, false],
  [undefined, {}, false],
])('fields match in the same way with and without Jest: case %#', (object, fields, matches) => {
  const results = [{}, { expect: undefined }].map((globals) =>
    failureWith(globals, () => assertMatches(object, fields)),
  );
  expect(results.map((failure) => failure === undefined)).toEqual([matches, matches]);
});

test('under Jest a failure is that of toMatchObject, and elsewhere a diff of the fields that were asked for', () => {
  const check = () => assertMatches(OBJECT, { status: { ip: '192.0.2.2' } });
  expect(failureWith({}, check)).toContain('toMatchObject');
  const diff = failureWith({ expect: undefined }, check);
  expect(diff).toMatch(/\+ +ip: '192\.0\.2\.1'\n- +ip: '192\.0\.2\.2'/);
  expect(diff).not.toContain('u-1');
});

test("an expect that lacks Jest's matchers is not used", () => {
  expect(failureWith({ expect: () => ({}) }, () => assertSame(OBJECT, undefined))).toContain("name: 'www'");
});

test('without Jest, useStack says to use startStack', () => {
  expect(failureWith({ beforeAll: undefined }, () => useStack({ program: 'main.ts' }))).toContain('use startStack');
});

test('a start that fails stops the stack, and says why it failed', async () => {
  const stop = jest.spyOn(TestStack.prototype, 'stop');
  await expect(startStack({ program: 'nowhere.ts' })).rejects.toThrow(
    './nowhere.ts does not exist: name the file that calls run',
  );
  expect(stop).toHaveBeenCalledTimes(1);
});
