/** What a pass asks of the catalogs, and what it learns. Only these few values enter a workflow history. */
import type { CatalogFilter } from './kinds.ts';

export interface BundleId {
  name: string;
  /** As the catalog has it, with the release as its build metadata. */
  version: string;
}

export interface ResolveInput {
  filter: CatalogFilter;
  installed?: BundleId | undefined;
}

export interface ResolvedBundle extends BundleId {
  /** The reference that the catalog gives, which may have a tag. */
  image: string;
}

/** The messages of the winning catalog's `olm.deprecations`. */
export interface Deprecations {
  package: string[];
  /** Those of the channels that the filter names, or else of all channels. */
  channels: string[];
  /** By the bundle's name, only for the chosen bundle and the installed one. */
  bundles: Record<string, string[]>;
}

export interface Resolved {
  bundle: ResolvedBundle;
  /** The bundle that the later hops lead to. Absent if `bundle` is the last hop. */
  destination?: ResolvedBundle | undefined;
  catalog: string;
  /** One sentence for `steward plan`, which says why this bundle is chosen. */
  why: string;
  deprecations: Deprecations;
}

export interface ResolutionFailure {
  /** Only `CatalogUnavailable` can end without a change to the extension or to a catalog. */
  reason:
    | 'NoCatalog'
    | 'CatalogUnavailable'
    | 'InvalidCatalog'
    | 'InvalidFilter'
    | 'PackageNotFound'
    | 'ChannelNotFound'
    | 'VersionNotFound'
    | 'NoUpgradeEdge'
    | 'AmbiguousCatalogs'
    | 'UnsupportedBundle';
  /** Names the cause and the way out. */
  message: string;
}

export type Resolution = Resolved | { failure: ResolutionFailure };

export interface PinFailure {
  message: string;
  /** The reference does not parse, so no retry can help. */
  malformed: boolean;
  /** How long the registry asked clients to wait, in milliseconds. */
  delay?: number;
}

/** `image` is `<repository>@<digest>`. */
export type Pinned = { image: string } | { failure: PinFailure };
