import type { RegistryClient } from '../../../../activities/registry/client.ts';
import { PullError } from '../../../../activities/registry/errors.ts';
import { readPullSecrets, type SecretRef } from '../../../../activities/registry/pull-secrets.ts';
import { parseReference, pinnedName, type Reference } from '../../../../activities/registry/reference.ts';
import { truncate, type Call, type KubernetesClient } from '../../../../index.ts';
import type { Pinned, Resolution, ResolveInput } from '../../resolution.ts';
import { listCatalogs } from './catalogs.ts';
import type { CatalogReader } from './reader.ts';
import { resolve } from './resolve.ts';

export type ResolverActivities = ReturnType<typeof createResolverActivities>;

interface ResolverContext {
  api: KubernetesClient;
  reader: CatalogReader;
  registry: RegistryClient;
  pullSecret: SecretRef | undefined;
}

/** These return a failure instead of throwing it, because the status needs details that a thrown error would lose. */
export function createResolverActivities({ api, reader, registry, pullSecret }: ResolverContext) {
  return {
    async resolve(input: ResolveInput, { signal }: Call): Promise<Resolution> {
      const catalogs = await listCatalogs(api, signal);
      reader.keepOnly(catalogs);
      return resolve(input, catalogs, (catalog, packageName) => reader.read(catalog, packageName, signal));
    },

    async pin({ image }: { image: string }, { signal }: Call): Promise<Pinned> {
      let reference: Reference | undefined;
      try {
        reference = parseReference(image);
        if (reference.digest !== undefined) return { image: pinnedName(reference, reference.digest) };
        const credentials = await readPullSecrets(api, pullSecret ? [pullSecret] : [], signal);
        return { image: pinnedName(reference, await registry.resolve({ reference, credentials }, signal)) };
      } catch (error) {
        if (!(error instanceof PullError)) throw error;
        const { message, delay } = error;
        return {
          failure: { message: truncate(message), malformed: !reference, ...(delay !== undefined && { delay }) },
        };
      }
    },
  };
}
