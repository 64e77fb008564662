/**
 * A quick comparison for the time of a rolling update, when an old replica may complete a workflow or run its pass with
 * other settings. Nothing says when that replica exits, so the signals are repeated until one gets through.
 */
import { refOf } from '../../resources/object.ts';
import { workflowId } from '../../workflows/lifecycle/protocol.ts';
import { forEachInParallel, signalFor, type ResyncContext } from './resync.ts';

/** How many are signalled in a round, until one of them is handled as this dispatcher expects. */
const PROBES = 10;

export class Takeover {
  readonly #sides: ResyncContext;
  /** The keys that were signalled and are still behind, the longest ago first. */
  readonly #signalled = new Set<string>();

  constructor(sides: ResyncContext) {
    this.#sides = sides;
  }

  async round(): Promise<void> {
    const { controller, objects, workflows, signals } = this.#sides;
    const idOf = (key: string) => workflowId(controller, refOf(key));
    const listed = await workflows.list();
    const behind = new Set(
      [...objects.keys()].filter((key) => listed.get(idOf(key))?.revision !== objects.view(key)?.revision),
    );

    const handled = this.#signalled.difference(behind);
    for (const key of handled) this.#signalled.delete(key);
    const inTurn = [...behind.difference(this.#signalled), ...this.#signalled];

    await forEachInParallel(handled.size > 0 ? inTurn : inTurn.slice(0, PROBES), async (key) => {
      const running = await workflows.find(idOf(key));
      const object = objects.view(key);
      if (!object || running?.revision === object.revision) return;
      this.#signalled.delete(key);
      this.#signalled.add(key);
      if (!running?.busy && !signals.has(idOf(key))) signals.add(signalFor(idOf(key), key, running));
    });
  }
}
