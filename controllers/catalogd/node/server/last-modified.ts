import { SECOND } from '../../../../index.ts';

/**
 * Keeps each catalog's `Last-Modified` time, which is when this replica learned of the current digest. The time of
 * unpacking, or of the first request, would let `If-Modified-Since` hide a change back to earlier content.
 */
export class LastModified {
  readonly #served = new Map<string, { digest: string; since: number }>();

  of(catalog: string, digest: string): number {
    const last = this.#served.get(catalog);
    if (last?.digest === digest) return last.since;
    // HTTP dates have whole seconds, and two changes must not get the same date.
    const since = Math.max(Math.floor(Date.now() / SECOND) * SECOND, (last?.since ?? 0) + SECOND);
    this.#served.set(catalog, { digest, since });
    return since;
  }
}
