import * as fc from 'fast-check';
import { traceContext } from '../../../../controllers/keptn/node/trace-context.ts';
import { resourceName, versionName } from '../../../../controllers/keptn/version.ts';
import { nameProblem } from '../../../../resources/object.ts';

describe('resourceName', () => {
  test.each([
    ['joins, lower-cases and replaces underscores', 30, 5, ['Web', 'V1_RC_2'], 'web-v1-rc-2'],
    ['cuts only the excess', 12, 3, ['abcdefghijkl', 'xyz'], 'abcdefgh-xyz'],
    ['cuts from the left, never below the minimum', 14, 4, ['abcdefgh', 'ijklmnop', 'xyz'], 'abcd-ijklm-xyz'],
    ['halves a minimum that does not fit', 10, 9, ['abcdefgh', 'uvwxyz'], 'abcd-uvwxyz'],
    ['never cuts the last part', 8, 2, ['ab', 'cdefghijk'], 'ab-cdefghijk'],
  ])('%s', (_, max, minPart, parts, expected) => {
    expect(resourceName(max, minPart, parts)).toBe(expected);
  });

  test('fits any workload name, for versions of up to 172 characters', async () => {
    const name = fc.integer({ min: 1, max: 253 }).map((length) => 'a'.repeat(length));
    const version = fc.integer({ min: 1, max: 172 }).map((length) => '1'.repeat(length));
    await fc.assert(
      fc.property(name, version, (a, b) => nameProblem(versionName(a, b)) === undefined),
      { seed: 1 },
    );
  });
});

test.each([
  ['web-', 'a letter or digit at each end'],
  ['web.-1', 'on both sides of each "."'],
  ['web-sha256:abc', 'it contains ":"'],
  ['a'.repeat(254), 'at most 253'],
])('invalid name %#', (name, problem) => {
  expect(nameProblem(name)).toContain(problem);
});

describe('the trace context', () => {
  const traceparent = `00-${'1'.repeat(32)}-${'2'.repeat(16)}-01`;

  test.each([
    [
      'is copied without other annotations',
      { traceparent, baggage: 'a=b', other: 'x' },
      { traceparent, baggage: 'a=b' },
    ],
    ['loses an invalid traceparent, and its tracestate too', { traceparent: 'nonsense', tracestate: 'a=b' }, {}],
    ['loses an invalid tracestate', { traceparent, tracestate: '$$$' }, { traceparent }],
    ['loses baggage that cannot be decoded', { traceparent, baggage: 'a=%zz' }, { traceparent }],
  ])('%s', (_, annotations, expected) => {
    expect(traceContext(annotations)).toEqual(expected);
  });
});
