/** The range in an extension's `version`, in the language of Masterminds/semver 3. */
import { compareParts, compareVersions, parseVersion, type Version, type VersionTest } from './version.ts';

export interface Range {
  holds: VersionTest;
  /** The first version that the range names, with zeros for its wildcards. */
  anchor: Version;
}

interface Comparison {
  operator: string;
  bound: Version;
  /** How many of major, minor and patch come before the first wildcard. */
  given: number;
}

const COMPARISON = /^(!=|>=|=>|<=|=<|~>|[=><~^]|)v?((?:\d+|[xX*])(?:\.(?:\d+|[xX*])){0,2})([-+].*)?$/;

/** Returns undefined if the text is malformed. */
export function parseRange(text: string): Range | undefined {
  const groups = text.split('||').map(parseGroup);
  if (!groups.every((group) => group !== undefined)) return undefined;
  const anchor = groups[0]?.[0]?.bound;
  return anchor && { anchor, holds: (version) => groups.some((group) => groupHolds(group, version)) };
}

function parseGroup(text: string): Comparison[] | undefined {
  const comparisons = text
    .trim()
    .replaceAll(/\s+/g, ' ')
    .replaceAll(/([^ ,]+) - /g, '>=$1 <=')
    .replaceAll(/(?<=[=><~^]) (?![=><~^])/g, '')
    .split(/ ?, ?| /)
    .map(parseComparison);
  return comparisons.every((comparison) => comparison !== undefined) ? comparisons : undefined;
}

function parseComparison(text: string): Comparison | undefined {
  const [, operator = '', parts, suffix = ''] = COMPARISON.exec(text) ?? [];
  if (parts === undefined) return undefined;
  const numbers = (/^[\d.]*/.exec(parts)?.[0] ?? '').split('.').filter(Boolean).map(BigInt);
  const bound = parseVersion([...numbers, 0, 0, 0].slice(0, 3).join('.') + suffix);
  return bound && { operator, bound, given: numbers.length };
}

function groupHolds(group: readonly Comparison[], version: Version): boolean {
  const isPrerelease = ({ prerelease }: Version) => prerelease.length > 0;
  if (isPrerelease(version) && !group.some(({ bound }) => isPrerelease(bound))) return false;
  return group.every((comparison) => holds(comparison, version));
}

function holds({ operator, bound, given }: Comparison, version: Version): boolean {
  const order = compareVersions(version, bound);
  const wildcardOrder = given < 3 ? compareParts(version, bound, given) : order;
  const keeps = (count: number) => order >= 0 && compareParts(version, bound, count) === 0;
  const firstNonZero = bound.core.findIndex((part) => part > 0n);

  switch (operator) {
    case '!=':
      return wildcardOrder !== 0;
    case '>':
      return wildcardOrder > 0;
    case '<':
      return order < 0;
    case '>=':
    case '=>':
      return order >= 0;
    case '<=':
    case '=<':
      return wildcardOrder <= 0;
    case '~':
    case '~>':
      return keeps(given === 3 && firstNonZero < 0 ? 0 : Math.min(given, 2));
    case '^':
      return keeps(firstNonZero < 0 ? given : firstNonZero + 1);
    default:
      return order >= 0 && wildcardOrder === 0;
  }
}
