/** A batch is a set of trials that run concurrently on one stack. */
import { within } from '../../../lib/async.ts';
import { SECOND } from '../../../resources/duration.ts';
import type { TestStack } from '../stack.ts';
import { Trial } from './trial.ts';

/** How long a trial that needs the worker killed waits for the other trials to reach the same point. */
const KILL_DELAY = 4 * SECOND;

export class Batch {
  readonly #stack: TestStack;
  readonly #timeout: number;
  #notYetWaiting = 0;
  #allWaiting = Promise.withResolvers<void>();
  #nextRestart: Promise<void> | undefined;
  #restarted: Promise<void> = Promise.resolve();

  constructor(stack: TestStack, timeout: number) {
    this.#stack = stack;
    this.#timeout = timeout;
  }

  /** Prepares every trial before any starts, so that one trial's fault cannot affect another's preparation. */
  async run<Plan, Result>(
    plans: readonly Plan[],
    prepare: (trial: Trial, plan: Plan) => Promise<void>,
    perform: (trial: Trial, plan: Plan) => Promise<Result>,
  ): Promise<Result[]> {
    const runs = plans.map((plan) => [new Trial(this.#timeout), plan] as const);
    const trials = runs.map(([trial]) => trial);
    this.#notYetWaiting = runs.length;
    this.#stack.onWrite = (write) => trials.find((trial) => trial.owns(write))?.receive(write) ?? write.pass();
    try {
      await all(runs.map((run) => prepare(...run)));
      return await all(runs.map((run) => perform(...run)));
    } finally {
      this.#stack.onWrite = undefined;
      await Promise.all(trials.map((trial) => trial.discard()));
    }
  }

  /** Kills and restarts the worker. That takes seconds, so trials share one restart, and get no reply before it. */
  kill(): Promise<void> {
    if (--this.#notYetWaiting === 0) this.#allWaiting.resolve();
    return (this.#nextRestart ??= this.#restart());
  }

  async #restart(): Promise<void> {
    await Promise.all([within(KILL_DELAY, this.#allWaiting.promise), this.#restarted]);
    this.#nextRestart = undefined;
    await (this.#restarted = this.#stack.restart());
  }
}

/** Like `Promise.all`, but it waits for every task before it throws. */
async function all<T>(tasks: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}
