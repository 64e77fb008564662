import type { z } from 'zod';

/** A CEL rule that the API server checks on each write: an entry of `x-kubernetes-validations`. */
export interface ValidationRule {
  /** An expression that must be true. `self` is the value, and `oldSelf` is the value before an update. */
  rule: string;
  /** What the writer is told if the rule fails, on one line. Default: the rule itself. */
  message?: string;
  /** An expression that computes the message. */
  messageExpression?: string;
  /** The reason in the API server's error. Default: `FieldValueInvalid`. */
  reason?: 'FieldValueInvalid' | 'FieldValueForbidden' | 'FieldValueRequired' | 'FieldValueDuplicate';
  /** The field that the error names, relative to `self`, such as `.replicas`. Default: `self`. */
  fieldPath?: string;
  /** Runs a rule that uses `oldSelf` even if there is no old value. `oldSelf` is then an optional. Default: false. */
  optionalOldSelf?: boolean;
}

/**
 * Returns the schema with these CEL rules added to its CRD. Only the API server checks them, and a read does not.
 *
 * ```ts
 * region: withRules(z.string(), { rule: 'self == oldSelf', message: 'the region cannot change' })
 * ```
 */
export function withRules<Schema extends z.ZodType>(schema: Schema, ...rules: ValidationRule[]): Schema {
  return schema.meta({ 'x-kubernetes-validations': [...rulesOn(schema), ...rules] });
}

/** The rules of a wrapper, such as `.optional()`, replace those of the schema inside it. */
function rulesOn(schema: z.ZodType): unknown[] {
  const own = schema.meta()?.['x-kubernetes-validations'];
  if (Array.isArray(own)) return own;
  const def: { type: string; innerType?: z.ZodType; in?: z.ZodType } = schema.def;
  const inner = def.innerType ?? def.in;
  return inner ? rulesOn(inner) : [];
}
