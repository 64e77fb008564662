/** One package of one catalog, and the questions that resolution asks about it. */
import type { BundleId } from '../../resolution.ts';
import type { BundleEntry, ChannelEntry, DeprecationEntry, Entry } from './entries.ts';
import { parseSkipRange } from './skip-range.ts';
import { compareReleases, parseVersion, type Version } from './version.ts';

export type Schema = 'olm.package' | 'olm.channel' | 'olm.bundle';

export interface Bundle extends BundleEntry {
  parsed: Version;
  deprecated: boolean;
}

export interface Package {
  /** The highest version and release come first. Equal ones keep the catalog's order. */
  bundles: Bundle[];
  channels: ChannelEntry[];
  deprecations: DeprecationEntry[];
  /** What is wrong with each malformed document. */
  problems: string[];
}

export function packageFrom(entries: readonly Entry[]): Package {
  const deprecations = entries.filter((entry) => entry.type === 'deprecation');
  const deprecated = new Set(deprecations.flatMap(({ schema, name }) => (schema === 'olm.bundle' ? name : [])));
  const bundles = entries
    .filter((entry) => entry.type === 'bundle')
    .flatMap((bundle) => {
      const parsed = parseVersion(bundle.version);
      return parsed ? { ...bundle, parsed, deprecated: deprecated.has(bundle.name) } : [];
    });
  return {
    bundles: bundles.sort((a, b) => compareReleases(b.parsed, a.parsed)),
    channels: entries.filter((entry) => entry.type === 'channel'),
    deprecations,
    problems: entries.flatMap((entry) => (entry.type === 'malformed' ? entry.problem : [])),
  };
}

/** With no names, all bundles count, even those that no channel lists. */
export function bundlesIn(content: Package, channels: readonly string[]): Bundle[] {
  if (channels.length === 0) return content.bundles;
  const listed = new Set(membersOf(content, channels).map(({ name }) => name));
  return content.bundles.filter(({ name }) => listed.has(name));
}

/** The bundles that an edge of these channels leads to from the installed one. */
export function successorsIn(content: Package, channels: readonly string[], installed: BundleId): Bundle[] {
  const version = parseVersion(installed.version);
  const edges = membersOf(content, channels).filter(
    ({ follows, skipRange }) => follows.includes(installed.name) || (version && parseSkipRange(skipRange)?.(version)),
  );
  const names = new Set(edges.map(({ name }) => name));
  return content.bundles.filter(({ name }) => names.has(name));
}

export function isSameRelease(bundle: Bundle, installed: BundleId): boolean {
  const version = parseVersion(installed.version);
  return version !== undefined && compareReleases(bundle.parsed, version) === 0;
}

/** @param bundles In the order of `Package.bundles`. */
export function bestOf(bundles: readonly Bundle[]): Bundle | undefined {
  return bundles.find(({ deprecated }) => !deprecated) ?? bundles[0];
}

/** With no names, it returns the messages of all that has this schema. */
export function deprecationsOf({ deprecations }: Package, schema: Schema, names: readonly string[] = []): string[] {
  return deprecations
    .filter((entry) => entry.schema === schema && (names.length === 0 || names.includes(entry.name)))
    .map(({ message }) => message);
}

function membersOf({ channels }: Package, names: readonly string[]): ChannelEntry['members'] {
  return channels.filter(({ name }) => names.length === 0 || names.includes(name)).flatMap(({ members }) => members);
}
