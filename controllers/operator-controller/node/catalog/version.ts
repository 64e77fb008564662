/** Semantic versions, and the release that OLM reads from their build metadata. */

/** A number, or a word. */
type Identifier = bigint | string;

export interface Version {
  /** Major, minor and patch. They may have 64 bits, as when one is a timestamp. */
  core: bigint[];
  prerelease: Identifier[];
  /** Empty unless the build metadata counts as a release. */
  release: Identifier[];
}

export type VersionTest = (version: Version) => boolean;

const VERSION = /^(\d+\.\d+\.\d+)(?:-([^+]+))?(?:\+([\da-z-]+(?:\.[\da-z-]+)*))?$/i;
const MAX_RELEASE_LENGTH = 20;

/** Returns undefined unless the text is a strict semantic version: three parts, no `v` and no leading zeros. */
export function parseVersion(text: string): Version | undefined {
  const [, numbers, suffix, build] = VERSION.exec(text) ?? [];
  const core = numbers && parseIdentifiers(numbers)?.map(BigInt);
  const prerelease = suffix ? parseIdentifiers(suffix) : [];
  if (!core || !prerelease) return undefined;
  const release = build && build.length <= MAX_RELEASE_LENGTH ? parseIdentifiers(build) : undefined;
  return { core, prerelease, release: release ?? [] };
}

function parseIdentifiers(text: string): Identifier[] | undefined {
  const parts = text.split('.');
  if (parts.some((part) => !/^[\da-z-]+$/i.test(part) || /^0\d+$/.test(part))) return undefined;
  const identifiers = parts.map((part) => (/^\d+$/.test(part) ? BigInt(part) : part));
  return identifiers.some((one) => typeof one === 'bigint' && one >= 2n ** 64n) ? undefined : identifiers;
}

/** Ignores build metadata, as both range languages do. */
export function compareVersions(a: Version, b: Version): number {
  const isFinal = ({ prerelease }: Version) => Number(prerelease.length === 0);
  return compareLists(a.core, b.core) || isFinal(a) - isFinal(b) || compareLists(a.prerelease, b.prerelease);
}

/** Compares only so many of major, minor and patch. */
export function compareParts(a: Version, b: Version, count: number): number {
  return compareLists(a.core.slice(0, count), b.core.slice(0, count));
}

/** The order of bundles: by version, and then by release, where none is lowest. */
export function compareReleases(a: Version, b: Version): number {
  return compareVersions(a, b) || compareLists(a.release, b.release);
}

function compareLists(a: readonly Identifier[], b: readonly Identifier[]): number {
  for (const [at, left] of a.entries()) {
    const right = b[at];
    if (right === undefined) return 1;
    if (typeof left !== typeof right) return typeof left === 'bigint' ? -1 : 1;
    if (left !== right) return left < right ? -1 : 1;
  }
  return a.length - b.length;
}
