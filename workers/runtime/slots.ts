/**
 * Decides how many workflow tasks a worker takes. Only a few can run at once, because they share one thread and time
 * out while they wait for it. But a task keeps its slot during a local activity, which a hanging admission webhook can
 * stretch to half a minute. So a task does not count while its local activity is overdue.
 *
 * Guarantees: no slot is handed out while the limit of tasks is reached. Polls that are already open can each add one task.
 * Assumes: every local activity runs through `track`.
 */
import { EventEmitter, once } from 'node:events';
import { performance } from 'node:perf_hooks';
import type { CustomSlotSupplier, SlotPermit, SlotReleaseContext, WorkflowSlotInfo } from '@temporalio/worker';

/**
 * A worker may run as many tasks as it has finished in the last half second, within these bounds. It then stays busy
 * while each call to the API server takes tens of milliseconds, but takes only a few tasks when it is short of CPU.
 */
const RUNNING = { least: 6, most: 16, finishedWithinMs: 500 };
/**
 * A call is overdue after this much time in which the event loop had nothing to do. Otherwise an overloaded worker, on
 * which every call is slow, would take still more tasks. The total time is limited too, because other roles in the
 * process may keep the event loop busy.
 */
const OVERDUE_AFTER_MS = { idle: 250, total: 2000 };

const idleTime = () => performance.eventLoopUtilization().idle;

/** Calls that are likely to hang together. */
export interface CallGroup {
  /** The step and its controller, as in `cluster.create by dns-record`. */
  step: string;
  namespace: string | undefined;
}

export class WorkflowSlots implements CustomSlotSupplier<WorkflowSlotInfo> {
  readonly type = 'custom';
  readonly #cacheSize: number;
  readonly #events = new EventEmitter().setMaxListeners(0);
  /** The local activities that are overdue. */
  readonly #overdue = new Set<{ runId: string; group: CallGroup }>();
  #used = 0;
  /** When the latest tasks ended. */
  #finishedAt: number[] = [];

  /** @param cacheSize Each task needs an entry in the workflow cache, so overdue tasks must not fill the cache. */
  constructor(cacheSize: number) {
    this.#cacheSize = cacheSize;
  }

  /** The number of tasks that have no overdue local activity. */
  get running(): number {
    return this.#used - new Set([...this.#overdue].map(({ runId }) => runId)).size;
  }

  get available(): number {
    const since = Date.now() - RUNNING.finishedWithinMs;
    const limit = Math.max(RUNNING.least, this.#finishedAt.filter((time) => time > since).length);
    return Math.max(0, limit - this.running);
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
    this.#finishedAt = [...this.#finishedAt, Date.now()].slice(-RUNNING.most);
    this.#events.emit('freed');
  }

  /**
   * Whether a call must not be sent because too many like it are overdue. From a quarter of the cache, this applies to
   * the same step in the same namespace. From three quarters, the cause is evidently wider, so it applies in all.
   */
  shouldHoldBack({ step, namespace }: CallGroup): boolean {
    const share = this.#overdue.size / this.#cacheSize;
    if (share < 1 / 4) return false;
    return [...this.#overdue].some(
      ({ group }) => group.step === step && (share >= 3 / 4 || group.namespace === namespace),
    );
  }

  /** Runs a local activity, and records it while it is overdue. */
  async track<T>(runId: string, group: CallGroup, activity: () => Promise<T>): Promise<T> {
    const entry = { runId, group };
    const overdueAt = { idle: idleTime() + OVERDUE_AFTER_MS.idle, total: Date.now() + OVERDUE_AFTER_MS.total };
    const check = () => {
      const left = Math.min(overdueAt.idle - idleTime(), overdueAt.total - Date.now());
      if (left > 0) return void (timer = setTimeout(check, left));
      this.#overdue.add(entry);
      this.#events.emit('freed');
    };
    let timer = setTimeout(check, OVERDUE_AFTER_MS.idle);
    try {
      return await activity();
    } finally {
      clearTimeout(timer);
      this.#overdue.delete(entry);
    }
  }
}
