/** Writes the extension that installs a package. */
import { MAX_RELEASE_NAME } from '../../../../activities/release/state.ts';
import { apiVersionOf } from '../../../../index.ts';
import { NAME_LABEL } from '../../../catalogd/kinds.ts';
import { ClusterExtension, WATCH_NAMESPACE } from '../../kinds.ts';
import { ALL_NAMESPACES, USABLE_MODES } from '../render/install-modes.ts';
import type { Listing } from './listing.ts';

type Version = Listing['versions'][number];

export interface Example {
  /** Undefined if no version can be installed. */
  manifest?: object | undefined;
  /** What a person must know or do before applying it. */
  notes: string[];
}

interface ExampleOptions {
  /** Default: one that is named after the package. */
  namespace: string | undefined;
  /** Whether another catalog may have the package too, so that the extension must select one. */
  contested: boolean;
}

/** @param listings The package in each catalog that has it, with the highest priority first. */
export function exampleFor(listings: readonly Listing[], { namespace, contested }: ExampleOptions): Example {
  const choices = listings
    .filter(({ malformed }) => malformed.length === 0)
    .flatMap((listing) => preferred(listing).map((version) => ({ listing, version })));
  const usable = choices.filter(({ version }) => !obstacleOf(version));
  const choice = usable.find(({ version }) => version.deprecation === undefined) ?? usable[0];
  if (!choice) {
    const best = choices[0]?.version;
    const why = best ? `${best.version} ${obstacleOf(best)}` : 'the package is malformed, or has no bundle';
    return { notes: [`No version can be installed: ${why}.`] };
  }

  const { listing, version } = choice;
  const name = labelFrom(listing.name);
  const channel = version.channels.find((one) => one === listing.defaultChannel);
  const resolved = preferred(listing).find(({ channels }) => !channel || channels.includes(channel));
  const pinned = resolved !== version || (!channel && listing.defaultChannel !== undefined);
  const target = namespace ?? name;
  const watched = watchedBy(version, target);
  const catalog = {
    packageName: listing.name,
    ...(channel && { channels: [channel] }),
    ...(pinned && { version: version.version }),
    ...(contested && { selector: { matchLabels: { [NAME_LABEL]: listing.catalog } } }),
  };
  const notes = [
    `This installs ${version.version} from the catalog ${listing.catalog}. The namespace ${target} must exist.`,
    pinned && `It names the version, because ${listing.version} cannot be installed or is deprecated.`,
    watched && `The operator cannot watch all namespaces, so the annotation names the one to watch.`,
    !version.installModes &&
      `The install modes are unknown. If the operator cannot watch all namespaces, add the annotation ${WATCH_NAMESPACE}.`,
  ];
  return {
    manifest: {
      apiVersion: apiVersionOf(ClusterExtension),
      kind: ClusterExtension.kind,
      metadata: { name, ...(watched && { annotations: { [WATCH_NAMESPACE]: watched } }) },
      spec: { namespace: target, source: { sourceType: 'Catalog', catalog } },
    },
    notes: notes.filter((note) => typeof note === 'string'),
  };
}

/** The default channel comes first, and within it the order is that of a resolution. */
function preferred({ versions, defaultChannel = '' }: Listing): Version[] {
  const rank = ({ channels, deprecation }: Version) =>
    (channels.includes(defaultChannel) ? 0 : 2) + (deprecation === undefined ? 0 : 1);
  return versions.toSorted((a, b) => rank(a) - rank(b));
}

function obstacleOf({ dependencies, installModes, image }: Version): string | undefined {
  if (dependencies.length > 0) return `declares a dependency (${dependencies.join(', ')}), which is not supported`;
  if (installModes?.every((mode) => !USABLE_MODES.includes(mode))) return `supports none of ${USABLE_MODES.join(', ')}`;
  return image ? undefined : 'has no image';
}

function watchedBy({ installModes }: Version, namespace: string): string | undefined {
  if (!installModes || installModes.includes(ALL_NAMESPACES)) return undefined;
  if (installModes.includes('OwnNamespace')) return namespace;
  return namespace === 'default' ? 'watched' : 'default';
}

function labelFrom(packageName: string): string {
  return packageName
    .toLowerCase()
    .replaceAll(/[^a-z0-9]+/g, '-')
    .slice(0, MAX_RELEASE_NAME)
    .replaceAll(/^-|-$/g, '');
}
