import { CancellationScope, isCancellation } from '@temporalio/workflow';
import { StaleError } from '../../resources/errors.ts';

/**
 * The outside calls of one pass, which are called off when an edit has made them pointless. Only the calls are
 * cancelled, never the pass: a write that was already sent still returns its result, which the pass may want to record.
 */
export class OutsideCalls {
  readonly #isSuperseded: () => boolean;
  readonly #beforeCancel: () => void;
  readonly #inFlight = new Map<CancellationScope, Promise<unknown>>();

  constructor(isSuperseded: () => boolean, beforeCancel: () => void) {
    this.#isSuperseded = isSuperseded;
    this.#beforeCancel = beforeCancel;
  }

  async run<T>(label: string, call: () => Promise<T>): Promise<T> {
    const calledOff = () => new StaleError(`"${label}" was called off, because what the pass had read has changed`);
    if (this.#isSuperseded()) {
      this.cancelIfSuperseded();
      throw calledOff();
    }

    const [pass, scope] = [CancellationScope.current(), new CancellationScope()];
    const result = scope.run(call);
    this.#inFlight.set(scope, result);
    try {
      return await result;
    } catch (error) {
      throw isCancellation(error) && scope.consideredCancelled && !pass.consideredCancelled ? calledOff() : error;
    } finally {
      this.#inFlight.delete(scope);
    }
  }

  /** Call it after each signal. */
  cancelIfSuperseded(): void {
    const scopes = [...this.#inFlight.keys()].filter((scope) => !scope.consideredCancelled);
    if (scopes.length === 0 || !this.#isSuperseded()) return;
    this.#beforeCancel();
    for (const scope of scopes) scope.cancel();
  }

  /** Waits for those in flight, however they end. */
  async ended(): Promise<void> {
    await Promise.allSettled(this.#inFlight.values());
  }
}
