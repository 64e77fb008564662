import type { core } from 'zod';
import { conditionsSchema } from './conditions.ts';
import { NOT_OBSERVED } from './health.ts';
import { isRecord } from './json.ts';
import { kindId, type Kind, type Zod } from './kind.ts';
import { onceRecordSchema } from './once.ts';

type Schema = core.JSONSchema.BaseSchema;

const KEEPS_UNKNOWN = 'x-kubernetes-preserve-unknown-fields';

const statusFields = new WeakMap<Kind, string[]>();

/**
 * Generates a kind's CustomResourceDefinition from its schema. The newest version is the storage version.
 * @param options.conditions Makes room in the status for what the lifecycle writes there.
 */
export function crdOf(kind: Kind, z: Zod, { conditions = false } = {}) {
  const { shortNames, categories, columns = [], once, schema = kind.schema } = kind.crd ?? {};
  const openAPIV3Schema = openApiOf(schema(z), z);
  if (conditions) {
    const status = withRoomForHealth(statusIn(openAPIV3Schema), kind, z);
    openAPIV3Schema.properties = { ...openAPIV3Schema.properties, status };
  }
  if (once) {
    const status = withRoomForOnce(statusIn(openAPIV3Schema), kind, z);
    openAPIV3Schema.properties = { ...openAPIV3Schema.properties, status };
  }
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
  if (!statusFields.has(kind)) {
    const schema = z.toJSONSchema(kind.schema(z), { target: 'openapi-3.0', io: 'input', unrepresentable: 'any' });
    statusFields.set(kind, Object.keys(statusIn(schema).properties ?? {}));
  }
  return statusFields.get(kind)?.includes(field) === true;
}

function withRoomForHealth(status: Schema, kind: Kind, z: Zod): Schema {
  if (status.additionalProperties) {
    throw new Error(`the status of ${kind.kind} cannot hold conditions, because its schema is a map`);
  }
  // The lifecycle may write the status before the controller does, so none of the controller's fields can be required.
  const requiresConditions = status.required?.includes('conditions');
  const observedGeneration: Schema = {
    type: 'integer',
    format: 'int64',
    default: NOT_OBSERVED,
    description: 'The generation that the last pass acted on.',
  };
  return {
    ...status,
    type: 'object',
    default: {
      ...(isRecord(status.default) && status.default),
      ...(requiresConditions && { conditions: [] }),
      observedGeneration: NOT_OBSERVED,
    },
    required: requiresConditions ? ['conditions'] : undefined,
    properties: {
      ...status.properties,
      conditions: withStandardFields(status.properties?.conditions, openApiOf(conditionsSchema(z), z)),
      ...(!declaresStatusField(kind, 'observedGeneration', z) && { observedGeneration }),
    },
  };
}

function withRoomForOnce(status: Schema, kind: Kind, z: Zod): Schema {
  if (status.additionalProperties || status.properties?.once) {
    const why = status.additionalProperties ? 'its schema is a map' : 'it has a field of its own named once';
    throw new Error(`the status of ${kind.kind} cannot hold the records of pass.once, because ${why}`);
  }
  const records = z.record(z.string(), onceRecordSchema(z)).describe('The steps that must not repeat, by key.');
  // A record may be written before the controller's own status, so none of the controller's fields can be required.
  const defaulted = isRecord(status.default) ? status.default : {};
  const required = status.required?.filter((field) => field in defaulted);
  return {
    ...status,
    type: 'object',
    required: required?.length ? required : undefined,
    properties: { ...status.properties, once: openApiOf(records, z) },
  };
}

/** The API server would prune each field of the lifecycle's conditions that a kind's own schema for them leaves out. */
function withStandardFields(own: Schema | boolean | undefined, standard: Schema): Schema {
  if (typeof own !== 'object') return standard;
  const [items, standardItems] = [own.items, standard.items] as (Schema | undefined)[];
  if (!items?.properties) return own;
  return { ...own, items: { ...items, properties: { ...standardItems?.properties, ...items.properties } } };
}

/** If the object keeps unknown fields and does not name its status, the status keeps them too. */
function statusIn({ properties, [KEEPS_UNKNOWN]: keepsUnknown }: Schema): Schema {
  return typeof properties?.status === 'object' ? properties.status : { [KEEPS_UNKNOWN]: keepsUnknown };
}

function openApiOf(schema: core.$ZodType, z: Zod): Schema {
  return z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    override: ({ jsonSchema }) => {
      // A structural schema allows arbitrary fields with this extension, not with empty `additionalProperties`.
      if (isRecord(jsonSchema.additionalProperties) && Object.keys(jsonSchema.additionalProperties).length === 0) {
        delete jsonSchema.additionalProperties;
        jsonSchema[KEEPS_UNKNOWN] = true;
      }
    },
  });
}
