import type { Resolution, ResolveInput } from '../../resolution.ts';
import { selectCatalogs, type Catalog } from './catalogs.ts';
import { chooseWithDestination, queryOf } from './choose.ts';
import type { Entry } from './entries.ts';
import * as failures from './failures.ts';
import type { Offer } from './offer.ts';
import { packageFrom } from './package.ts';
import { parseRange } from './range.ts';
import { ReadError } from './read-error.ts';

/** Returns a package's entries in a catalog that is serving, or rejects with a `ReadError`. */
export type ReadPackage = (catalog: Catalog, packageName: string) => Promise<Entry[]>;

/** A whole resolution. Its only effect is to call `read`. */
export async function resolve(input: ResolveInput, all: readonly Catalog[], read: ReadPackage): Promise<Resolution> {
  const { packageName, selector, version } = input.filter;
  const selected = selectCatalogs(all, selector);
  if ('problem' in selected) return failures.invalidSelector(selected.problem);
  const range = version ? parseRange(version) : undefined;
  if (version && !range) return failures.invalidRange(version);

  if (selected.length === 0) return failures.noCatalog(all);
  const catalogs = selected.filter(({ available }) => available);
  if (catalogs.length === 0) return failures.allUnavailable(packageName, selected);
  // Skipping a catalog would make the result depend on timing.
  const silent = catalogs.find(({ served }) => !served);
  if (silent) return failures.notServing(silent);

  const results = await Promise.all(catalogs.map((catalog) => offerOf(catalog, packageName, read)));
  const failed = results.find((result) => 'failure' in result);
  if (failed) return failed;
  const offers = results.filter((result) => 'content' in result);
  return chooseWithDestination(queryOf(input, range), offers);
}

async function offerOf(catalog: Catalog, packageName: string, read: ReadPackage): Promise<Offer | failures.Failed> {
  try {
    return { catalog, content: packageFrom(await read(catalog, packageName)) };
  } catch (error) {
    if (!(error instanceof ReadError)) throw error;
    return failures.unreadable(catalog, error.message);
  }
}
