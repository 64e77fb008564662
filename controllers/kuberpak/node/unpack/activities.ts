import { mkdir } from 'node:fs/promises';
import path from 'node:path';
import type { ImageSource } from '../../../../activities/registry/client.ts';
import { requireWritable } from '../../../../activities/registry/data-dir.ts';
import { asImageError, ImageError, PullError } from '../../../../activities/registry/errors.ts';
import { unpackLayers } from '../../../../activities/registry/layers.ts';
import { readPullSecrets, type SecretRef } from '../../../../activities/registry/pull-secrets.ts';
import { parseReference, pinnedName } from '../../../../activities/registry/reference.ts';
import type { RegistrySettings } from '../../../../activities/registry/settings.ts';
import { registryClient } from '../../../../activities/registry/shared-client.ts';
import { BlockedError, RetryLaterError, type Call, type ProviderHost } from '../../../../index.ts';
import type { BundleInfo } from '../../kinds.ts';
import { buildConfigMaps, type Destination } from './config-maps.ts';
import { readContents } from './contents.ts';
import { storeMaps } from './store.ts';

export interface Pull {
  image: string;
  secrets: SecretRef[];
}

/** The folder, inside the data folder, that holds layers while they are being read. */
const SCRATCH = 'bundles';

export type BundleActivities = ReturnType<typeof createBundleActivities>;

export function createBundleActivities(host: ProviderHost, settings: RegistrySettings) {
  const { dataDir, limits } = settings;
  requireWritable(dataDir, SCRATCH);
  const scratch = path.join(dataDir, SCRATCH);
  const api = host.kubernetes();
  const registry = registryClient(host, settings);

  async function withImage<T>(pull: Pull, signal: AbortSignal, action: (source: ImageSource) => Promise<T>) {
    let isTag = false;
    try {
      const reference = parseReference(pull.image);
      isTag = reference.digest === undefined;
      return await action({ reference, credentials: await readPullSecrets(api, pull.secrets, signal) });
    } catch (thrown) {
      const error = asImageError(thrown);
      if (!(error instanceof ImageError)) throw error;
      // Only a digest blocks, because a tag can still be moved to an image that works.
      if (error.lasting && !isTag) throw new BlockedError('UnpackFailed', error.message);
      throw new RetryLaterError(error.message, error instanceof PullError ? error.delay : undefined);
    }
  }

  return {
    /** Returns `<repository>@<digest>`. */
    resolve: (pull: Pull, { signal }: Call): Promise<string> =>
      withImage(pull, signal, async (source) => pinnedName(source.reference, await registry.resolve(source, signal))),

    unpack: (input: Pull & Destination, call: Call): Promise<BundleInfo> =>
      withImage(input, call.signal, async (source) => {
        const { signal } = call;
        const digest = await registry.resolve({ reference: parseReference(input.pinned) }, signal);
        const { layers } = await registry.image(source, digest, signal);
        await mkdir(scratch, { recursive: true });
        const files = await unpackLayers(layers, { scratch, limits, signal });
        const contents = await readContents(files, limits).finally(() => files.close());

        const { maps, info } = buildConfigMaps(contents, input);
        await storeMaps(api, maps, input, call);
        return info;
      }),
  };
}
