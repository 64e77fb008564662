/**
 * Fails a pass that waits for a promise that nothing resolves. Otherwise the workflow would look healthy, since no
 * workflow task fails, but would never run another pass.
 *
 * Guarantees: a pass fails after 30 s with no step or sleep in flight. No step starts after the pass has ended.
 * Assumes: every step and sleep goes through `track`.
 */
import { CancellationScope, condition } from '@temporalio/workflow';
import { formatDuration, SECOND } from '../../resources/duration.ts';

const MAX_IDLE = 30 * SECOND;

export class PassGuard {
  #steps = 0;
  #ended = false;

  async track<T>(step: () => Promise<T>): Promise<T> {
    // The other branches of a failed `Promise.all` stop here. Throwing could cause an unhandled rejection.
    if (this.#ended) return new Promise(() => {});
    this.#steps++;
    try {
      return await step();
    } finally {
      this.#steps--;
    }
  }

  async run<T>(pass: () => Promise<T>): Promise<T> {
    const watchdog = new CancellationScope();
    try {
      return await Promise.race([pass(), watchdog.run(() => this.#failWhenHung())]);
    } finally {
      this.#ended = true;
      watchdog.cancel();
    }
  }

  async #failWhenHung(): Promise<never> {
    for (;;) {
      // The SDK checks a condition once immediately, and after that only when all workflow code is blocked.
      let checks = 0;
      await condition(() => checks++ > 0 && this.#steps === 0);
      if (await condition(() => this.#steps > 0, MAX_IDLE, { summary: 'the pass waits for no step' })) continue;
      throw new Error(
        `the pass has waited ${formatDuration(MAX_IDLE)} for a promise that no step or sleep will settle`,
      );
    }
  }
}
