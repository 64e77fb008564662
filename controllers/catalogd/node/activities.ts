import { ImageError, PullError } from '../../../activities/registry/errors.ts';
import { truncate, type Call } from '../../../index.ts';
import type { ApiVersion, Failure, Source } from '../catalog.ts';
import type { Puller } from './puller.ts';

export type CatalogActivities = ReturnType<typeof createCatalogActivities>;

export interface ContentReleaser {
  /** Removes the content of a catalog that no longer serves it, unless another catalog does. */
  release(api: ApiVersion, name: string, signal: AbortSignal): Promise<void>;
}

/** A failure is returned and not thrown, since a status needs more of it than an error carries to a workflow. */
export function createCatalogActivities(puller: Puller, releaser: ContentReleaser) {
  return {
    resolve: (source: Source, { signal }: Call) => puller.resolve(source, signal).catch(describe),
    unpack: (source: Source, { signal }: Call) => puller.unpack(source, signal).then(() => undefined, describe),
    release: ({ api, name }: { api: ApiVersion; name: string }, { signal }: Call) =>
      releaser.release(api, name, signal).then(() => undefined, describe),
  };
}

function describe(error: unknown): { failure: Failure } {
  if (!(error instanceof ImageError)) throw error;
  const common = { message: truncate(error.message), lasting: error.lasting };
  return {
    failure:
      error instanceof PullError ? { ...common, stage: 'pull', delay: error.delay } : { ...common, stage: 'store' },
  };
}
