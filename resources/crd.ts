import { isRecord } from './json.ts';
import { kindId, type Kind, type Zod } from './kind.ts';

/** Generates a kind's CustomResourceDefinition from its schema. The newest version is the storage version. */
export function crdOf(kind: Kind, z: Zod) {
  const { shortNames, categories, columns = [], schema = kind.schema } = kind.crd ?? {};
  const openAPIV3Schema = z.toJSONSchema(schema(z), {
    target: 'openapi-3.0',
    io: 'input',
    override: ({ jsonSchema }) => {
      // A structural schema allows arbitrary fields with this extension, not with empty `additionalProperties`.
      if (isRecord(jsonSchema.additionalProperties) && Object.keys(jsonSchema.additionalProperties).length === 0) {
        delete jsonSchema.additionalProperties;
        jsonSchema['x-kubernetes-preserve-unknown-fields'] = true;
      }
    },
  });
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
