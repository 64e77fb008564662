/** The top of a CRD's schema, where the API server allows less than elsewhere. */
import { fieldNames, fieldOf, KEEPS_UNKNOWN, omit, pick, refusalOf, valuesOf, type Schema } from './schema.ts';

const NAMES = ['name', 'generateName'];

/** @param given The schema before it was made structural. */
export function asRoot(schema: Schema, given: Schema, kind: string): Schema {
  const refusal = (path: string, text: string) => refusalOf(kind, { path, text });
  if (schema.type ? schema.type !== 'object' : !schema[KEEPS_UNKNOWN] || (given.anyOf ?? given.oneOf ?? given.enum)) {
    throw refusal('', 'is not an object; use z.object({ spec: … })');
  }
  // A read parses the whole object, including the fields that every object has.
  if (given.additionalProperties === false || valuesOf(given)) {
    throw refusal('', 'must let apiVersion, kind and metadata pass; use z.object() or z.looseObject() at the top');
  }
  // With a status subresource, the top can hold no junctor. A read still checks a union there.
  const derived = given.type ? [] : ['anyOf', 'allOf'];
  const root = omit(schema, ['nullable', 'default', ...derived]);
  const metadata = fieldOf(root, 'metadata');
  if (!metadata) return root;

  const other = fieldNames(metadata).find((name) => !NAMES.includes(name));
  if (other !== undefined) {
    const fix = ['labels', 'annotations'].includes(other) ? `list the keys in the kind's \`${other}\`` : 'leave it out';
    throw refusal(`metadata.${other}`, `cannot be in a CRD, which may constrain only name and generateName; ${fix}`);
  }
  const plain = { type: 'object', ...pick(metadata, ['type', 'properties']) };
  return { ...root, properties: { ...root.properties, metadata: plain } };
}
