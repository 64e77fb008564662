/** The API server's OpenAPI schemas, which every authenticated user may read. They show which fields it drops. */
import { ApiError } from './api-error.ts';
import type { Connection } from './connection.ts';

interface Schema {
  type?: string;
  $ref?: string;
  allOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  'x-kubernetes-preserve-unknown-fields'?: boolean;
  'x-kubernetes-group-version-kind'?: { group: string; version: string; kind: string }[];
}

/** The schemas of one API version, by name. */
export type Schemas = Record<string, Schema>;

/** Returns no schemas if the API server does not publish them, as an aggregated one may not. */
export async function readSchemas(connection: Connection, apiVersion: string, signal: AbortSignal): Promise<Schemas> {
  const path = `/openapi/v3/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
  try {
    return (await connection.json<{ components?: { schemas?: Schemas } }>({ path, signal })).components?.schemas ?? {};
  } catch (error) {
    if (error instanceof ApiError) return {};
    throw error;
  }
}

/**
 * Whether the API server drops a field of this kind's objects. Returns undefined if the kind has no schema.
 * @param fields The names that lead to the field. The items of a list have the names of that list.
 */
export function dropsField(
  schemas: Schemas,
  { apiVersion, kind, isBuiltIn }: { apiVersion: string; kind: string; isBuiltIn: boolean },
  fields: readonly string[],
): boolean | undefined {
  function lacks(schema: Schema | undefined, names: readonly string[]): boolean {
    const [name, ...rest] = names;
    if (!schema || name === undefined) return false;
    const inner = schema.$ref ? schemas[schema.$ref.replace(/.*\//, '')] : (schema.allOf?.[0] ?? schema.items);
    if (inner) return lacks(inner, names);
    const { properties, additionalProperties } = schema;
    if (properties && Object.hasOwn(properties, name)) return lacks(properties[name], rest);
    if (typeof additionalProperties === 'object') return lacks(additionalProperties, rest);
    // A CRD prunes an object that has no properties, but that is also how a built-in kind declares free-form content.
    const isClosed = properties !== undefined || (schema.type === 'object' && !isBuiltIn);
    return isClosed && !additionalProperties && !schema['x-kubernetes-preserve-unknown-fields'];
  }

  const root = Object.values(schemas).find((schema) =>
    schema['x-kubernetes-group-version-kind']?.some(
      (one) => one.kind === kind && (one.group ? `${one.group}/${one.version}` : one.version) === apiVersion,
    ),
  );
  return root && lacks(root, fields);
}
