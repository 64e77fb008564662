import { truncate } from '../../resources/event.ts';
import { mergeCauses, type Change, type ObservedObject, type ReconcileRequest } from './protocol.ts';

/** Gathers the reasons for the next pass, and drops the signals that the last one has already answered. */
export class TriggerQueue {
  /** Causes that stand whatever the revision. */
  #causes: string[] = [];
  #forced = false;
  #onlyTimer = true;
  #newBuild = false;
  /**
   * Every revision signalled, not just the last: a replica that lags may follow a new revision with a handled one.
   * They are judged when a pass is over, since one may be the echo of that pass's own write.
   */
  #changes = new Map<string, { causes: string[]; since: number | undefined }>();
  #sighting: ObservedObject | undefined;

  add({ causes, forced, scheduled = false, newBuild, sighting }: ReconcileRequest): void {
    if (newBuild) {
      this.#newBuild = true;
      return;
    }
    this.#onlyTimer &&= scheduled;
    this.#causes = mergeCauses(this.#causes, causes);
    this.#forced ||= forced;
    this.#sighting = sighting ?? this.#sighting;
  }

  note(cause: string): void {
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
    this.#sighting = object;
  }

  /** What calls for a pass, given the revision that the last one handled. */
  peek(handled: string | undefined): ReconcileRequest | undefined {
    const unanswered = [...this.#changes].filter(([revision]) => revision !== handled);
    if (this.#causes.length + unanswered.length === 0) {
      return this.#newBuild ? { causes: ['new build'], forced: false, newBuild: true } : undefined;
    }
    const causes = mergeCauses(
      this.#causes,
      unanswered.flatMap(([, change]) => change.causes),
    );
    return {
      causes,
      forced: this.#forced,
      scheduled: this.#onlyTimer && unanswered.length === 0,
      sighting: this.#sighting && { ...this.#sighting, since: unanswered[0]?.[1].since },
    };
  }

  /** Call it before the pass's first read, which then sees all that the signals so far were about. */
  clear(): void {
    this.#causes = [];
    this.#forced = false;
    this.#onlyTimer = true;
    this.#newBuild = false;
    this.#changes.clear();
    this.#sighting = undefined;
  }
}
