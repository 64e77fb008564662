/** Runs that go side by side on one stack. */
import { within } from '../../../lib/async.ts';
import { SECOND } from '../../../resources/duration.ts';
import type { TestStack } from '../stack.ts';
import { Trial } from './trial.ts';

/** How long a write that is to kill the worker waits for those of the other runs. */
const GATHERING = 4 * SECOND;

export class Wave {
  readonly #stack: TestStack;
  readonly #timeout: number;
  readonly #trials: Trial[] = [];
  #spared = 0;
  #allStruck = Promise.withResolvers<void>();
  #nextDeath: Promise<void> | undefined;
  #restarted: Promise<void> = Promise.resolve();

  constructor(stack: TestStack, timeout: number) {
    this.#stack = stack;
    this.#timeout = timeout;
  }

  /** All are prepared before any starts, so that one's fault cannot hit another's preparation. */
  async run<Plan, Result>(
    plans: readonly Plan[],
    prepare: (trial: Trial, plan: Plan) => Promise<void>,
    perform: (trial: Trial, plan: Plan) => Promise<Result>,
  ): Promise<Result[]> {
    const runs = plans.map((plan) => [new Trial(this.#timeout), plan] as const);
    this.#trials.push(...runs.map(([trial]) => trial));
    this.#spared = runs.length;
    this.#stack.onWrite = (write) => this.#trials.find((trial) => trial.owns(write))?.onWrite?.(write) ?? write.pass();
    try {
      await all(runs.map((run) => prepare(...run)));
      return await all(runs.map((run) => perform(...run)));
    } finally {
      this.#stack.onWrite = undefined;
      await Promise.all(this.#trials.map((trial) => trial.discard()));
    }
  }

  /** A restart takes seconds, so the runs share one. None gets its reply meanwhile. */
  kill(): Promise<void> {
    if (--this.#spared === 0) this.#allStruck.resolve();
    return (this.#nextDeath ??= this.#die());
  }

  async #die(): Promise<void> {
    await Promise.all([within(GATHERING, this.#allStruck.promise), this.#restarted]);
    this.#nextDeath = undefined;
    await (this.#restarted = this.#stack.restart());
  }
}

/** Unlike `Promise.all`, it leaves nothing running behind a failure. */
async function all<T>(tasks: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}
