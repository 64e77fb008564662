import { ImageError, PullError } from '../../../activities/registry/errors.ts';
import { truncate, type Call } from '../../../index.ts';
import type { ApiVersion, Failure, Source } from '../catalog.ts';
import type { Puller } from './puller.ts';
import type { Replica } from './server/replica.ts';

export type CatalogActivities = ReturnType<typeof createCatalogActivities>;

/** These return a failure instead of throwing it, because the status needs details that a thrown error would lose. */
export function createCatalogActivities(puller: Puller, replica: Replica) {
  return {
    resolve: (source: Source, { signal }: Call) => puller.resolve(source, signal).catch(asFailure),
    unpack: (source: Source, { signal }: Call) => puller.unpack(source, signal).then(() => undefined, asFailure),
    release: ({ api, name }: { api: ApiVersion; name: string }, { signal }: Call) =>
      replica.release(api, name, signal).then(() => undefined, asFailure),
  };
}

function asFailure(error: unknown): { failure: Failure } {
  if (!(error instanceof ImageError)) throw error;
  const common = { message: truncate(error.message), lasting: error.lasting };
  if (error instanceof PullError) return { failure: { ...common, stage: 'pull', delay: error.delay } };
  return { failure: { ...common, stage: 'store' } };
}
