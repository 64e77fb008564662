/**
 * Merges all the reasons for the next pass into one request, as a work queue does for one key.
 *
 * Guarantees: a change is dropped only if the last pass has handled its revision.
 * Assumes: `clear` is called just before a pass's first read, which then sees everything that was signalled so far.
 */
import { truncate } from '../../resources/event.ts';
import { mergeCauses, type Change, type ObservedObject, type ReconcileRequest } from './protocol.ts';

export class TriggerQueue {
  /** Causes that start a pass regardless of the revision. */
  #causes: string[] = [];
  #forced = false;
  #onlyTimer = true;
  #newBuild = false;
  /**
   * Every signalled revision, not just the last, because a lagging replica may send a handled revision after a new one.
   * They are evaluated when the pass has ended, because the pass's own writes may have caused some of them.
   */
  #changes = new Map<string, { causes: string[]; since: number | undefined }>();
  #observed: ObservedObject | undefined;

  add({ causes, forced, scheduled = false, newBuild, sighting }: ReconcileRequest): void {
    if (newBuild) {
      this.#newBuild = true;
      return;
    }
    this.#onlyTimer &&= scheduled;
    this.#causes = mergeCauses(this.#causes, causes);
    this.#forced ||= forced;
    this.#observed = sighting ?? this.#observed;
  }

  addCause(cause: string): void {
    this.add({ causes: [cause], forced: false });
  }

  force(reason: unknown): void {
    const cause = typeof reason === 'string' && reason ? `forced: ${truncate(reason, 200)}` : 'forced';
    this.add({ causes: [cause], forced: true });
  }

  notify({ object, causes, transient, newBuild }: Change): void {
    if (!object || transient || newBuild) this.add({ causes, forced: false, newBuild });
    if (!object || newBuild) return;
    const earlier = this.#changes.get(object.revision);
    this.#changes.set(object.revision, { causes: mergeCauses(earlier?.causes ?? [], causes), since: object.since });
    this.#observed = object;
  }

  /** Returns the request for the next pass, if one is due, given the revision that the last pass handled. */
  peek(handled: string | undefined): ReconcileRequest | undefined {
    const unhandled = [...this.#changes].filter(([revision]) => revision !== handled);
    if (this.#causes.length + unhandled.length === 0) {
      return this.#newBuild ? { causes: ['new build'], forced: false, newBuild: true } : undefined;
    }
    const causes = mergeCauses(
      this.#causes,
      unhandled.flatMap(([, change]) => change.causes),
    );
    return {
      causes,
      forced: this.#forced,
      scheduled: this.#onlyTimer && unhandled.length === 0,
      sighting: this.#observed && { ...this.#observed, since: unhandled[0]?.[1].since },
    };
  }

  clear(): void {
    this.#causes = [];
    this.#forced = false;
    this.#onlyTimer = true;
    this.#newBuild = false;
    this.#changes.clear();
    this.#observed = undefined;
  }
}
