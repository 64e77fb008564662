/** Generates a kind's CustomResourceDefinition. `activities/crd-admission/` checks that the API server will accept it. */
import type { core } from 'zod';
import { conditionsSchema } from './conditions.ts';
import { fromZod, type PatternCheck } from './crd/from-zod.ts';
import { asRoot } from './crd/root.ts';
import { fieldNames, fieldOf, refusalOf, type Schema } from './crd/schema.ts';
import { statusIn, whyNoRoom, withRoomForHealth, withRoomForOnce } from './crd/status.ts';
import { structuralOf } from './crd/structural.ts';
import { messageOf } from './errors.ts';
import { kindId, type Kind, type Zod } from './kind.ts';
import { onceRecordSchema } from './once.ts';

export type GeneratedCrd = ReturnType<typeof crdOf>;

interface CrdOptions {
  /** Makes room in the status for the conditions that the lifecycle writes there. Default: false. */
  conditions?: boolean;
  /** A pattern that fails this check is left out. Default: every pattern is kept. */
  compiles?: PatternCheck;
}

const RECORDS = 'the records of pass.once';

const statusFields = new WeakMap<Kind, string[]>();

/** The newest version is the storage version. Throws if the schema has a part that a CRD cannot hold. */
export function crdOf(kind: Kind, z: Zod, options: CrdOptions = {}) {
  const { shortNames, categories, columns = [] } = kind.crd ?? {};
  const openAPIV3Schema = schemaOf(kind, z, options);
  const additionalPrinterColumns = [
    ...columns.map((column) => ({ type: 'string', ...column })),
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
  ];

  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: kindId(kind) },
    spec: {
      group: kind.group,
      scope: kind.scope,
      names: { kind: kind.kind, plural: kind.plural, singular: kind.kind.toLowerCase(), shortNames, categories },
      versions: kind.versions.map((name) => ({
        name,
        served: true,
        storage: name === kind.versions.at(-1),
        subresources: { status: {} },
        additionalPrinterColumns,
        schema: { openAPIV3Schema },
      })),
    },
  };
}

/** Whether the kind's controller can read this field. If it can read `observedGeneration`, it has to set it too. */
export function declaresStatusField(kind: Kind, field: 'conditions' | 'observedGeneration', z: Zod): boolean {
  if (!statusFields.has(kind)) statusFields.set(kind, fieldNames(statusIn(openApiOf(kind.schema(z), z))));
  return statusFields.get(kind)?.includes(field) === true;
}

export function declaresStatus(kind: Kind, z: Zod): boolean {
  const hasStatus = (schema: Schema): boolean =>
    fieldNames(schema).includes('status') ||
    [schema.anyOf, schema.oneOf, schema.allOf].some((parts) => parts?.some(hasStatus));
  return hasStatus(openApiOf(kind.schema(z), z));
}

function schemaOf(kind: Kind, z: Zod, { conditions, compiles }: CrdOptions): Schema {
  const given = givenSchemaOf(kind, z, compiles);
  const { schema, problems } = structuralOf(given);
  if (problems[0]) throw refusalOf(kind.kind, problems[0]);
  const root = asRoot(schema, given, kind.kind);
  const once = kind.crd?.once;
  if (!conditions && !once) return root;

  let status = statusIn(root);
  const noRoom = (text: string) => refusalOf(kind.kind, { path: 'status', text: `cannot hold ${text}` });
  const why = whyNoRoom(status, statusIn(given).additionalProperties === false);
  if (why) throw noRoom(`${conditions ? 'conditions' : RECORDS}, because ${why}; use z.object()`);
  if (conditions) {
    const ownsGeneration = declaresStatusField(kind, 'observedGeneration', z);
    status = withRoomForHealth(status, openApiOf(conditionsSchema(z), z), ownsGeneration);
  }
  if (once) {
    if (fieldOf(status, 'once')) throw noRoom(`${RECORDS}, because it has a field named once; rename that field`);
    const records = z.record(z.string(), onceRecordSchema(z)).describe('The steps that must not repeat, by key.');
    status = withRoomForOnce(status, openApiOf(records, z));
  }
  return { ...root, properties: { ...root.properties, status } };
}

function givenSchemaOf(kind: Kind, z: Zod, compiles?: PatternCheck): Schema {
  try {
    return fromZod((kind.crd?.schema ?? kind.schema)(z), z, compiles);
  } catch (error) {
    const isEndless = messageOf(error).includes('call stack');
    const text = isEndless
      ? 'never ends; make a recursive schema refer to itself through a constant, not through a new call'
      : `cannot be built: ${messageOf(error)}`;
    throw refusalOf(kind.kind, { path: '', text });
  }
}

function openApiOf(schema: core.$ZodType, z: Zod): Schema {
  return structuralOf(fromZod(schema, z)).schema;
}
