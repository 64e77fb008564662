import { CancellationScope, condition } from '@temporalio/workflow';
import { formatDuration, SECOND } from '../../resources/duration.ts';

const MAX_IDLE = 30 * SECOND;

/**
 * Sees to it that a controller's code ends, and takes no step afterwards.
 *
 * It fails a pass that waits for something other than a step, such as a promise that nothing resolves. No workflow task
 * fails for that and no timer is pending, so the workflow would look healthy, and never run another pass.
 */
export class PassGuard {
  #steps = 0;
  #ended = false;

  async track<T>(step: () => Promise<T>): Promise<T> {
    // The other branches of a `Promise.all` that has failed stop here. An error would have nobody left to catch it.
    if (this.#ended) return new Promise(() => {});
    this.#steps++;
    try {
      return await step();
    } finally {
      this.#steps--;
    }
  }

  async run<T>(pass: () => Promise<T>): Promise<T> {
    const watching = new CancellationScope();
    try {
      return await Promise.race([pass(), watching.run(() => this.#failWhenHung())]);
    } finally {
      this.#ended = true;
      watching.cancel();
    }
  }

  async #failWhenHung(): Promise<never> {
    for (;;) {
      // The SDK tests a condition at once, and from then on only when no code of the workflow can go on.
      let tests = 0;
      await condition(() => tests++ > 0 && this.#steps === 0);
      if (await condition(() => this.#steps > 0, MAX_IDLE, { summary: 'the pass waits for no step' })) continue;
      throw new Error(
        `the pass has waited ${formatDuration(MAX_IDLE)} for a promise that no step or sleep will settle`,
      );
    }
  }
}
