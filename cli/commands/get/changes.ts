import { deepEqual } from '../../../resources/json.ts';
import type { Entry } from '../../client/listing.ts';
import { statusOf } from '../../client/status.ts';

export interface Change {
  entry: Entry;
  /** The workflow has ended, or its phase no longer matches `--phase`. */
  gone?: true;
}

const shown = ({ state, unseenChange }: Entry) => [statusOf(state), unseenChange];

/** Finds what changed between one list and the next. */
export class Changes {
  readonly #known = new Map<string, { entry: Entry; missed?: boolean }>();

  since(entries: readonly Entry[]): Change[] {
    // An object whose workflow was in the last list, and is not in this one, counts as a miss of that workflow.
    const present = entries.filter(({ workflowId, state }) => state ?? !this.#known.get(workflowId)?.entry.state);
    const listed = new Set(present.map(({ workflowId }) => workflowId));
    const changes: Change[] = [];
    for (const entry of present) {
      const known = this.#known.get(entry.workflowId);
      // While the objects cannot be read, an unseen change must not appear to have been handled.
      if (entry.unchecked && known?.entry.unseenChange) continue;
      if (!known || !deepEqual(shown(known.entry), shown(entry))) changes.push({ entry });
      this.#known.set(entry.workflowId, { entry });
    }
    for (const [id, known] of this.#known) {
      if (listed.has(id) || !known.entry.state) continue;
      // A workflow briefly drops out of the visibility store between two runs, so one miss is ignored.
      if (known.missed) {
        changes.push({ entry: known.entry, gone: true });
        this.#known.delete(id);
      }
      known.missed = true;
    }
    return changes;
  }
}
