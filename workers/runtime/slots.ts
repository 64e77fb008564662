/**
 * Decides how many workflow tasks a worker takes. Only a few can run at once, because they share one thread and time out
 * while they wait for it. But a task keeps its slot while a local activity runs, and a hanging admission webhook can make
 * that take half a minute. So a task does not count while its local activity is overdue.
 */
import { EventEmitter, once } from 'node:events';
import type { CustomSlotSupplier, SlotPermit, SlotReleaseContext, WorkflowSlotInfo } from '@temporalio/worker';

/** Pollers stop at this many. The polls that are open by then can still bring one task each. */
const MAX_RUNNING = 6;
/** Milliseconds. */
const OVERDUE = 250;

/** Calls that are likely to hang together. */
export interface Group {
  /** The step and its controller, as in `cluster.create by dns-record`. */
  step: string;
  namespace: string | undefined;
}

export class WorkflowSlots implements CustomSlotSupplier<WorkflowSlotInfo> {
  readonly type = 'custom';
  readonly #cacheSize: number;
  readonly #events = new EventEmitter().setMaxListeners(0);
  /** The local activities that are overdue. */
  readonly #overdue = new Set<{ runId: string; group: Group }>();
  #used = 0;

  /** @param cacheSize Each task needs a place in the workflow cache, so overdue ones must leave most of that to others. */
  constructor(cacheSize: number) {
    this.#cacheSize = cacheSize;
  }

  /** The tasks that count. */
  get running(): number {
    return this.#used - new Set([...this.#overdue].map(({ runId }) => runId)).size;
  }

  get available(): number {
    return Math.max(0, MAX_RUNNING - this.running);
  }

  async reserveSlot(_: unknown, signal: AbortSignal): Promise<SlotPermit> {
    while (this.available === 0) await once(this.#events, 'freed', { signal }).catch(() => signal.throwIfAborted());
    return {};
  }

  tryReserveSlot(): SlotPermit | null {
    return this.available > 0 ? {} : null;
  }

  markSlotUsed(): void {
    this.#used++;
  }

  releaseSlot({ slotInfo }: SlotReleaseContext<WorkflowSlotInfo>): void {
    // A poll that brought no task has no info.
    if (!slotInfo) return;
    this.#used--;
    this.#events.emit('freed');
  }

  /**
   * Whether so many activities are overdue that a group which has one of them must not risk another. If they keep
   * coming, the cause is not in one namespace, and the step is held back in all.
   */
  isCrowdedBy({ step, namespace }: Group): boolean {
    const share = this.#overdue.size / this.#cacheSize;
    if (share < 1 / 4) return false;
    return [...this.#overdue].some(
      ({ group }) => group.step === step && (share >= 3 / 4 || group.namespace === namespace),
    );
  }

  /** Runs a local activity. */
  async watch<T>(runId: string, group: Group, activity: () => Promise<T>): Promise<T> {
    const entry = { runId, group };
    const timer = setTimeout(() => {
      this.#overdue.add(entry);
      this.#events.emit('freed');
    }, OVERDUE);
    try {
      return await activity();
    } finally {
      clearTimeout(timer);
      this.#overdue.delete(entry);
    }
  }
}
