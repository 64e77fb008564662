/** The ways in which a resolution fails. Each message names the cause and the way out. */
import { truncate } from '../../../../index.ts';
import { NAME_LABEL } from '../../../catalogd/kinds.ts';
import type { BundleId, ResolutionFailure } from '../../resolution.ts';
import type { Catalog } from './catalogs.ts';
import type { Candidate, Offer, Query } from './offer.ts';
import { bundlesIn, isSameRelease, successorsIn, type Bundle } from './package.ts';
import { compareReleases, compareVersions } from './version.ts';

export type Failed = { failure: ResolutionFailure };

const FIELD = 'spec.source.catalog';
const MAX_LISTED = 12;
/** So many versions are named on each side of an empty range. */
const NEAREST = 3;

function failed(reason: ResolutionFailure['reason'], ...sentences: string[]): Failed {
  return { failure: { reason, message: truncate(sentences.filter(Boolean).join(' '), 2048) } };
}

function listOf(items: readonly string[]): string {
  const distinct = [...new Set(items)];
  const shown = distinct.slice(0, MAX_LISTED).map((item) => truncate(item, 64));
  return shown.join(', ') + (distinct.length > shown.length ? ` and ${distinct.length - shown.length} more` : '');
}

/** Returns text such as `the channels a, b`. */
function named(noun: string, names: readonly string[]): string {
  return `the ${noun}${new Set(names).size > 1 ? 's' : ''} ${listOf(names)}`;
}

const namesOf = (catalogs: readonly Catalog[]) => catalogs.map(({ name }) => name);
const versionsOf = (bundles: readonly Bundle[]) => listOf(bundles.map(({ version }) => version));
const highestFirst = (bundles: readonly Bundle[]) => bundles.toSorted((a, b) => compareReleases(b.parsed, a.parsed));
const inChannels = ({ channels }: Query) => (channels.length > 0 ? ` in ${named('channel', channels)}` : '');

/** The range and the channels as the end of a phrase, or nothing if the filter has neither. */
export function scopeOf(query: Query): string {
  return `${query.range ? ` within "${query.filter.version}"` : ''}${inChannels(query)}`;
}

export function invalidRange(range: string): Failed {
  return failed(
    'InvalidFilter',
    `${FIELD}.version: "${truncate(range, 100)}" is not a version range.`,
    'Write a version such as 1.2.3, or a range such as 1.2.x or ">=1.2.0 <2.0.0".',
  );
}

export function invalidSelector(problem: string): Failed {
  return failed('InvalidFilter', `${FIELD}.selector.${problem}. Correct the selector.`);
}

export function noCatalog(all: readonly Catalog[]): Failed {
  if (all.length === 0) return failed('NoCatalog', 'There is no ClusterCatalog. Create one that has the package.');
  return failed(
    'NoCatalog',
    `No ClusterCatalog matches ${FIELD}.selector; the cluster has ${named('catalog', namesOf(all))}.`,
    'Change the selector, or label a catalog to match it.',
  );
}

export function allUnavailable(packageName: string, selected: readonly Catalog[]): Failed {
  return failed(
    'PackageNotFound',
    `No available catalog has the package "${packageName}": spec.availabilityMode is Unavailable in`,
    `${named('catalog', namesOf(selected))}. Set it to Available, or select another catalog.`,
  );
}

const LEAVE_OUT = `set its spec.availabilityMode to Unavailable, or leave it out with ${FIELD}.selector.`;

export function notServing({ name, trouble }: Catalog): Failed {
  return failed(
    'CatalogUnavailable',
    `The catalog ${name} is not serving${trouble ? ` (${truncate(trouble, 400)})` : ''}.`,
    `Wait until it serves, ${LEAVE_OUT}`,
  );
}

export function unreadable({ name }: Catalog, problem: string): Failed {
  return failed(
    'CatalogUnavailable',
    `The catalog ${name} cannot be read: ${truncate(problem, 800)}.`,
    `If that lasts, repair the catalog, ${LEAVE_OUT}`,
  );
}

export function malformedPackage({ filter }: Query, { catalog, content }: Offer): Failed {
  return failed(
    'InvalidCatalog',
    `The package "${filter.packageName}" is malformed in the catalog ${catalog.name}:`,
    `${content.problems.slice(0, 3).join('; ')}.`,
    `Correct the catalog and check it with opm validate, or leave it out with ${FIELD}.selector.`,
  );
}

export function tie({ filter }: Query, tied: readonly [Candidate, ...Candidate[]]): Failed {
  return failed(
    'AmbiguousCatalogs',
    `The catalogs ${listOf(tied.map(({ catalog }) => catalog.name))} each offer the package "${filter.packageName}",`,
    `and have the same priority of ${tied[0].catalog.priority}.`,
    `Raise spec.priority of one, or select one by the label ${NAME_LABEL} in ${FIELD}.selector.`,
  );
}

export function hasDependencies({ bundle, catalog }: Candidate): Failed {
  return failed(
    'UnsupportedBundle',
    `The bundle ${bundle.name} of the catalog ${catalog.name} declares a dependency`,
    `(${bundle.dependencies.join(', ')}), and dependencies are not supported.`,
    `Set ${FIELD}.version to a version that has none.`,
  );
}

export function lacksImage({ bundle, catalog }: Candidate): Failed {
  return failed(
    'UnsupportedBundle',
    `The bundle ${bundle.name} of the catalog ${catalog.name} has no image.`,
    `Correct the catalog, or set ${FIELD}.version to another version.`,
  );
}

/** Blames the first of the package, the channels, the range and the edges that leaves no bundle in any catalog. */
export function noCandidate(query: Query, offers: readonly Offer[]): Failed {
  const { channels, range, from } = query;
  if (offers.every(({ content }) => content.bundles.length === 0)) return noPackage(query, offers);
  const listed = highestFirst(offers.flatMap(({ content }) => bundlesIn(content, channels)));
  if (listed.length === 0) return noChannel(query, offers);
  const wanted = listed.filter(({ parsed }) => range?.holds(parsed) ?? true);
  return from && wanted.length > 0 ? noEdge(query, offers, from, wanted) : noVersion(query, offers, listed);
}

function noPackage({ filter }: Query, offers: readonly Offer[]): Failed {
  return failed(
    'PackageNotFound',
    `There is no bundle of the package "${filter.packageName}" in`,
    `${named('catalog', namesOf(offers.map(({ catalog }) => catalog)))}.`,
    `Look up its name with "steward catalog search", or ${filter.selector ? 'select' : 'add'} a catalog that has it.`,
  );
}

/** The channels that list a bundle that passes the test. */
function channelsWith(offers: readonly Offer[], test: (bundle: Bundle) => boolean): string[] {
  return offers
    .flatMap(({ content }) => content.channels.filter(({ name }) => bundlesIn(content, [name]).some(test)))
    .map(({ name }) => name)
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
}

function noChannel(query: Query, offers: readonly Offer[]): Failed {
  const known = channelsWith(offers, () => true);
  return failed(
    'ChannelNotFound',
    `The package "${query.filter.packageName}" has no bundle${inChannels(query)}.`,
    known.length > 0
      ? `It has ${named('channel', known)}. Change ${FIELD}.channels, or remove it.`
      : `It has no channels, so remove ${FIELD}.channels.`,
  );
}

function noVersion(query: Query, offers: readonly Offer[], listed: readonly Bundle[]): Failed {
  const { filter, range } = query;
  const distinct = [...new Map(listed.map((bundle) => [bundle.version, bundle])).values()];
  const higher = distinct.filter(({ parsed }) => range && compareVersions(parsed, range.anchor) > 0).length;
  const nearest = distinct.slice(Math.max(0, higher - NEAREST), higher + NEAREST).reverse();
  const elsewhere = channelsWith(offers, ({ parsed }) => range?.holds(parsed) ?? false);
  return failed(
    'VersionNotFound',
    `The package "${filter.packageName}" has no version${scopeOf(query)}.`,
    `The nearest ${nearest.length > 1 ? 'versions are' : 'version is'} ${versionsOf(nearest)}.`,
    nearest.some(({ parsed }) => parsed.prerelease.length > 0)
      ? 'A prerelease matches only a range that names one, such as ">=1.0.0-0".'
      : '',
    `Change ${FIELD}.version${elsewhere.length > 0 ? `, or use ${named('channel', elsewhere)}` : ''}.`,
  );
}

function noEdge(query: Query, offers: readonly Offer[], from: BundleId, wanted: readonly Bundle[]): Failed {
  const successorsWithin = (channels: readonly string[]) =>
    offers.flatMap(({ content }) => successorsIn(content, channels, from)).filter((one) => !isSameRelease(one, from));
  const successors = highestFirst(successorsWithin(query.channels));
  const anywhere = highestFirst(successorsWithin([]));
  const anyway = `set ${FIELD}.upgradeConstraintPolicy to SelfCertified to go there without an edge.`;
  const cause =
    `No upgrade edge leads from the installed bundle ${from.name} (${from.version}) to ` +
    `${versionsOf(wanted)}${inChannels(query)}.`;

  if (successors.length > 0) {
    const advice = `Its successors are ${versionsOf(successors)}. Let ${FIELD}.version include one of them, or`;
    return failed('NoUpgradeEdge', cause, advice, anyway);
  }
  if (anywhere.length > 0) {
    const advice = `Its successors, ${versionsOf(anywhere)}, are in other channels. Change ${FIELD}.channels, or`;
    return failed('NoUpgradeEdge', cause, advice, anyway);
  }
  return failed('NoUpgradeEdge', cause, 'It has no successors. Stay on the installed version, or', anyway);
}
