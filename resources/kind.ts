import type { z } from 'zod';
import { announce } from './definitions.ts';

/** The type of zod's `z`, which Steward passes to each schema function. */
export type Zod = typeof z;

/**
 * A type of Kubernetes object. Each schema is a function that receives zod, so that a workflow can import a kind
 * without adding zod to its bundle.
 */
export interface Kind<Body = unknown> {
  /** The API group, such as `apps`. It is empty for the core group. */
  group: string;
  /** Oldest first. The schema must fit every version. Steward uses the one that the API server prefers. */
  versions: readonly [string, ...string[]];
  /** The name in an object's `kind` field, such as `Deployment`. */
  kind: string;
  /** The resource name in URLs and RBAC rules, such as `deployments`. */
  plural: string;
  /** Whether each object is in a namespace. */
  scope: 'Namespaced' | 'Cluster';

  /** @internal A cluster may lack the CRD, and then needs to grant no permission for it. Discovery is asked first. */
  optional?: boolean;

  /** The fields that a read returns in addition to `metadata`. They enter workflow histories, so list no secrets. */
  schema(this: void, z: Zod): z.ZodType<Body>;
  /** The labels that a read returns. Default: none. */
  labels?: readonly string[];
  /** The annotations that a read returns, in addition to Steward's own. Default: none. */
  annotations?: readonly string[];

  /** How to generate the kind's CRD. Omit it for a kind that is built into Kubernetes. */
  crd?: {
    shortNames?: readonly string[];
    categories?: readonly string[];
    columns?: readonly Column[];
    /** Makes room in the status for the records of `pass.once`. Default: false. */
    once?: boolean;
    /** What the API server validates and stores. Default: the kind's own `schema`. */
    schema?(this: void, z: Zod): z.ZodType;
  };
}

/** A column that `kubectl get` prints. Steward adds `Age` as the last one. */
export interface Column {
  /** The column's heading. */
  name: string;
  /** The field to print, such as `.status.phase`. */
  jsonPath: string;
  /** Default: `string`. */
  type?: 'string' | 'integer' | 'boolean' | 'date';
  /** If it is above 0, the column appears only with `-o wide`. Default: 0. */
  priority?: number;
}

/** Declares a kind, and infers the type of its objects from the schema. See `ResourceOf`. */
export function defineKind<Body>(kind: Kind<Body>): Kind<Body> {
  announce({ kind });
  return kind;
}

/** The name that kubectl and CRDs use: `deployments.apps`. */
export function kindId({ plural, group }: Kind): string {
  return group ? `${plural}.${group}` : plural;
}

/** The name that workflows, activities and the Temporal UI use: `Deployment.apps`. */
export function kindKey({ kind, group }: Kind): string {
  return group ? `${kind}.${group}` : kind;
}

/** Returns an `apiVersion` such as `apps/v1`. The version defaults to the kind's oldest. */
export function apiVersionOf({ group, versions }: Kind, version = versions[0]): string {
  return group ? `${group}/${version}` : version;
}
