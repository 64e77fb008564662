/** What the two ClusterCatalog controllers share. */
import { HOUR, MINUTE } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { createMergePatch, deepEqual } from '../../resources/json.ts';
import type { Resource } from '../../resources/object.ts';
import {
  BlockedError,
  converged,
  defineService,
  isCancellation,
  read,
  RetryLaterError,
  StaleError,
  write,
} from '../../workflows/api/index.ts';
import type { Kind, Outcome, Pass } from '../../workflows/api/index.ts';
import { baseUrl, SERVED, servedImage } from './catalog.ts';
import type { CatalogApi, CatalogBody, CatalogSettings, CatalogState, Failure } from './catalog.ts';
import type { CatalogActivities } from './node/activities.ts';

export const catalogs = defineService<CatalogActivities>({
  name: 'catalogs',
  role: 'registry',
  // A silent registry is noticed by the client, long before these.
  steps: {
    resolve: read(({ ref }) => `resolve ${ref}`, { timeout: 5 * MINUTE }),
    unpack: write(({ ref }) => `unpack ${ref}`, { timeout: HOUR, interruptible: true }),
    release: write(({ name }) => `remove the content of ${name}`),
  },
});

/** One catalog during one pass. It builds each write on what the last one returned. */
export class CatalogReconciler<Body extends CatalogBody, Settings extends CatalogSettings> {
  object: Resource<Body>;
  readonly #catalogApi: CatalogApi<Body, Settings>;
  readonly #pass: Pass<Settings, { catalogs: typeof catalogs }>;

  constructor(
    catalogApi: CatalogApi<Body, Settings>,
    object: Resource<NoInfer<Body>>,
    pass: Pass<NoInfer<Settings>, { catalogs: typeof catalogs }>,
  ) {
    this.object = object;
    this.#catalogApi = catalogApi;
    this.#pass = pass;
  }

  /** Serves what the spec's reference stands for now. A failure is thrown once it is in the status. */
  async refresh(): Promise<void> {
    const base = baseUrl(this.object, this.#pass.settings);
    if (!base)
      throw new BlockedError('SettingMissing', 'STEWARD_CATALOG_URL must say where clients reach the catalogs');
    await this.#report({ type: 'accepted' });

    const result = await this.#pull();
    if ('failure' in result) {
      await this.#report({ type: 'failed', failure: result.failure });
      throw errorFor(result.failure);
    }
    // In this order, a client that has read a digest in the status cannot be served an older one.
    await this.#serve(result.image);
    await this.#report({ type: 'stored', image: result.image, base });
  }

  /** Stops serving it. One replica removes the content now, and the others when they see the annotation gone. */
  async withdraw(type: 'unavailable' | 'deleted'): Promise<Outcome> {
    await this.#serve(undefined);
    const { api } = this.#catalogApi;
    const result = await attempt(this.#pass.catalogs.release({ api, name: this.object.metadata.name }));
    if (result) {
      await this.#report({ type: 'undeletable', message: result.failure.message });
      throw errorFor(result.failure);
    }
    await this.#report({ type });
    return converged();
  }

  async #pull(): Promise<{ image: string } | { failure: Failure }> {
    const [catalogApi, pass] = [this.#catalogApi, this.#pass];
    const source = catalogApi.sourceOf(this.object, pass.settings);
    if (!source) return { failure: { stage: 'pull', message: 'spec.source has no image', lasting: true } };

    const resolved = await attempt(pass.catalogs.resolve(source));
    if ('failure' in resolved) return resolved;
    const { image, pinned } = resolved;
    // A replica that lacks what is served fetches it by itself.
    if (!pass.forced && image === servedImage(this.object) && image === catalogApi.storedImage(this.object))
      return resolved;

    await this.#report({ type: 'unpacking' });
    const unpacked = await attempt(pass.catalogs.unpack({ ...source, ref: image }));
    // A tag can still move on to an image that works.
    return unpacked ? { failure: { ...unpacked.failure, lasting: pinned && unpacked.failure.lasting } } : resolved;
  }

  async #serve(image: string | undefined): Promise<void> {
    if (servedImage(this.object) === image) return;
    const kind: Kind = this.#catalogApi.kind;
    const patch = { metadata: { annotations: { [SERVED]: image ?? null } } };
    this.object = (await this.#pass.cluster.patch(kind, this.object, patch)) as Resource<Body>;
  }

  async #report(state: CatalogState): Promise<void> {
    const [before, after] = [this.object.status ?? {}, this.#catalogApi.statusIn(state, this.object, this.#pass.now)];
    if (deepEqual(before, after)) return;
    const kind: Kind<CatalogBody> = this.#catalogApi.kind;
    this.object = (await this.#pass.cluster.patchStatus(
      kind,
      this.object,
      createMergePatch(before, after),
    )) as Resource<Body>;
  }
}

/** A step that found no worker, or timed out, belongs in the status like any other failure. */
async function attempt<T>(step: Promise<T>): Promise<T | { failure: Failure }> {
  try {
    return await step;
  } catch (error) {
    if (isCancellation(error) || error instanceof StaleError) throw error;
    return { failure: { stage: 'pull', message: messageOf(error) } };
  }
}

function errorFor({ stage, message, lasting, delay }: Failure): Error {
  const reason = stage === 'pull' ? 'UnpackFailed' : 'FailedToStore';
  return lasting ? new BlockedError(reason, message) : new RetryLaterError(message, delay);
}
