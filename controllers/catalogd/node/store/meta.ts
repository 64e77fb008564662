import { errorAt, type Document } from '../../../../lib/documents/source.ts';

export const META_FIELDS = ['schema', 'package', 'name'] as const;

/** The fields that a catalog can be searched by. A field that a document lacks is an empty string. */
export type Meta = Record<(typeof META_FIELDS)[number], string>;

/** Validates a document and returns its fields. As in OLM, keys ignore case, so `Schema` counts as `schema`. */
export function metaOf(document: Document): Meta {
  const keys = new Map<string, string>();
  for (const key of Object.keys(document.value)) {
    const folded = key.toUpperCase().toLowerCase();
    const duplicate = keys.get(folded);
    if (duplicate !== undefined) throw errorAt(document, `the keys "${duplicate}" and "${key}" differ only in case`);
    keys.set(folded, key);
  }

  const field = (name: keyof Meta) => {
    const key = keys.get(name);
    const value = key === undefined ? '' : document.value[key];
    if (typeof value === 'string') return value;
    throw errorAt(document, `"${key}" must be a string, not ${JSON.stringify(value)}`);
  };
  return { schema: field('schema'), package: field('package'), name: field('name') };
}
