import { deepEqual } from '../../../resources/json.ts';
import type { Entry } from '../../client/listing.ts';
import { statusOf } from '../../client/status.ts';

export interface Change {
  entry: Entry;
  /** Its workflow has ended, or it no longer has a phase that was asked for. */
  gone?: true;
}

/** Tells one list from the last. */
export class Changes {
  readonly #known = new Map<string, { entry: Entry; missed?: boolean }>();

  since(entries: readonly Entry[]): Change[] {
    const listed = new Set(entries.map(({ workflowId }) => workflowId));
    const changes: Change[] = [];
    for (const entry of entries) {
      const known = this.#known.get(entry.workflowId);
      if (!known || !deepEqual(statusOf(known.entry.state), statusOf(entry.state))) changes.push({ entry });
      this.#known.set(entry.workflowId, { entry });
    }
    for (const [id, known] of this.#known) {
      if (listed.has(id) || !known.entry.state) continue;
      // Between two of its runs a workflow is briefly not in the index, so one miss means nothing.
      if (known.missed) {
        changes.push({ entry: known.entry, gone: true });
        this.#known.delete(id);
      }
      known.missed = true;
    }
    return changes;
  }
}
