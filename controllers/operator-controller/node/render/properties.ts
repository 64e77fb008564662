/** Adds the properties of `metadata/properties.yaml` to the annotation that carries them to the operator's pods. */
import { ContentError } from '../../../../activities/registry/errors.ts';
import type { ImageFiles } from '../../../../activities/registry/image-files.ts';
import type { Limits } from '../../../../activities/registry/limits.ts';
import { MAX_OBJECT_BYTES } from '../../../../activities/registry/operator-bundle.ts';
import { isRecord } from '../../../../index.ts';
import { decodeFile } from '../../../../lib/documents/decode.ts';
import { errorAt, type Place } from '../../../../lib/documents/source.ts';
import { tryParseJson } from '../../../../lib/json.ts';
import { escapeLikeGo, rawParts, sortedJson } from './go-json.ts';

const FILE = '/metadata/properties.yaml';
const ANNOTATION = 'olm.properties';
const SHAPE = 'list of objects that each have a "type", which is a string, and a "value"';

type Annotations = Record<string, string>;

/** `annotations` are those of the ClusterServiceVersion at `place`. */
export async function withProperties(
  annotations: Annotations,
  place: Place,
  files: ImageFiles,
  limits: Limits,
): Promise<Annotations> {
  const written = annotations[ANNOTATION] ?? 'null';
  const parsed = tryParseJson(written);
  if (!isPropertyList(parsed)) throw errorAt(place, `the annotation ${ANNOTATION} must be a JSON ${SHAPE}`);
  if (!files.typeOf(FILE) || files.sizeOf(FILE) === 0) return annotations;

  const properties = [...(parsed ? rawParts(written).map(rewrite) : []), ...(await readProperties(files, limits))];
  // Go writes an empty list that was never appended to as null.
  const json = properties.length === 0 ? 'null' : escapeLikeGo(`[${properties.join(',')}]`);
  if (Buffer.byteLength(json) > MAX_OBJECT_BYTES) {
    throw new ContentError(`${FILE}: the properties have more than ${MAX_OBJECT_BYTES} bytes`);
  }
  return { ...annotations, [ANNOTATION]: json };
}

/** Only the file's first document counts. */
async function readProperties(files: ImageFiles, limits: Limits): Promise<string[]> {
  for await (const document of decodeFile(FILE, files.read(FILE), limits)) {
    const properties: unknown = document.value.properties ?? null;
    if (!isPropertyList(properties)) throw errorAt(document, `"properties" must be a ${SHAPE}`);
    return (properties ?? []).map(({ type, value }) => propertyJson(type, sortedJson(value)));
  }
  return [];
}

interface Property {
  type?: string | null;
  value?: unknown;
}

function isPropertyList(value: unknown): value is Property[] | null {
  const isProperty = (item: unknown) => isRecord(item) && typeof (item.type ?? '') === 'string';
  return value === null || (Array.isArray(value) && value.every(isProperty));
}

/** Keeps the text of the property's value. */
function rewrite(property: string): string {
  const parts = rawParts(property);
  const value = parts.findLast((_, index) => index % 2 === 1 && parts[index - 1] === '"value"');
  return propertyJson((JSON.parse(property) as Property).type, value ?? 'null');
}

function propertyJson(type: Property['type'], valueJson: string): string {
  return `{"type":${JSON.stringify(type ?? '')},"value":${valueJson}}`;
}
