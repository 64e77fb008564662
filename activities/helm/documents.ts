/** Turns a file's documents into manifests, as `kubectl apply -f` does. */
import { errorAt, type Document, type JsonObject } from '../../lib/documents/source.ts';
import { isRecord } from '../../resources/json.ts';
import { manifestProblem, type Manifest } from './manifest.ts';

/** Returns the document's object, or the items of a list. Throws a `DocumentError` unless each is a valid manifest. */
export function manifestsIn(document: Document): Manifest[] {
  const checked = (object: JsonObject, prefix = '') => {
    const problem = manifestProblem(object);
    if (problem) throw errorAt(document, prefix + problem);
    return object as unknown as Manifest;
  };

  const { apiVersion = null, kind, metadata, items } = document.value;
  // To kubectl, an object of any kind is a list if it has `items`. Go writes an empty list as `items: null`.
  if (typeof kind !== 'string' || (items !== null && !Array.isArray(items))) return [checked(document.value)];
  const name = isRecord(metadata) ? metadata.name : undefined;
  if (typeof name === 'string' && name !== '' && !kind.endsWith('List')) {
    throw errorAt(
      document,
      `${kind} ${name} has a top-level "items", so only its items would be installed; use a List`,
    );
  }

  return (items ?? []).map((item, index) => {
    const prefix = `items[${index}] of the ${kind}: `;
    if (!isRecord(item)) throw errorAt(document, `${prefix}an item must be an object`);
    // The API server leaves the type out of the items of a typed list, such as a ConfigMapList.
    const hasType = item.kind || item.apiVersion;
    return checked(hasType ? item : { ...item, apiVersion, kind: kind.replace(/List$/, '') }, prefix);
  });
}
