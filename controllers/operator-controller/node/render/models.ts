/**
 * The fields of a ClusterServiceVersion, of a CRD, and of everything inside them. Kubernetes' own models come from the
 * tables that its client is generated with.
 *
 * A type is a model's name or one of the scalars in `decode.ts`. `T[]` is a list of T, and `T{}` is a map of T.
 */
import * as k8s from '@kubernetes/client-node';

type Fields = Record<string, string>;

interface ClientModel {
  getAttributeTypeMap(): { baseName: string; type: string; format: string }[];
}

const strings = (names: string): Fields => Object.fromEntries(names.split(' ').map((name) => [name, 'string']));

const API_DESCRIPTION: Fields = {
  ...strings('name version kind displayName description'),
  resources: 'ResourceReference[]',
  specDescriptors: 'Descriptor[]',
  statusDescriptors: 'Descriptor[]',
  actionDescriptors: 'Descriptor[]',
};

const CSV_MODELS: Record<string, Fields> = {
  ClusterServiceVersion: { metadata: 'V1ObjectMeta', spec: 'CsvSpec' },
  CsvSpec: {
    ...strings('version maturity minKubeVersion displayName description replaces'),
    install: 'Install',
    installModes: 'InstallMode[]',
    webhookdefinitions: 'Webhook[]',
    customresourcedefinitions: 'CrdDescriptions',
    apiservicedefinitions: 'ApiServiceDescriptions',
    nativeAPIs: 'GroupVersionKind[]',
    keywords: 'string[]',
    skips: 'string[]',
    maintainers: 'Maintainer[]',
    provider: 'Link',
    links: 'Link[]',
    icon: 'Icon[]',
    labels: 'string{}',
    annotations: 'string{}',
    selector: 'V1LabelSelector',
    cleanup: 'Cleanup',
    relatedImages: 'RelatedImage[]',
  },
  Install: { strategy: 'string', spec: 'InstallSpec' },
  InstallSpec: { deployments: 'Deployment[]', permissions: 'Permission[]', clusterPermissions: 'Permission[]' },
  Deployment: { name: 'string', label: 'string{}', spec: 'V1DeploymentSpec' },
  Permission: { serviceAccountName: 'string', rules: 'V1PolicyRule[]' },
  InstallMode: { type: 'string', supported: 'boolean' },
  Webhook: {
    ...strings('type generateName deploymentName webhookPath failurePolicy matchPolicy sideEffects reinvocationPolicy'),
    containerPort: 'integer',
    targetPort: 'IntOrString',
    timeoutSeconds: 'integer',
    rules: 'V1RuleWithOperations[]',
    objectSelector: 'V1LabelSelector',
    admissionReviewVersions: 'string[]',
    conversionCRDs: 'string[]',
  },
  CrdDescriptions: { owned: 'CrdDescription[]', required: 'CrdDescription[]' },
  CrdDescription: API_DESCRIPTION,
  ApiServiceDescriptions: { owned: 'ApiServiceDescription[]', required: 'ApiServiceDescription[]' },
  ApiServiceDescription: { ...API_DESCRIPTION, ...strings('group deploymentName'), containerPort: 'integer' },
  ResourceReference: strings('name version kind'),
  Descriptor: { ...strings('path displayName description'), 'x-descriptors': 'string[]' },
  GroupVersionKind: strings('group version kind'),
  Maintainer: strings('name email'),
  Link: strings('name url'),
  Icon: strings('base64data mediatype'),
  Cleanup: { enabled: 'boolean' },
  RelatedImage: strings('name image'),
  Empty: {},
};

const RESOURCES: Fields = { limits: 'Quantity{}', requests: 'Quantity{}' };

/** The client calls a quantity a string, although it may be a number, and has no type for a choice of two forms. */
const CORRECTIONS: Record<string, Fields> = {
  V1ResourceRequirements: RESOURCES,
  V1VolumeResourceRequirements: RESOURCES,
  V1PodSpec: { overhead: 'Quantity{}' },
  V1EmptyDirVolumeSource: { sizeLimit: 'Quantity' },
  V1ResourceFieldSelector: { divisor: 'Quantity' },
  V1CustomResourceSubresources: { status: 'Empty' },
  V1JSONSchemaProps: {
    items: 'SchemaOrList',
    additionalItems: 'SchemaOrBoolean',
    additionalProperties: 'SchemaOrBoolean',
  },
};

const cache = new Map<string, ReadonlyMap<string, string>>();

/** Returns the type of each field of a model. */
export function fieldsOf(model: string): ReadonlyMap<string, string> {
  const fields = cache.get(model) ?? new Map(Object.entries(CSV_MODELS[model] ?? clientFields(model)));
  cache.set(model, fields);
  return fields;
}

function clientFields(model: string): Fields {
  const attributes = (k8s as unknown as Record<string, ClientModel | undefined>)[model]?.getAttributeTypeMap();
  if (!attributes) throw new Error(`@kubernetes/client-node has no model ${model}`);
  const fields = attributes.map(({ baseName, type, format }): [string, string] => [
    baseName,
    type
      .replace(/^Array<(.*)>$/, '$1[]')
      .replace(/^\{ \[key: string\]: (.*); \}$/, '$1{}')
      .replace(/^number/, format === 'double' ? 'number' : 'integer')
      .replace(/^Date/, 'string'),
  ]);
  return { ...Object.fromEntries(fields), ...CORRECTIONS[model] };
}
