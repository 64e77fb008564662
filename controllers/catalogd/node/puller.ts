import type { ImageSource, RegistryClient } from '../../../activities/registry/client.ts';
import { PullError } from '../../../activities/registry/errors.ts';
import { readPullSecrets } from '../../../activities/registry/pull-secrets.ts';
import { parseReference, pinnedName } from '../../../activities/registry/reference.ts';
import type { KubernetesClient } from '../../../index.ts';
import type { Source } from '../catalog.ts';
import type { CatalogStore } from './store/store.ts';

export type Puller = ReturnType<typeof createPuller>;

/** Pulls what a catalog names, with its Secret as it is now. It fails with an `ImageError` or an abort. */
export function createPuller(api: KubernetesClient, registry: RegistryClient, store: CatalogStore) {
  async function open({ ref, pullSecret, skipTlsVerify }: Source, signal: AbortSignal): Promise<ImageSource> {
    const reference = parseReference(ref);
    return {
      reference,
      skipTlsVerify,
      credentials: await readPullSecrets(api, pullSecret ? [pullSecret] : [], signal),
    };
  }

  return {
    /** `image` is `<repository>@<digest>`. It is `pinned` if the reference already had that digest. */
    async resolve(source: Source, signal: AbortSignal): Promise<{ image: string; pinned: boolean }> {
      const opened = await open(source, signal);
      const image = pinnedName(opened.reference, await registry.resolve(opened, signal));
      return { image, pinned: opened.reference.digest !== undefined };
    },

    /** Puts a reference with a digest into the store. */
    async unpack(source: Source, signal: AbortSignal): Promise<void> {
      const opened = await open(source, signal);
      const { digest } = opened.reference;
      if (!digest) throw new PullError(`${source.ref} has no digest`, { lasting: true });
      await store.ensure(opened, digest, signal);
    },
  };
}
