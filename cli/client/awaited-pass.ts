import { reconcileSignal } from '../../workflows/lifecycle/protocol.ts';
import { decode } from './memo.ts';
import type { HistoryEvent, Pass } from './passes.ts';

/** Finds, in a workflow's events, the pass that answers one `reconcile` signal. */
export class AwaitedPass {
  /** Whether the signal has been seen. Passes that ended before it are ignored. */
  signalled = false;
  readonly #reason: string;
  /** Whether the pass that was running when the signal arrived has ended. Every later pass started after the signal. */
  #earlierPassEnded = false;

  /** @param reason The signal's argument, which must be unique. */
  constructor(reason: string) {
    this.#reason = reason;
  }

  /** @param pass The pass that the event ends, if any. */
  isAnswer(event: HistoryEvent, pass: Pass | undefined): pass is Pass {
    const signal = event.workflowExecutionSignaledEventAttributes;
    this.signalled ||=
      signal?.signalName === reconcileSignal.name && decode(signal.input?.payloads?.[0]) === this.#reason;
    if (!this.signalled) return false;
    // A failed run loses the signal, but the next run starts with a forced pass to make up for that.
    if (event.workflowExecutionFailedEventAttributes) this.#earlierPassEnded = true;
    if (!pass) return false;

    // The causes alone are not enough: their number is limited, so a burst of signals can push this one out.
    const startedAfter = this.#earlierPassEnded || pass.causes.includes(`forced: ${this.#reason}`);
    this.#earlierPassEnded = true;
    // A pass that was cut short does not count, because another follows it.
    const cutShort = pass.outcome === 'waiting' && (pass.reason === 'StaleRead' || pass.reason === 'Interrupted');
    return startedAfter && !cutShort;
  }
}
