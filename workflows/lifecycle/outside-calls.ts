/**
 * Cancels a pass's calls to outside systems when an edit has superseded the pass.
 *
 * Guarantees: only the calls are cancelled, never the pass, and a cancelled call throws a `StaleError`.
 * Assumes: an activity that has already sent its write finishes and returns its result, so the pass can record it.
 */
import { CancellationScope, isCancellation } from '@temporalio/workflow';
import { notDone, StaleError } from '../../resources/errors.ts';
import type { Step } from '../api/service.ts';

export class OutsideCalls {
  readonly #isSuperseded: () => boolean;
  readonly #beforeCancel: () => void;
  readonly #inFlight = new Map<CancellationScope, { effect: Step['effect']; result: Promise<unknown> }>();

  constructor(isSuperseded: () => boolean, beforeCancel: () => void) {
    this.#isSuperseded = isSuperseded;
    this.#beforeCancel = beforeCancel;
  }

  async run<T>(label: string, effect: Step['effect'], call: () => Promise<T>): Promise<T> {
    const superseded = () =>
      notDone(new StaleError(`"${label}" was cancelled, because what the pass had read has changed`));
    if (this.#isSuperseded()) {
      this.cancelIfSuperseded();
      throw superseded();
    }

    const [pass, scope] = [CancellationScope.current(), new CancellationScope()];
    const result = scope.run(call);
    this.#inFlight.set(scope, { effect, result });
    try {
      return await result;
    } catch (error) {
      throw isCancellation(error) && scope.consideredCancelled && !pass.consideredCancelled ? superseded() : error;
    } finally {
      this.#inFlight.delete(scope);
    }
  }

  /** Call this after each signal. */
  cancelIfSuperseded(): void {
    const scopes = [...this.#inFlight.keys()].filter((scope) => !scope.consideredCancelled);
    if (scopes.length === 0 || !this.#isSuperseded()) return;
    this.#beforeCancel();
    for (const scope of scopes) scope.cancel();
  }

  /** Waits until the writes in flight have succeeded or failed. */
  async waitForWrites(): Promise<void> {
    const writes = [...this.#inFlight.values()].filter(({ effect }) => effect === 'write');
    await Promise.allSettled(writes.map(({ result }) => result));
  }
}
