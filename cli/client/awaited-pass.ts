import { reconcileSignal } from '../../workflows/lifecycle/protocol.ts';
import { decode } from './memo.ts';
import { isSuperseded, type HistoryEvent, type Pass } from './passes.ts';

/** Picks the pass that answers one `reconcile` signal out of a workflow's events. */
export class AwaitedPass {
  /** Whether the signal has been seen. What came before it is none of its business. */
  signalled = false;
  readonly #reason: string;
  /** The pass that was in flight when the signal came is over, so any pass from here on started after it. */
  #clear = false;

  /** @param reason The signal's argument, which no other signal has. */
  constructor(reason: string) {
    this.#reason = reason;
  }

  /** @param pass The one that the event ends. */
  isAnswer(event: HistoryEvent, pass: Pass | undefined): pass is Pass {
    const signal = event.workflowExecutionSignaledEventAttributes;
    this.signalled ||=
      signal?.signalName === reconcileSignal.name && decode(signal.input?.payloads?.[0]) === this.#reason;
    if (!this.signalled) return false;
    // The signal is lost with the run, whose successor starts with a forced pass for that very reason.
    if (event.workflowExecutionFailedEventAttributes) this.#clear = true;
    if (!pass) return false;

    // The cause alone would not do: a storm of signals can crowd it out.
    const after = this.#clear || pass.causes.includes(`forced: ${this.#reason}`);
    this.#clear = true;
    return after && !isSuperseded(pass);
  }
}
