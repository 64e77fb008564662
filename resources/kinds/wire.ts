/** Turns the model types of `@kubernetes/client-node` into the types of the JSON that the API server exchanges. */

/** The client's generator prefixes the fields whose names are reserved words. */
type WireName<Name> = Name extends `_${infer Word extends 'default' | 'from' | 'int' | 'enum' | 'continue'}`
  ? Word
  : Name;

/** Renames and converts each field. */
type WireFields<Model> = { [Name in keyof Model as WireName<Name>]: Wire<Model[Name]> };

/**
 * A model type of `@kubernetes/client-node`, as JSON: `Wire<V1Toleration>`. Times are strings in RFC 3339 format, and
 * each field has its name in the API. A `spec` is required, because the API server always returns one.
 */
export type Wire<Model> = Model extends Date
  ? string
  : Model extends readonly (infer Item)[]
    ? Wire<Item>[]
    : Model extends object
      ? string extends keyof Model
        ? WireFields<Model>
        : 'spec' extends keyof Model
          ? WireFields<Omit<Model, 'spec'>> & { spec: Wire<NonNullable<Model['spec']>> }
          : WireFields<Model>
      : Model;

/** The fields of a built-in kind's objects, other than `apiVersion`, `kind` and `metadata`. */
export type BodyOf<Model> = Wire<Omit<Model, 'apiVersion' | 'kind' | 'metadata'>>;
