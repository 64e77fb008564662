/** What the two ClusterCatalog controllers share. */
import {
  BlockedError,
  converged,
  defineService,
  HOUR,
  isCancellation,
  messageOf,
  MINUTE,
  Patcher,
  read,
  RetryLaterError,
  StaleError,
  write,
} from '../../workflows/api/index.ts';
import type { Outcome, Pass, Resource } from '../../workflows/api/index.ts';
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

/** One catalog during one pass.  */
export class CatalogReconciler<Body extends CatalogBody, Settings extends CatalogSettings> {
  readonly patcher: Patcher<Body>;
  readonly #catalogApi: CatalogApi<Body, Settings>;
  readonly #pass: Pass<Settings, { catalogs: typeof catalogs }>;

  constructor(
    catalogApi: CatalogApi<Body, Settings>,
    object: Resource<NoInfer<Body>>,
    pass: Pass<NoInfer<Settings>, { catalogs: typeof catalogs }>,
  ) {
    this.patcher = new Patcher(pass.cluster, catalogApi.kind, object);
    this.#catalogApi = catalogApi;
    this.#pass = pass;
  }

  /** Serves what the spec's reference stands for now. A failure is thrown once it is in the status. */
  async refresh(): Promise<void> {
    const base = baseUrl(this.patcher.object, this.#pass.settings);
    if (!base)
      throw new BlockedError('SettingMissing', 'STEWARD_CATALOG_URL must say where clients reach the catalogs');
    await this.#report({ type: 'accepted' });

    const result = await this.#pull();
    if ('failure' in result) {
      await this.#report({ type: 'failed', failure: result.failure });
      throw errorFor(result.failure);
    }
    // In this order, a client that has read a digest in the status cannot be served an older one.
    await this.patcher.setAnnotation(SERVED, result.image);
    await this.#report({ type: 'stored', image: result.image, base });
  }

  /** Stops serving it. One replica removes the content now, and the others when they see the annotation gone. */
  async withdraw(type: 'unavailable' | 'deleted'): Promise<Outcome> {
    await this.patcher.setAnnotation(SERVED, undefined);
    const { api } = this.#catalogApi;
    const result = await attempt(this.#pass.catalogs.release({ api, name: this.patcher.object.metadata.name }));
    if (result) {
      await this.#report({ type: 'undeletable', message: result.failure.message });
      throw errorFor(result.failure);
    }
    await this.#report({ type });
    return converged();
  }

  async #pull(): Promise<{ image: string } | { failure: Failure }> {
    const [catalogApi, pass] = [this.#catalogApi, this.#pass];
    const source = catalogApi.sourceOf(this.patcher.object, pass.settings);
    if (!source) return { failure: { stage: 'pull', message: 'spec.source has no image', lasting: true } };

    const resolved = await attempt(pass.catalogs.resolve(source));
    if ('failure' in resolved) return resolved;
    const { image, pinned } = resolved;
    // A replica that lacks what is served fetches it by itself.
    if (
      !pass.forced &&
      image === servedImage(this.patcher.object) &&
      image === catalogApi.storedImage(this.patcher.object)
    )
      return resolved;

    await this.#report({ type: 'unpacking' });
    const unpacked = await attempt(pass.catalogs.unpack({ ...source, ref: image }));
    // A tag can still move on to an image that works.
    return unpacked ? { failure: { ...unpacked.failure, lasting: pinned && unpacked.failure.lasting } } : resolved;
  }

  #report(state: CatalogState): Promise<void> {
    return this.patcher.setStatus(this.#catalogApi.statusIn(state, this.patcher.object, this.#pass.now));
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
