import { mkdir } from 'node:fs/promises';
import type { ImageSource, RegistryClient } from '../../../../activities/registry/client.ts';
import { asImageError, ImageError, PullError } from '../../../../activities/registry/errors.ts';
import { unpackLayers } from '../../../../activities/registry/layers.ts';
import type { Limits } from '../../../../activities/registry/limits.ts';
import { readPullSecrets, type SecretRef } from '../../../../activities/registry/pull-secrets.ts';
import { parseReference, pinnedName } from '../../../../activities/registry/reference.ts';
import { BlockedError, RetryLaterError, type Call, type KubernetesClient } from '../../../../index.ts';
import type { BundleInfo } from '../../kinds.ts';
import { readContents } from './contents.ts';
import { layOut, type Destination } from './config-maps.ts';
import { storeMaps } from './store.ts';

export interface Pull {
  image: string;
  secrets: SecretRef[];
}

export interface BundleOptions {
  api: KubernetesClient;
  registry: RegistryClient;
  limits: Limits;
  /** A folder for layers while they are read. */
  scratch: string;
}

export type BundleActivities = ReturnType<typeof createBundleActivities>;

export function createBundleActivities({ api, registry, limits, scratch }: BundleOptions) {
  async function pulling<T>({ image, secrets }: Pull, call: Call, action: (source: ImageSource) => Promise<T>) {
    let movable = false;
    try {
      const reference = parseReference(image);
      movable = reference.digest === undefined;
      return await action({ reference, credentials: await readPullSecrets(api, secrets, call.signal) });
    } catch (thrown) {
      const error = asImageError(thrown);
      if (!(error instanceof ImageError)) throw error;
      // A tag may yet be moved to an image that is in order.
      if (error.lasting && !movable) throw new BlockedError('UnpackFailed', error.message);
      throw new RetryLaterError(error.message, error instanceof PullError ? error.delay : undefined);
    }
  }

  return {
    /** Gives `<repository>@<digest>`. */
    resolve: (pull: Pull, call: Call): Promise<string> =>
      pulling(pull, call, async (source) => pinnedName(source.reference, await registry.resolve(source, call.signal))),

    unpack: (input: Pull & Destination, call: Call): Promise<BundleInfo> =>
      pulling(input, call, async (source) => {
        const { signal } = call;
        const digest = await registry.resolve({ reference: parseReference(input.pinned) }, signal);
        const { layers } = await registry.image(source, digest, signal);
        await mkdir(scratch, { recursive: true });
        const files = await unpackLayers(layers, { scratch, limits, signal });
        const contents = await readContents(files, limits).finally(() => files.close());

        const { maps, info } = layOut(contents, input);
        await storeMaps(api, maps, input, call);
        return info;
      }),
  };
}
