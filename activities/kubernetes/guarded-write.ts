/**
 * Optimistic concurrency on the fields that a pass has read. The API server rejects a write after any change, even to
 * an annotation that the pass never saw. In that case the write is repeated with the new resourceVersion.
 *
 * Guarantees: no write succeeds on an object that was replaced, or in which a field that the pass read has changed.
 * Assumes: `write` sends the preconditions that it is given.
 */
import type { Kind } from '../../resources/kind.ts';
import type { Metadata } from '../../resources/object.ts';
import type { Call } from '../call.ts';
import { hasStatus } from './api-error.ts';
import type { KubernetesClient } from './client.ts';
import { parseWithDigest } from './parse.ts';

/** The object as the pass read it. */
export interface Base extends Pick<Metadata, 'namespace' | 'name' | 'uid' | 'resourceVersion'> {
  /** The digest of the parsed object. Without it, any change makes the write stale. */
  digest?: string | undefined;
}

type Preconditions = Pick<Metadata, 'uid' | 'resourceVersion'>;

/** Each attempt races with the other writer for a few milliseconds. */
const MAX_ATTEMPTS = 20;

export async function writeIfUnchanged<T>(
  api: KubernetesClient,
  { kind, base, call }: { kind: Kind; base: Base; call: Call },
  write: (preconditions: Preconditions) => Promise<T>,
): Promise<T> {
  let { resourceVersion } = base;
  for (let attempt = 1; ; attempt++) {
    call.checkDeadline();
    try {
      return await write({ uid: base.uid, resourceVersion });
    } catch (error) {
      if (!hasStatus(error, 409) || !base.digest || attempt === MAX_ATTEMPTS) throw error;
      // For a kind that is followed by label, the role may have only the permission to list.
      const raw = await api
        .get(kind, base, call.signal)
        .catch(() => api.getByListing(kind, base, call.signal))
        .catch(() => undefined);
      if (!raw || raw.metadata.resourceVersion === resourceVersion) throw error;
      if (parseWithDigest(kind, raw).digest !== base.digest) throw error;
      resourceVersion = raw.metadata.resourceVersion;
    }
  }
}

/** Repeats an attempt that reads an object and then writes to it with that resourceVersion. */
export async function retryOnConflict<T>(attempt: () => Promise<T>): Promise<T> {
  for (let count = 1; ; count++) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasStatus(error, 409) || count === MAX_ATTEMPTS) throw error;
    }
  }
}
