/**
 * Collects what the steps of a plan of manifests have read.
 *
 * Guarantees: it notices a worker that is too old to know of manifests, because such a worker reports no reads.
 */
import { ActivityFailure, ApplicationFailure } from '@temporalio/workflow';
import { StaleError } from '../../resources/errors.ts';
import { isRecord } from '../../resources/json.ts';
import type { AppliedObject, ClusterRead, ResultWithReads } from '../../resources/manifests.ts';

export class ManifestReads {
  readonly objects: AppliedObject[];
  /** A role whose worker ignored the manifests. Whatever the pass did afterwards rests on the live objects. */
  outdatedRole: string | undefined;
  readonly #reads = new Map<string, ClusterRead>();

  constructor(objects: AppliedObject[]) {
    this.objects = objects;
  }

  get reads(): ClusterRead[] {
    return [...this.#reads.values()];
  }

  /** Records the reads of an activity, and returns its own result. */
  async unwrap(role: string, activity: Promise<unknown>): Promise<unknown> {
    const reply = await activity.catch((failure: unknown) => {
      const cause = failure instanceof ActivityFailure ? failure.cause : failure;
      if (cause instanceof ApplicationFailure) this.#record(role, cause.details?.at(-1));
      throw failure;
    });
    const { result, clusterReads }: Partial<ResultWithReads> = isRecord(reply) ? reply : {};
    this.#record(role, clusterReads);
    return result;
  }

  #record(role: string, reads: unknown): void {
    if (!Array.isArray(reads)) {
      this.outdatedRole = role;
      throw new StaleError('the plan stops here');
    }
    for (const read of reads as ClusterRead[]) this.#reads.set(JSON.stringify(read), read);
  }
}
