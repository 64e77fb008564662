import { parseRange } from '../../../../controllers/operator-controller/node/catalog/range.ts';
import { parseSkipRange } from '../../../../controllers/operator-controller/node/catalog/skip-range.ts';
import { compareReleases, parseVersion } from '../../../../controllers/operator-controller/node/catalog/version.ts';

const words = (text) => text.split(' ').filter(Boolean);

function expectRange(holds, inside, outside) {
  expect(words(`${inside} ${outside}`).filter((version) => holds(parseVersion(version)))).toEqual(words(inside));
}

test('bundles are ordered by version, and then by release', () => {
  const ascending = words(
    '2.0.0-2 2.0.0-11 2.0.0-a 2.0.0-a.1 2.0.0-a.b 2.0.0 2.0.0+3 2.0.0+3.1 2.0.0+12 2.0.0+el9 2.9.0 2.10.0 ' +
      '2.10.9007199254740992 2.10.9007199254740993',
  );
  const sorted = ascending.toReversed().sort((a, b) => compareReleases(parseVersion(a), parseVersion(b)));
  expect(sorted).toEqual(ascending);
});

test.each(['04', 'a'.repeat(21), '9'.repeat(20)])('the build metadata %s is no release', (build) => {
  expect(compareReleases(parseVersion(`2.0.0+${build}`), parseVersion('2.0.0'))).toBe(0);
});

test.each(['', '2', '2.1', 'v2.1.0', '02.1.0', '2.1.0-', '2.1.0-01', '2.1.0-a..b', '2.1.0+', '2.1.0 ', '2.1.0-é'])(
  '%j is no version',
  (text) => expect(parseVersion(text)).toBeUndefined(),
);

describe("an extension's range", () => {
  test.each([
    ['3.4.5', '3.4.5 3.4.5+7', '3.4.6 3.4.5-rc.1'],
    ['v3.4', '3.4.0 3.4.99', '3.3.9 3.5.0'],
    ['3.X.7', '3.0.0 3.9.1', '4.0.0'],
    ['*', '0.0.0 7.0.0', '7.0.0-rc.1'],
    ['!=3.4', '3.3.9 3.5.0', '3.4.2 3.5.0-rc.1'],
    ['>3.4', '3.5.0', '3.4.9'],
    ['<3.4', '3.3.9', '3.4.0'],
    ['=<3.4', '3.4.9', '3.5.0'],
    ['=> 3.4 , < 4', '3.4.0 3.9.9', '3.3.0 4.0.0'],
    ['<2||>=5 !=5.1.0', '1.9.0 5.0.0', '2.0.0 5.1.0'],
    ['~3.4.5', '3.4.5 3.4.9', '3.4.4 3.5.0'],
    ['~>3', '3.0.0 3.9.0', '4.0.0'],
    ['~0.0.0', '0.0.0 9.0.0', ''],
    ['~0.0', '0.0.7', '0.1.0'],
    ['^3.4.5', '3.4.5 3.9.0', '3.4.4 4.0.0'],
    ['^0.4.5', '0.4.9', '0.5.0'],
    ['^0.0.5', '0.0.5', '0.0.6'],
    ['^0.0', '0.0.9', '0.1.0'],
    ['^0', '0.9.0', '1.0.0'],
    ['>=1.0.0-0 <5', '3.0.0-beta 5.0.0-rc.1', '5.0.0'],
    ['<2 || >=5.0.0-0', '6.0.0-beta', '1.0.0-beta'],
  ])('%s holds %s, but not %s', (range, inside, outside) => expectRange(parseRange(range).holds, inside, outside));

  test.each(['stable', '==3', '> =3', '3,,4', '3,', '|| 3', '>=3<4', '3.4.5.6', '3.4.5-01', '^', '3.4x'])(
    '%j is malformed',
    (range) => expect(parseRange(range)).toBeUndefined(),
  );
});

describe('a skipRange', () => {
  test.each([
    ['>=3.0.0 <3.4.0', '3.0.0 3.2.0-rc.1 3.4.0-rc.1', '3.0.0-rc.1 3.4.0'],
    ['>=  3.0.0   < 3.4.0 || ==5.0.0', '3.1.0 5.0.0+2', '4.0.0'],
    ['!3.0.0', '3.0.1', '3.0.0'],
    ['3.x', '3.0.0 4.0.0-rc.1', '4.0.0'],
    ['3.x.x', '3.0.9', '3.1.0'],
    ['>3.4.x', '3.5.0', '3.4.9'],
    ['<=3.4.x', '3.4.9', '3.5.0'],
    ['>=3.4.x-0', '3.4.0-rc.1', '3.3.9'],
    ['!=3.4.x', '', '3.3.0 3.4.0 3.5.0'],
  ])('%s holds %s, but not %s', (range, inside, outside) => expectRange(parseSkipRange(range), inside, outside));

  test.each([
    '',
    '<3.4',
    '<v3.4.0',
    '>=3.0.0,<4.0.0',
    '~3.4.0',
    '3.*',
    '3.0.0||4.0.0',
    '|| 3.0.0',
    '3.0.0 || || 4.0.0',
  ])('%j is malformed', (range) => expect(parseSkipRange(range)).toBeUndefined());
});
