/** The `skipRange` of a channel's entry, in the language of blang/semver 4. */
import { compareVersions, parseVersion, type Version, type VersionTest } from './version.ts';

const COMPARISON = /^(==|!=|>=|<=|[=!><]|)(\d.*)$/;
const WILDCARD = /^(\d+)\.(?:x|(\d+|x)\.x([-+].*)?)$/;

/** Returns undefined if the text is malformed. */
export function parseSkipRange(text: string): VersionTest | undefined {
  const words = text
    .replaceAll(/(?<=[<>=]) +/g, '')
    .split(' ')
    // The library drops a word of one character, so a hyphen between two versions means "and".
    .filter((word) => word.length > 1);
  let group: VersionTest[] = [];
  const groups = [group];
  for (const word of words) {
    if (word === '||') {
      groups.push((group = []));
      continue;
    }
    const test = parseComparison(word);
    if (!test) return undefined;
    group.push(test);
  }
  if (groups.some((tests) => tests.length === 0)) return undefined;
  return (version) => groups.some((tests) => tests.every((test) => test(version)));
}

function parseComparison(word: string): VersionTest | undefined {
  const [, operator = '', text = ''] = COMPARISON.exec(word) ?? [];
  const [, major, minor, suffix = ''] = WILDCARD.exec(text) ?? [];
  if (major === undefined) {
    const bound = parseVersion(text);
    return bound && ((version) => accepts(operator, compareVersions(version, bound)));
  }

  const minorNumber = minor === undefined || minor === 'x' ? '0' : minor;
  const first = parseVersion(`${major}.${minorNumber}.0${suffix}`);
  const end = parseVersion(
    minor === undefined ? `${BigInt(major) + 1n}.0.0` : `${major}.${BigInt(minorNumber) + 1n}.0`,
  );
  // A wildcard with a prerelease has a start, but no end.
  if (!first || !end || (suffix && operator !== '>=' && operator !== '<')) return undefined;
  // The library asks for a version that is both below and above the wildcard.
  if (operator.startsWith('!')) return () => false;
  const orderOf = (version: Version) =>
    compareVersions(version, first) < 0 ? -1 : Number(compareVersions(version, end) >= 0);
  return (version) => accepts(operator, orderOf(version));
}

function accepts(operator: string, order: number): boolean {
  if (operator.startsWith('!')) return order !== 0;
  if (order === 0) return operator !== '<' && operator !== '>';
  return operator.startsWith(order < 0 ? '<' : '>');
}
