/**
 * Decodes a value as Go decodes it into a struct: unknown fields and null fields vanish, a null in a list or a map
 * becomes an empty value, and a value of the wrong type is a problem. A problem names the field, but never its value.
 */
import { isRecord } from '../../../../index.ts';
import { quote } from './errors.ts';
import { fieldsOf } from './models.ts';

interface Scalar {
  noun: string;
  empty: unknown;
  accepts(value: unknown): boolean;
}

const QUANTITY = /^\s*[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?\s*$/;
const SCHEMA = 'V1JSONSchemaProps';

const isString = (value: unknown) => typeof value === 'string';
const isNumber = (value: unknown) => typeof value === 'number';

const SCALARS: Record<string, Scalar> = {
  any: { noun: 'any value', empty: null, accepts: () => true },
  string: { noun: 'a string, in quotes', empty: '', accepts: isString },
  boolean: { noun: 'true or false', empty: false, accepts: (value) => typeof value === 'boolean' },
  integer: { noun: 'a whole number', empty: 0, accepts: Number.isInteger },
  number: { noun: 'a number', empty: 0, accepts: isNumber },
  IntOrString: {
    noun: 'a whole number or a string',
    empty: 0,
    accepts: (value) => isString(value) || Number.isInteger(value),
  },
  Quantity: {
    noun: 'a quantity, such as 500m or 64Mi',
    empty: '0',
    accepts: (value) => isNumber(value) || (isString(value) && QUANTITY.test(value)),
  },
};

/** The value has the model's type only if there are no problems. */
export function decode(object: object, model: string): { value: unknown; problems: string[] } {
  const problems: string[] = [];

  function visit(value: unknown, type: string, path: string): unknown {
    const refuse = (noun: string) => void problems.push(`${quote(path.slice(1))} must be ${noun}`);
    if (type === 'SchemaOrList') return visit(value, Array.isArray(value) ? `${SCHEMA}[]` : SCHEMA, path);
    if (type === 'SchemaOrBoolean') return typeof value === 'boolean' ? value : visit(value, SCHEMA, path);

    const scalar = SCALARS[type];
    if (scalar && value === null) return scalar.empty;
    if (scalar) return scalar.accepts(value) ? value : refuse(scalar.noun);

    const itemType = type.slice(0, -2);
    if (type.endsWith('[]')) {
      if (!Array.isArray(value)) return refuse('a list');
      return value.map((item, index) => visit(item, itemType, `${path}[${index}]`));
    }

    if (value === null) return {};
    if (!isRecord(value)) return refuse('a map');
    const fields = type.endsWith('{}') ? undefined : fieldsOf(type);
    const entries = Object.entries(value).flatMap(([key, inner]) => {
      const innerType = fields ? inner !== null && fields.get(key) : itemType;
      return innerType ? [[key, visit(inner, innerType, `${path}.${key}`)]] : [];
    });
    return Object.fromEntries(entries);
  }

  return { value: visit(object, model, ''), problems };
}
