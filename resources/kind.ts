import type { z } from 'zod';

export type Zod = typeof z;

/**
 * A type of Kubernetes object. Schemas are functions that are handed zod, so that a workflow can import a kind
 * without zod entering its bundle.
 */
export interface Kind<Body = unknown> {
  /** Empty for the core group. */
  group: string;
  /** Oldest first. The schema must hold for each; of several, the one that the API server prefers is used. */
  versions: readonly [string, ...string[]];
  kind: string;
  plural: string;
  scope: 'Namespaced' | 'Cluster';

  /** All that a read returns beside `metadata`. Whatever it names enters workflow histories. */
  schema(this: void, z: Zod): z.ZodType<Body>;
  /** The labels that a read returns. */
  labels?: readonly string[];
  /** The annotations that a read returns, beside Steward's own. */
  annotations?: readonly string[];

  /** Absent for a kind that is built into Kubernetes. */
  crd?: {
    shortNames?: readonly string[];
    categories?: readonly string[];
    columns?: readonly Column[];
    /** What the API server checks and stores, where that is not just what Steward reads. */
    schema?(this: void, z: Zod): z.ZodType;
  };
}

export interface Column {
  name: string;
  jsonPath: string;
  type?: 'string' | 'integer' | 'boolean' | 'date';
  /** Above 0, it shows only with `-o wide`. */
  priority?: number;
}

export function defineKind<Body>(kind: Kind<Body>): Kind<Body> {
  return kind;
}

/** The name that kubectl and CRDs use: `deployments.apps`. */
export function kindId({ plural, group }: Kind): string {
  return group ? `${plural}.${group}` : plural;
}

/** `Deployment.apps`: how a kind is named between a workflow and its activities, and on the UI's timeline. */
export function kindKey({ kind, group }: Kind): string {
  return group ? `${kind}.${group}` : kind;
}

export function apiVersionOf({ group, versions }: Kind, version = versions[0]): string {
  return group ? `${group}/${version}` : version;
}
