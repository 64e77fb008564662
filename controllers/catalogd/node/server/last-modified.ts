import { SECOND } from '../../../../index.ts';

/**
 * Dates a catalog's content from when this replica learned that the catalog has it. A catalog can go back to earlier
 * content, so with the time of unpacking, or of the first request, `If-Modified-Since` would hide the change.
 */
export class LastModified {
  readonly #served = new Map<string, { digest: string; since: number }>();

  of(catalog: string, digest: string): number {
    const last = this.#served.get(catalog);
    if (last?.digest === digest) return last.since;
    // HTTP dates count whole seconds, and two changes must not share one.
    const since = Math.max(Math.floor(Date.now() / SECOND) * SECOND, (last?.since ?? 0) + SECOND);
    this.#served.set(catalog, { digest, since });
    return since;
  }
}
