/**
 * What `plan -f` and the workers tell each other. The command sends only the objects that a plan is known to read, so
 * that no other enters a history. Every step reports its reads, and the command asks again if an object was missing.
 */
import type { ParsedObject } from './object.ts';

/** An object as it would be once its manifest is applied. */
export interface AppliedObject {
  /** The kind's `kindKey`. */
  kind: string;
  parsed: ParsedObject;
  /** Those of the plan's label selectors that the object matches. Its labels stay out unless its kind declares them. */
  matches: string[];
}

/** A get or a list that a step made. */
export interface ClusterRead {
  /** The kind's `kindKey`. */
  kind: string;
  namespace?: string | undefined;
  name?: string | undefined;
  labelSelector?: string | undefined;
  /** The step asked only the cluster, so sending it a manifest would change nothing. */
  liveOnly?: boolean | undefined;
}

/** An activity's result in a plan of manifests. If the activity fails, the last detail of its failure is the reads. */
export interface ResultWithReads {
  result: unknown;
  clusterReads: ClusterRead[];
}
