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

export class WorkflowSlots implements CustomSlotSupplier<WorkflowSlotInfo> {
  readonly type = 'custom';
  readonly #maxOverdue: number;
  readonly #events = new EventEmitter().setMaxListeners(0);
  /** The local activities that are overdue. */
  readonly #overdue = new Set<{ runId: string; group: string }>();
  #used = 0;

  /** @param cacheSize Each task needs a place in the workflow cache, so overdue ones must leave most of that to others. */
  constructor(cacheSize: number) {
    this.#maxOverdue = Math.ceil(cacheSize / 4);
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

  /** Whether so many activities are overdue that this group, which has one of them, must not risk another. */
  isCrowdedBy(group: string): boolean {
    return this.#overdue.size >= this.#maxOverdue && [...this.#overdue].some((one) => one.group === group);
  }

  /** Runs a local activity. Those of one group are likely to hang together. */
  async watch<T>(runId: string, group: string, activity: () => Promise<T>): Promise<T> {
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
