/**
 * The queue of signals to one controller's workflows. It merges the changes to an object that arrive while it waits.
 *
 * Guarantees: each workflow has at most one signal in flight, and a gap after it. A failed signal is retried with
 * backoff. Live changes go before the signals of a resync.
 * Assumes: a resync recovers the signals that are lost when the process stops.
 */
import PQueue from 'p-queue';
import { backoff } from '../../resources/backoff.ts';
import { SECOND } from '../../resources/duration.ts';
import { mergeCauses } from '../../workflows/lifecycle/protocol.ts';

/** Everything that has happened to one workflow's object since its last signal. */
export interface PendingSignal {
  workflowId: string;
  /** Absent for a workflow that has no object. */
  key?: string | undefined;
  causes: string[];
  /** The last watch event's version, which deduplicates replicas' signals. Unset after a list, which may repeat one. */
  resourceVersion?: string | undefined;
  /** When the first of these events was seen, in epoch milliseconds. */
  since?: number | undefined;
  /** The signal comes from a resync, and waits behind live changes. */
  background?: boolean | undefined;
  /** A pass probably made this change itself, so the signal is sent only if the workflow has not seen the change. */
  selfCaused?: boolean | undefined;
  /** Whether a followed object was created, or deleted. */
  created?: boolean | undefined;
  deleted?: boolean | undefined;
  /** A followed object was created and then deleted, which may restore a revision that the workflow has handled. */
  transient?: boolean | undefined;
}

/** A workflow that is signalled much faster than this never gets to continue as new. */
const MIN_GAP = 50;
const MAX_IN_FLIGHT = 8;
/** Long enough for most passes to end. */
const SELF_CAUSED_DELAY = SECOND;

export class SignalQueue {
  readonly #send: (pending: PendingSignal) => Promise<void>;
  readonly #signal: AbortSignal;
  readonly #pending = new Map<string, PendingSignal>();
  /** Workflows with a signal in flight, or in the gap or backoff after one. */
  readonly #busy = new Set<string>();
  readonly #queue = new PQueue({ concurrency: MAX_IN_FLIGHT });
  /** The priority with which each workflow waits in the queue. */
  readonly #queued = new Map<string, number>();
  readonly #failures = new Map<string, number>();
  readonly #delayed = new Map<string, { pending: PendingSignal; timer: NodeJS.Timeout }>();

  /** @param signal Stops the queue. Another replica or the next resync makes up for the signals that are left. */
  constructor(send: (pending: PendingSignal) => Promise<void>, signal: AbortSignal) {
    this.#send = send;
    this.#signal = signal;
  }

  has(workflowId: string): boolean {
    return this.#pending.has(workflowId) || this.#busy.has(workflowId);
  }

  add(pending: PendingSignal): void {
    if (!pending.selfCaused) return this.#enqueue(pending);
    if (this.#delayed.has(pending.workflowId)) return;
    const timer = setTimeout(() => this.#enqueue(pending), SELF_CAUSED_DELAY).unref();
    this.#delayed.set(pending.workflowId, { pending, timer });
  }

  #enqueue(pending: PendingSignal): void {
    const { workflowId } = pending;
    // A signal carries the latest revision, so it replaces a self-caused signal that is being delayed.
    const delayed = this.#delayed.get(workflowId);
    clearTimeout(delayed?.timer);
    this.#delayed.delete(workflowId);
    const latest = delayed ? { ...pending, ...combineRelated(delayed.pending, pending) } : pending;
    this.#pending.set(workflowId, combine(this.#pending.get(workflowId), latest));
    this.#schedule(workflowId);
  }

  #schedule(workflowId: string): void {
    const pending = this.#pending.get(workflowId);
    if (!pending || this.#busy.has(workflowId)) return;
    const [priority, earlier] = [pending.background ? 0 : 1, this.#queued.get(workflowId)];
    this.#queued.set(workflowId, priority);
    if (earlier === undefined) void this.#queue.add(() => this.#deliver(workflowId), { id: workflowId, priority });
    else if (earlier !== priority) this.#queue.setPriority(workflowId, priority);
  }

  async #deliver(workflowId: string): Promise<void> {
    this.#queued.delete(workflowId);
    const pending = this.#pending.get(workflowId);
    if (!pending || this.#signal.aborted) return;
    this.#pending.delete(workflowId);
    this.#busy.add(workflowId);

    let gap = MIN_GAP;
    try {
      await this.#send(pending);
      this.#failures.delete(workflowId);
    } catch {
      const failures = (this.#failures.get(workflowId) ?? 0) + 1;
      this.#failures.set(workflowId, failures);
      const newer = this.#pending.get(workflowId);
      this.#pending.set(workflowId, newer ? combine(pending, newer) : pending);
      gap = backoff(failures, 2 * MIN_GAP, 10 * SECOND);
    }

    setTimeout(() => {
      this.#busy.delete(workflowId);
      this.#schedule(workflowId);
    }, gap).unref();
  }
}

function combine(older: PendingSignal | undefined, newer: PendingSignal): PendingSignal {
  if (!older) return newer;
  return {
    ...newer,
    key: newer.key ?? older.key,
    since: older.since ?? newer.since,
    causes: mergeCauses(older.causes, newer.causes),
    background: older.background && newer.background,
    selfCaused: older.selfCaused && newer.selfCaused,
    ...combineRelated(older, newer),
  };
}

function combineRelated(older: PendingSignal, newer: PendingSignal) {
  return {
    created: older.created || newer.created,
    deleted: older.deleted || newer.deleted,
    transient: older.transient || newer.transient || (older.created && newer.deleted),
  };
}
