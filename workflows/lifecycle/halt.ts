/**
 * Ends a pass from inside a durable step, such as an approval that nobody has given yet.
 *
 * Guarantees: the pass ends with that outcome and takes no further step, even if the controller catches the error.
 */
import { isCancellation } from '@temporalio/workflow';
import { StaleError } from '../../resources/errors.ts';
import type { Outcome } from '../api/outcome.ts';

type Waiting = Extract<Outcome, { type: 'waiting' }>;

export class Halt {
  #outcome: Waiting | undefined;

  /** Returns the error to throw. It is a `StaleError` because controllers rethrow that without reporting it. */
  with(outcome: Omit<Waiting, 'type'>): Error {
    this.#outcome ??= { type: 'waiting', ...outcome };
    return new StaleError(`the pass ends here: ${outcome.message}`);
  }

  throwIfHalted(): void {
    if (this.#outcome) throw this.with(this.#outcome);
  }

  async run(action: () => Promise<Outcome>): Promise<Outcome> {
    try {
      const outcome = await action();
      return this.#outcome ?? outcome;
    } catch (error) {
      if (!this.#outcome || isCancellation(error)) throw error;
      return this.#outcome;
    }
  }
}
