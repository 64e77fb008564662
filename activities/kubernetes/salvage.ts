import { z } from 'zod';
import { isRecord } from '../../resources/json.ts';
import type { PartialObject } from '../../resources/object.ts';

/** Splits an invalid value into its valid and its invalid fields. A list is valid or invalid as a whole. */
export function salvage(schema: z.core.$ZodType, value: unknown): PartialObject | undefined {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable || schema instanceof z.ZodDefault) {
    return salvage(schema.unwrap(), value);
  }
  if (!(schema instanceof z.ZodObject) || !isRecord(value)) return undefined;

  const { shape, catchall } = schema.def;
  const others = catchall ? Object.keys(value).map((key) => [key, catchall] as const) : [];
  const fields = new Map<string, unknown>();
  const malformed: string[][] = [];
  for (const [key, field] of new Map<string, z.core.$ZodType>([...others, ...Object.entries(shape)])) {
    const parsed = z.safeParse(field, value[key]);
    const inner = parsed.success ? undefined : salvage(field, value[key]);
    if (parsed.success || inner) fields.set(key, inner ? inner.body : parsed.data);
    if (!parsed.success) malformed.push(...(inner?.malformed ?? [[]]).map((path) => [key, ...path]));
  }
  // If every field is valid, a rule about the whole object failed, and no part of it can be trusted.
  return malformed.length > 0 ? { body: Object.fromEntries(fields), malformed } : undefined;
}
