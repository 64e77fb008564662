import type { RegistryClient } from '../../../activities/registry/client.ts';
import { PullError } from '../../../activities/registry/errors.ts';
import { readPullSecrets } from '../../../activities/registry/pull-secrets.ts';
import { parseReference, pinnedName } from '../../../activities/registry/reference.ts';
import type { KubernetesClient } from '../../../index.ts';
import type { Source } from '../catalog.ts';
import type { CatalogStore } from './store/store.ts';

export type Puller = ReturnType<typeof createPuller>;

/** Pulls a catalog's image, reading its pull secret each time. It rejects with an `ImageError`, or when aborted. */
export function createPuller(api: KubernetesClient, registry: RegistryClient, store: CatalogStore) {
  async function withCredentials({ ref, pullSecret, skipTlsVerify }: Source, signal: AbortSignal) {
    const reference = parseReference(ref);
    const credentials = await readPullSecrets(api, pullSecret ? [pullSecret] : [], signal);
    return { reference, skipTlsVerify, credentials };
  }

  return {
    /** `image` is `<repository>@<digest>`. `pinned` is true if the reference already had a digest. */
    async resolve(source: Source, signal: AbortSignal): Promise<{ image: string; pinned: boolean }> {
      const imageSource = await withCredentials(source, signal);
      const image = pinnedName(imageSource.reference, await registry.resolve(imageSource, signal));
      return { image, pinned: imageSource.reference.digest !== undefined };
    },

    async unpack(source: Source, signal: AbortSignal): Promise<void> {
      const imageSource = await withCredentials(source, signal);
      const { digest } = imageSource.reference;
      if (!digest) throw new PullError(`${source.ref} has no digest`, { lasting: true });
      await store.ensure(imageSource, digest, signal);
    },
  };
}
