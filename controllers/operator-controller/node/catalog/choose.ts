/** Chooses the bundle to install from what the catalogs offer. It is pure. */
import type { Deprecations, Resolution, ResolveInput } from '../../resolution.ts';
import * as failures from './failures.ts';
import type { Candidate, Offer, Query } from './offer.ts';
import { bestOf, bundlesIn, deprecationsOf, isSameRelease, successorsIn, type Bundle, type Schema } from './package.ts';
import type { Range } from './range.ts';

/** This keeps a catalog's text from filling a workflow history. */
const MAX_MESSAGES = 16;

export function queryOf({ filter, installed }: ResolveInput, range: Range | undefined): Query {
  const from = filter.upgradeConstraintPolicy === 'SelfCertified' ? undefined : installed;
  return { filter, channels: filter.channels ?? [], range, installed, from };
}

/** Also follows the edges past the chosen bundle, as the next passes will, up to the last bundle that they can reach. */
export function chooseWithDestination(query: Query, offers: readonly Offer[]): Resolution {
  const first = choose(query, offers);
  if (!query.from || 'failure' in first) return first;
  const visited = new Set([query.from.name]);
  let last = first.bundle;
  while (!visited.has(last.name)) {
    visited.add(last.name);
    const next = choose({ ...query, from: last }, offers);
    if ('bundle' in next) last = next.bundle;
  }
  if (last.name === first.bundle.name) return first;
  return { ...first, destination: last, why: `${first.why} Further hops lead to ${last.name}.` };
}

function choose(query: Query, offers: readonly Offer[]): Resolution {
  const broken = offers.find(({ content }) => content.problems.length > 0);
  if (broken) return failures.malformedPackage(query, broken);

  const candidates = offers.flatMap((offer) => {
    const bundle = bestOf(eligibleIn(offer, query));
    return bundle ? { ...offer, bundle } : [];
  });
  const current = candidates.filter(({ bundle }) => !bundle.deprecated);
  const finalists = current.length > 0 ? current : candidates;
  const priority = Math.max(...finalists.map(({ catalog }) => catalog.priority));
  const [winner, ...tied] = finalists.filter(({ catalog }) => catalog.priority === priority);

  if (!winner) return failures.noCandidate(query, offers);
  if (tied.length > 0) return failures.tie(query, [winner, ...tied]);
  if (winner.bundle.dependencies.length > 0) return failures.hasDependencies(winner);
  if (!winner.bundle.image) return failures.lacksImage(winner);
  const { name, version, image } = winner.bundle;
  return {
    bundle: { name, version, image },
    catalog: winner.catalog.name,
    why: `${whyBundle(winner, query)}${whyCatalog(winner, finalists.length, candidates.length)}.`,
    deprecations: deprecationsFor(winner, query),
  };
}

function eligibleIn({ content }: Offer, { channels, range, from }: Query): Bundle[] {
  const wanted = bundlesIn(content, channels).filter(({ parsed }) => range?.holds(parsed) ?? true);
  if (!from) return wanted;
  const successors = new Set(successorsIn(content, channels, from));
  return wanted.filter((bundle) => successors.has(bundle) || isSameRelease(bundle, from));
}

function deprecationsFor({ content, bundle }: Candidate, { channels, installed }: Query): Deprecations {
  const messages = (schema: Schema, names?: readonly string[]) =>
    deprecationsOf(content, schema, names).slice(0, MAX_MESSAGES);
  const bundles = [bundle, ...(installed ? [installed] : [])]
    .map(({ name }) => [name, messages('olm.bundle', [name])] as const)
    .filter(([, found]) => found.length > 0);
  return {
    package: messages('olm.package'),
    channels: messages('olm.channel', channels),
    bundles: Object.fromEntries(bundles),
  };
}

function whyBundle(winner: Candidate, query: Query): string {
  const { bundle, catalog } = winner;
  const { from } = query;
  const passedOver = eligibleIn(winner, query)[0] !== bundle ? ' that is not deprecated' : '';
  const scope = `${failures.scopeOf(query)}${passedOver}`;
  if (from && isSameRelease(bundle, from)) {
    return `${bundle.name} has the installed version, and the catalog ${catalog.name} has no higher successor${scope}`;
  }
  const role = from ? `successor of ${from.name}` : 'version';
  return `${bundle.name} is the highest ${role}${scope}, and comes from the catalog ${catalog.name}`;
}

function whyCatalog({ catalog }: Candidate, finalists: number, candidates: number): string {
  if (finalists > 1) return `; that catalog wins by its priority of ${catalog.priority}`;
  return candidates > 1 ? '; the other catalogs offer only deprecated bundles' : '';
}
