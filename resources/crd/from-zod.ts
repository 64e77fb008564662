/** Asks zod for a schema's OpenAPI form, which is not yet one that a CRD can hold. */
import type { core } from 'zod';
import { isRecord } from '../json.ts';
import type { Zod } from '../kind.ts';
import { isEmpty, KEEPS_UNKNOWN, omit, type Schema } from './schema.ts';

/** Marks a part that has no JSON form. The value is a problem's text. */
export const UNREPRESENTABLE = 'x-steward-unrepresentable';

const FIXES: Record<string, string> = {
  date: 'use z.iso.datetime()',
  bigint: 'use z.int() or z.string()',
  map: 'use z.record()',
  set: 'use z.array()',
  undefined: 'use .optional()',
  void: 'use .optional()',
  literal: 'use only strings, numbers, booleans and null in it',
  number: 'give multipleOf a finite number other than 0',
  default: 'give it a default that is plain JSON',
  prefault: 'give it a default that is plain JSON',
  transform: 'start from the type that is stored, as in z.string().transform()',
};

/** Whether the API server can compile a regular expression. */
export type PatternCheck = (pattern: string) => boolean;

export function fromZod(schema: core.$ZodType, z: Zod, compiles: PatternCheck = () => true): Schema {
  // An `id` would turn its schema into a reference. A schema function that is called twice also repeats its `id`.
  class WithoutIds extends z.core.$ZodRegistry<core.GlobalMeta> {
    override get(part: core.$ZodType) {
      return omit({ ...z.globalRegistry.get(part) }, ['id']);
    }
  }
  return z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    metadata: new WithoutIds(),
    unrepresentable: ({ zodSchema }) => {
      const { type } = zodSchema._zod.def;
      // Only a `.catch()` whose value depends on the error gets here. It just gives the field no default.
      if (type === 'catch') return 'any';
      const fix = FIXES[type] ?? 'use a JSON type, or z.unknown()';
      return { [UNREPRESENTABLE]: `is a zod ${type} that JSON cannot express; ${fix}` };
    },
    override: ({ zodSchema, jsonSchema }) => {
      // A structural schema allows arbitrary fields with this extension, not with empty `additionalProperties`.
      if (isRecord(jsonSchema.additionalProperties) && isEmpty(jsonSchema.additionalProperties as Schema)) {
        delete jsonSchema.additionalProperties;
        jsonSchema[KEEPS_UNKNOWN] = true;
      }
      const isText = ['string', 'template_literal'].includes(zodSchema._zod.def.type);
      const meta = z.globalRegistry.get(zodSchema) ?? {};
      if (isText && !meta.pattern && !meta.allOf) leaveToReads(jsonSchema, compiles, meta.format !== undefined);
    },
  }) as Schema;
}

/** Drops the patterns that only JavaScript can compile. A read still checks them, as it checks a `.refine()`. */
function leaveToReads(text: core.JSONSchema.BaseSchema, compiles: PatternCheck, keepsFormat: boolean): void {
  const isForeign = ({ pattern }: core.JSONSchema.BaseSchema) => pattern !== undefined && !compiles(pattern);
  if (![text, ...(text.allOf ?? [])].some(isForeign)) return;
  if (isForeign(text)) delete text.pattern;
  text.allOf &&= text.allOf.filter((part) => !isForeign(part));
  // Kubernetes means something else by `duration` and `hostname`, which are such patterns in zod.
  if (!keepsFormat) delete text.format;
}
