/** What a catalog says about a bundle for people. Nothing here affects resolution, so malformed parts are left out. */
import { itemsOf } from '../../../../activities/helm/field-rules.ts';
import { truncate } from '../../../../index.ts';
import { tryParseJson } from '../../../../lib/json.ts';
import { fieldOf, textOf } from '../catalog/entries.ts';

export interface Details {
  displayName: string;
  summary: string;
  keywords: string[];
  /** The supported ones. Undefined if the catalog does not say. */
  installModes: string[] | undefined;
}

const CSV = 'ClusterServiceVersion';
const MAX_SUMMARY_LENGTH = 300;

export function detailsOf(bundle: unknown): Details {
  const valuesOf = (type: string) =>
    itemsOf(fieldOf(bundle, 'properties'))
      .filter((property) => textOf(property, 'type') === type)
      .map((property) => fieldOf(property, 'value'));
  const [metadata] = valuesOf('olm.csv.metadata');
  const csv = metadata ? undefined : csvAmong(valuesOf('olm.bundle.object'));
  const spec = metadata ?? fieldOf(csv, 'spec');
  const annotations = fieldOf(metadata ?? fieldOf(csv, 'metadata'), 'annotations');
  const modes = fieldOf(spec, 'installModes');
  return {
    displayName: textOf(spec, 'displayName'),
    summary: summaryOf(textOf(annotations, 'description') || textOf(spec, 'description')),
    keywords: itemsOf(fieldOf(spec, 'keywords')).filter((keyword) => typeof keyword === 'string'),
    installModes: Array.isArray(modes)
      ? modes.filter((mode) => fieldOf(mode, 'supported') === true).map((mode) => textOf(mode, 'type'))
      : undefined,
  };
}

/** Returns the first paragraph of a Markdown text that is not a heading. */
export function summaryOf(description: string): string {
  const [paragraph = ''] = description
    .replaceAll(/^#.*/gm, '')
    .trim()
    .split(/\n\s*\n/, 1);
  // A part of a string keeps all of it in memory, unless it is copied.
  return Buffer.from(truncate(paragraph.replaceAll(/\s+/g, ' '), MAX_SUMMARY_LENGTH)).toString();
}

function csvAmong(objects: readonly unknown[]): unknown {
  for (const object of objects) {
    const bytes = Buffer.from(textOf(object, 'data'), 'base64');
    const parsed = bytes.includes(CSV) ? tryParseJson(bytes.toString()) : undefined;
    if (textOf(parsed, 'kind') === CSV) return parsed;
  }
  return undefined;
}
