/** The dialect of OpenAPI that a CRD holds, and the words in which Steward refuses a kind. */
import type { ValidationRule } from '../validation-rule.ts';

export const KEEPS_UNKNOWN = 'x-kubernetes-preserve-unknown-fields';
export const INT_OR_STRING = 'x-kubernetes-int-or-string';
export const EMBEDDED = 'x-kubernetes-embedded-resource';
export const LIST_TYPE = 'x-kubernetes-list-type';
export const LIST_KEYS = 'x-kubernetes-list-map-keys';
export const MAP_TYPE = 'x-kubernetes-map-type';
export const RULES = 'x-kubernetes-validations';

export interface Schema {
  [keyword: string]: unknown;
  type?: string;
  enum?: unknown[];
  nullable?: boolean;
  required?: string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  not?: Schema;
  [LIST_KEYS]?: string[];
  [RULES]?: ValidationRule[];
}

/** Each of these constrains only the values of one type, and lets all others pass. */
export const NUMBER_LIMITS = ['minimum', 'exclusiveMinimum', 'maximum', 'exclusiveMaximum', 'multipleOf'];
export const STRING_LIMITS = ['minLength', 'maxLength', 'pattern'];
export const SIZE_LIMITS = ['minItems', 'maxItems', 'minProperties', 'maxProperties'];
export const JUNCTORS = ['allOf', 'anyOf', 'oneOf'] as const;

/** The keywords that only validate. Unlike the others, they may appear inside a junctor. */
export const CONSTRAINTS = [...NUMBER_LIMITS, ...STRING_LIMITS, ...SIZE_LIMITS, ...JUNCTORS, 'not', 'enum', 'required'];
export const PROSE = ['description', 'title', 'example', 'externalDocs'];
export const EXTENSIONS = [KEEPS_UNKNOWN, INT_OR_STRING, EMBEDDED, LIST_TYPE, LIST_KEYS, MAP_TYPE, RULES];

/** Without `nullable`, the API server would drop a null. */
export const ANYTHING: Schema = { [KEEPS_UNKNOWN]: true, nullable: true };

/** Why a kind can have no CRD. */
export interface Problem {
  /** A field such as `spec.ports[*].name`, or a part of the kind such as `the plural`. Empty for the whole schema. */
  path: string;
  /** The rest of the sentence: what is wrong, and the fix. */
  text: string;
}

export function refusalOf(kind: string, { path, text }: Problem): Error {
  return new Error(`cannot generate the CRD of ${kind}: ${path || 'the schema'} ${text}`);
}

export function fieldPath(parent: string, name: string): string {
  if (!/^[\w-]+$/.test(name)) return `${parent}[${JSON.stringify(name)}]`;
  return parent ? `${parent}.${name}` : name;
}

/** A field can have a name such as `constructor`, which every object inherits. */
export function fieldOf({ properties = {} }: Schema, name: string): Schema | undefined {
  return Object.hasOwn(properties, name) ? properties[name] : undefined;
}

export function fieldNames({ properties = {} }: Schema): string[] {
  return Object.keys(properties);
}

/** The schema of a map's values. */
export function valuesOf({ additionalProperties }: Schema): Schema | undefined {
  return typeof additionalProperties === 'object' ? additionalProperties : undefined;
}

/** The schema of the fields that an object stores without declaring them. */
export function otherFieldsOf(schema: Schema): Schema | undefined {
  return valuesOf(schema) ?? (schema[KEEPS_UNKNOWN] ? ANYTHING : undefined);
}

/** An object with these fields. A CRD cannot give a schema to the other fields of an object that declares some. */
export function objectOf(fields: (readonly [string, Schema])[], others: Schema | undefined): Schema {
  if (fields.length === 0 && others) return { type: 'object', additionalProperties: others };
  return { type: 'object', properties: Object.fromEntries(fields), ...(others && { [KEEPS_UNKNOWN]: true }) };
}

export function pick(schema: Schema, keywords: readonly string[]): Schema {
  return Object.fromEntries(Object.entries(schema).filter(([keyword]) => keywords.includes(keyword)));
}

export function omit(schema: Schema, keywords: readonly string[]): Schema {
  return Object.fromEntries(Object.entries(schema).filter(([keyword]) => !keywords.includes(keyword)));
}

export function isEmpty(schema: Schema): boolean {
  return Object.keys(schema).length === 0;
}
