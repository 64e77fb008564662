/** The terms that the steps of a resolution share. */
import type { CatalogFilter } from '../../kinds.ts';
import type { BundleId } from '../../resolution.ts';
import type { Catalog } from './catalogs.ts';
import type { Bundle, Package } from './package.ts';
import type { Range } from './range.ts';

export interface Query {
  filter: CatalogFilter;
  /** Empty for all channels. */
  channels: readonly string[];
  range: Range | undefined;
  installed: BundleId | undefined;
  /** The installed bundle, if the choice must follow the catalog's edges from it. */
  from: BundleId | undefined;
}

/** What one catalog has of the package, which may be nothing. */
export interface Offer {
  catalog: Catalog;
  content: Package;
}

/** An offer with its best bundle. */
export interface Candidate extends Offer {
  bundle: Bundle;
}
