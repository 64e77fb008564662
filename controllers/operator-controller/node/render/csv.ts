/** The parts of a ClusterServiceVersion (CSV) that rendering reads. `models.ts` has the fields that are checked. */
import type { V1DeploymentSpec, V1PolicyRule, V1RuleWithOperations } from '@kubernetes/client-node';

/** Decoding checks the types of values, but not that a field is there. */
type Decoded<Model> = Model extends readonly (infer Item)[]
  ? Decoded<Item>[]
  : Model extends Record<string, string>
    ? Model
    : Model extends object
      ? { [Field in keyof Model]?: Decoded<Model[Field]> }
      : Model;

export type DeploymentSpec = Decoded<V1DeploymentSpec>;
export type PodSpec = NonNullable<NonNullable<DeploymentSpec['template']>['spec']>;
export type PolicyRule = Partial<V1PolicyRule>;

export interface CsvDeployment {
  name?: string;
  label?: Record<string, string>;
  spec?: DeploymentSpec;
}

export interface Permission {
  serviceAccountName?: string;
  rules?: PolicyRule[];
}

export interface Webhook {
  type?: string;
  generateName?: string;
  deploymentName?: string;
  containerPort?: number;
  targetPort?: number | string;
  webhookPath?: string;
  rules?: V1RuleWithOperations[];
  failurePolicy?: string;
  matchPolicy?: string;
  objectSelector?: object;
  sideEffects?: string;
  timeoutSeconds?: number;
  admissionReviewVersions?: string[];
  reinvocationPolicy?: string;
  conversionCRDs?: string[];
}

export interface Csv {
  metadata: { name: string; annotations?: Record<string, string> };
  spec?: {
    installModes?: { type?: string; supported?: boolean }[];
    install?: {
      spec?: { deployments?: CsvDeployment[]; permissions?: Permission[]; clusterPermissions?: Permission[] };
    };
    webhookdefinitions?: Webhook[];
    customresourcedefinitions?: { owned?: { name?: string }[] };
    apiservicedefinitions?: { owned?: { name?: string; group?: string; version?: string }[] };
  };
}

export const isConversion = ({ type }: Webhook) => type === 'ConversionWebhook';
