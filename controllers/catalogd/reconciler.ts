/** The steps that the two ClusterCatalog controllers share. */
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

export const advice = {
  UnpackFailed: 'Set spec.source.image.ref to a valid reference of a catalog image for linux/amd64.',
  FailedToStore: 'Correct the catalog, check it with opm validate, and set spec.source.image.ref to the new image.',
};

export const catalogs = defineService<CatalogActivities>({
  name: 'catalogs',
  role: 'registry',
  // The registry client detects a stalled registry long before these timeouts.
  steps: {
    resolve: read(({ ref }) => `resolve ${ref}`, { timeout: 5 * MINUTE, errorIn }),
    unpack: write(({ ref }) => `unpack ${ref}`, { timeout: HOUR, interruptible: true, errorIn }),
    release: write(({ name }) => `remove the content of ${name}`, { errorIn }),
  },
});

/** Reconciles one catalog during one pass. */
export function catalogReconciler<Body extends CatalogBody, Settings extends CatalogSettings>(
  catalogApi: CatalogApi<Body, Settings>,
  object: Resource<NoInfer<Body>>,
  pass: Pass<NoInfer<Settings>, { catalogs: typeof catalogs }>,
) {
  const patcher = new Patcher(pass.cluster, catalogApi.kind, object);
  const report = (state: CatalogState) => patcher.setStatus(catalogApi.statusFor(state, patcher.object, pass.now));

  /** Serves the image that the spec's reference resolves to now. A failure is written to the status, then thrown. */
  async function refresh(): Promise<void> {
    const base = baseUrl(patcher.object, pass.settings);
    if (!base)
      throw new BlockedError('SettingMissing', 'STEWARD_CATALOG_URL must say where clients reach the catalogs');
    await report({ type: 'accepted' });

    const result = await pull();
    if ('failure' in result) {
      await report({ type: 'failed', failure: result.failure });
      throw errorFor(result.failure);
    }
    // The annotation comes first, so that a client that has read a digest in the status is never served an older one.
    await patcher.setAnnotation(SERVED, result.image);
    await report({ type: 'stored', image: result.image, base });
  }

  /** Stops serving the catalog. One replica removes the content now, and the others once the annotation is gone. */
  async function withdraw(type: 'unavailable' | 'deleted'): Promise<Outcome> {
    await patcher.setAnnotation(SERVED, undefined);
    const result = await attempt(pass.catalogs.release({ api: catalogApi.api, name: object.metadata.name }));
    if (result) {
      await report({ type: 'undeletable', message: result.failure.message });
      throw errorFor(result.failure);
    }
    await report({ type });
    return converged();
  }

  async function pull(): Promise<{ image: string } | { failure: Failure }> {
    const source = catalogApi.sourceOf(patcher.object, pass.settings);
    if (!source) return { failure: { stage: 'pull', message: 'spec.source has no image', lasting: true } };

    const resolved = await attempt(pass.catalogs.resolve(source));
    if ('failure' in resolved) return resolved;
    const { image, pinned } = resolved;
    // An unchanged image needs no unpacking, because a replica that lacks the content fetches it by itself.
    const unchanged = image === servedImage(patcher.object) && image === catalogApi.storedImage(patcher.object);
    if (unchanged && !pass.forced) return resolved;

    await report({ type: 'unpacking' });
    const unpacked = await attempt(pass.catalogs.unpack({ ...source, ref: image }));
    // The failure is permanent only for a digest, because a tag can be moved to an image that works.
    return unpacked ? { failure: { ...unpacked.failure, lasting: pinned && unpacked.failure.lasting } } : resolved;
  }

  return { patcher, refresh, withdraw };
}

/** Returns a thrown error as a failure, so that a step that timed out or found no worker shows in the status too. */
async function attempt<T>(step: Promise<T>): Promise<T | { failure: Failure }> {
  try {
    return await step;
  } catch (error) {
    if (isCancellation(error) || error instanceof StaleError) throw error;
    return { failure: { stage: 'pull', message: messageOf(error) } };
  }
}

function errorIn(result: { image: string } | { failure: Failure } | undefined): Error | undefined {
  return result && 'failure' in result ? errorFor(result.failure) : undefined;
}

function errorFor({ stage, message, lasting, delay }: Failure): Error {
  const reason = stage === 'pull' ? 'UnpackFailed' : 'FailedToStore';
  return lasting ? new BlockedError(reason, message) : new RetryLaterError(message, delay);
}
