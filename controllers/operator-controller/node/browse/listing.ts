/** Turns a catalog's documents into the packages that `steward catalog` prints. */
import type { Catalog } from '../catalog/catalogs.ts';
import { entriesOf, packageOf, textOf, type Entry } from '../catalog/entries.ts';
import { bestOf, bundlesIn, deprecationsOf, packageFrom, type Package, type Schema } from '../catalog/package.ts';
import { detailsOf, summaryOf, type Details } from './details.ts';

/** All that is kept of one package's documents. */
export interface Collected {
  entries: Entry[];
  /** By the bundle's name. */
  details: Map<string, Details>;
  defaultChannel: string;
  summary: string;
}

export type Listing = ReturnType<typeof listingOf>;

export async function collect(
  documents: AsyncIterable<unknown>,
  wanted: (name: string) => boolean,
): Promise<Map<string, Collected>> {
  const packages = new Map<string, Collected>();
  for await (const document of documents) {
    const [name, schema] = [packageOf(document), textOf(document, 'schema')];
    if (!name || !wanted(name)) continue;
    const found: Collected = packages.get(name) ?? { entries: [], details: new Map(), defaultChannel: '', summary: '' };
    packages.set(name, found);
    for (const entry of entriesOf(document)) found.entries.push(entry);
    if (schema === 'olm.bundle') found.details.set(textOf(document, 'name'), detailsOf(document));
    if (schema === 'olm.package') {
      found.defaultChannel = textOf(document, 'defaultChannel');
      found.summary = summaryOf(textOf(document, 'description'));
    }
  }
  return packages;
}

/** `version` and `installModes` are those of the best bundle in the default channel. */
export function listingOf(catalog: Catalog, name: string, { entries, details, defaultChannel, summary }: Collected) {
  const content = packageFrom(entries);
  const channels = content.channels
    .map((channel) => ({ name: channel.name, bundles: bundlesIn(content, [channel.name]) }))
    .sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
  const best = bestOf(channels.find((channel) => channel.name === defaultChannel)?.bundles ?? []);
  const head = best ?? bestOf(content.bundles);
  const about = head && details.get(head.name);
  return {
    name,
    catalog: catalog.name,
    priority: catalog.priority,
    displayName: about?.displayName || undefined,
    summary: about?.summary || summary || undefined,
    keywords: about?.keywords ?? [],
    defaultChannel: best && defaultChannel,
    version: head?.version,
    installModes: about?.installModes,
    deprecation: deprecationOf(content, 'olm.package'),
    channels: channels.map((channel) => ({
      name: channel.name,
      version: bestOf(channel.bundles)?.version,
      deprecation: deprecationOf(content, 'olm.channel', [channel.name]),
    })),
    versions: content.bundles.map((bundle) => ({
      version: bundle.version,
      bundle: bundle.name,
      image: bundle.image,
      channels: channels.filter(({ bundles }) => bundles.includes(bundle)).map((channel) => channel.name),
      installModes: details.get(bundle.name)?.installModes,
      dependencies: bundle.dependencies,
      deprecation: deprecationOf(content, 'olm.bundle', [bundle.name]),
    })),
    malformed: content.problems,
  };
}

function deprecationOf(content: Package, schema: Schema, names?: string[]) {
  const messages = deprecationsOf(content, schema, names);
  return messages.length > 0 ? messages.join('\n').trim() : undefined;
}

/** Returns the packages that have every word somewhere. Those that have them all in the name come first. */
export function matching(listings: readonly Listing[], words: readonly string[]): Listing[] {
  const wanted = words.flatMap((word) => word.toLowerCase().split(/\s+/));
  const hasAll = (...texts: (string | undefined)[]) => {
    const text = texts.join(' ').toLowerCase();
    return wanted.every((word) => text.includes(word));
  };
  return listings
    .filter(({ name, displayName, summary, keywords }) => hasAll(name, displayName, summary, ...keywords))
    .sort((a, b) => Number(hasAll(b.name)) - Number(hasAll(a.name)) || a.name.localeCompare(b.name, 'en'));
}
