import PQueue from 'p-queue';
import { backoff } from '../../resources/backoff.ts';
import { SECOND } from '../../resources/duration.ts';
import { mergeCauses } from '../../workflows/lifecycle/protocol.ts';

/** All that has happened to one workflow's object since its last signal. */
export interface PendingSignal {
  workflowId: string;
  /** Absent for a workflow that has no object. */
  key?: string | undefined;
  causes: string[];
  /** Of the last event, by which replicas recognise each other's signals. A list may show an old one again, so gives none. */
  resourceVersion?: string | undefined;
  /** When the first of these events was seen. */
  since?: number | undefined;
  /** It comes from a comparison, and waits behind live changes. */
  background?: boolean | undefined;
  /** A pass has most likely made this change itself, so it is sent only if the workflow turns out not to know of it. */
  selfCaused?: boolean | undefined;
  /** Whether a followed object was created, or deleted. */
  created?: boolean | undefined;
  deleted?: boolean | undefined;
  /** One was created and then deleted. That may bring back the revision that the workflow has handled. */
  transient?: boolean | undefined;
}

/** A workflow that is signalled much faster than this never gets to continue as new. */
const MIN_GAP = 50;
const MAX_IN_FLIGHT = 8;
/** Long enough for most passes to end. */
const ECHO_WAIT = SECOND;

/** Coalesces notices: each workflow has at most one on its way, with a gap after it, and a failed one is sent again. */
export class SignalQueue {
  readonly #send: (pendingSignal: PendingSignal) => Promise<void>;
  readonly #signal: AbortSignal;
  readonly #pending = new Map<string, PendingSignal>();
  /** Workflows with a signal in flight, or in the gap or backoff after one. */
  readonly #busy = new Set<string>();
  readonly #queue = new PQueue({ concurrency: MAX_IN_FLIGHT });
  /** The priority with which each workflow waits in the queue. */
  readonly #queued = new Map<string, number>();
  readonly #failures = new Map<string, number>();
  readonly #echoes = new Map<string, { pendingSignal: PendingSignal; timer: NodeJS.Timeout }>();

  /** @param signal Stops the sending. What is left unsent, another replica or the next comparison makes up for. */
  constructor(send: (pendingSignal: PendingSignal) => Promise<void>, signal: AbortSignal) {
    this.#send = send;
    this.#signal = signal;
  }

  has(workflowId: string): boolean {
    return this.#pending.has(workflowId) || this.#busy.has(workflowId);
  }

  add(pendingSignal: PendingSignal): void {
    if (!pendingSignal.selfCaused) return this.#enqueue(pendingSignal);
    if (this.#echoes.has(pendingSignal.workflowId)) return;
    this.#echoes.set(pendingSignal.workflowId, {
      pendingSignal,
      timer: setTimeout(() => this.#enqueue(pendingSignal), ECHO_WAIT).unref(),
    });
  }

  #enqueue(pendingSignal: PendingSignal): void {
    // A signal brings the latest revision, which covers whatever was held back.
    const echo = this.#echoes.get(pendingSignal.workflowId);
    clearTimeout(echo?.timer);
    this.#echoes.delete(pendingSignal.workflowId);
    const latest = echo ? { ...pendingSignal, ...combineRelated(echo.pendingSignal, pendingSignal) } : pendingSignal;
    this.#pending.set(pendingSignal.workflowId, combine(this.#pending.get(pendingSignal.workflowId), latest));
    this.#offer(pendingSignal.workflowId);
  }

  #offer(workflowId: string): void {
    const pendingSignal = this.#pending.get(workflowId);
    if (!pendingSignal || this.#busy.has(workflowId)) return;
    const [priority, earlier] = [pendingSignal.background ? 0 : 1, this.#queued.get(workflowId)];
    this.#queued.set(workflowId, priority);
    if (earlier === undefined) void this.#queue.add(() => this.#deliver(workflowId), { id: workflowId, priority });
    else if (earlier !== priority) this.#queue.setPriority(workflowId, priority);
  }

  async #deliver(workflowId: string): Promise<void> {
    const pendingSignal = this.#pending.get(workflowId);
    if (!pendingSignal || this.#signal.aborted) return;
    this.#queued.delete(workflowId);
    this.#pending.delete(workflowId);
    this.#busy.add(workflowId);

    let gap = MIN_GAP;
    try {
      await this.#send(pendingSignal);
      this.#failures.delete(workflowId);
    } catch {
      const failures = (this.#failures.get(workflowId) ?? 0) + 1;
      this.#failures.set(workflowId, failures);
      const newer = this.#pending.get(workflowId);
      this.#pending.set(workflowId, newer ? combine(pendingSignal, newer) : pendingSignal);
      gap = backoff(failures, 2 * MIN_GAP, 10 * SECOND);
    }

    setTimeout(() => {
      this.#busy.delete(workflowId);
      this.#offer(workflowId);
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

function combineRelated(
  older: PendingSignal,
  newer: PendingSignal,
): Pick<PendingSignal, 'created' | 'deleted' | 'transient'> {
  return {
    created: older.created || newer.created,
    deleted: older.deleted || newer.deleted,
    transient: older.transient || newer.transient || (older.created && newer.deleted),
  };
}
