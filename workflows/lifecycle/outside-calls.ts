import { CancellationScope, isCancellation } from '@temporalio/workflow';
import { StaleError } from '../../resources/errors.ts';
import type { Step } from '../api/service.ts';

/**
 * The outside calls of one pass, which are called off when an edit has made them pointless. Only the calls are
 * cancelled, never the pass: a write that was already sent still returns its result, which the pass may want to record.
 */
export class OutsideCalls {
  readonly #isSuperseded: () => boolean;
  readonly #beforeCancel: () => void;
  readonly #inFlight = new Map<CancellationScope, { effect: Step['effect']; result: Promise<unknown> }>();

  constructor(isSuperseded: () => boolean, beforeCancel: () => void) {
    this.#isSuperseded = isSuperseded;
    this.#beforeCancel = beforeCancel;
  }

  async run<T>(label: string, effect: Step['effect'], call: () => Promise<T>): Promise<T> {
    const calledOff = () => new StaleError(`"${label}" was called off, because what the pass had read has changed`);
    if (this.#isSuperseded()) {
      this.cancelIfSuperseded();
      throw calledOff();
    }

    const [pass, scope] = [CancellationScope.current(), new CancellationScope()];
    const result = scope.run(call);
    this.#inFlight.set(scope, { effect, result });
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

  /** Waits for the writes in flight, however they end. */
  async writesEnded(): Promise<void> {
    const writes = [...this.#inFlight.values()].filter(({ effect }) => effect === 'write');
    await Promise.allSettled(writes.map(({ result }) => result));
  }
}
