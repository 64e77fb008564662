/**
 * The workflow of every resource: wait until a pass is due, run it, and wait again, until the object is gone.
 *
 * It trusts a signal only to say that a pass is due. What the pass does rests on what it reads.
 */
import { ApplicationFailure, condition, log, setHandler, workflowInfo } from '@temporalio/workflow';
import { apiVersionOf } from '../../resources/kind.ts';
import type { Ref } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import { readChange, readInput } from './messages.ts';
import { changedSignal, reconcileSignal, statusQuery, type Demand, type Input, type Plan } from './protocol.ts';
import { clusterService } from './cluster.ts';
import { Flight } from './pass-runner.ts';
import { Inbox } from './trigger-queue.ts';
import { Journal } from './workflow-state.ts';
import { plan } from './plan.ts';
import { connect } from './steps.ts';
import { TaskBudget } from './task-budget.ts';

/** Replay costs about a millisecond an event, and a worker that takes over fetches and replays the whole run. */
const MAX_HISTORY = { events: 100, bytes: 4_000_000 };

export function workflowFor(controller: Controller): (input: unknown) => Promise<Plan | void> {
  return (given) => {
    const { workflowId } = workflowInfo();
    const input = readInput(controller.name, workflowId, given);
    if (!input) {
      const expected = `${controller.name}/<namespace>/<name>`;
      throw ApplicationFailure.nonRetryable(`the workflow ID ${workflowId} names no resource; expected ${expected}`);
    }
    const ref = { namespace: input.namespace, name: input.name };
    return input.plan ? plan(controller, ref) : new Lifecycle(controller, input).run(input);
  };
}

class Lifecycle {
  readonly #controller: Controller;
  readonly #ref: Ref;
  readonly #journal: Journal;
  readonly #inbox = new Inbox();
  readonly #budget = new TaskBudget();
  #flight: Flight | undefined;

  constructor(controller: Controller, input: Input) {
    this.#controller = controller;
    this.#ref = { namespace: input.namespace, name: input.name };
    this.#journal = new Journal(input);

    // A run that replaces a failed one never gets the signal that woke that run.
    if (workflowInfo().attempt > 1) this.#inbox.force('the previous run failed');
    else if (input.carried?.due) this.#inbox.add(input.carried.due);

    setHandler(reconcileSignal, (reason) => this.#inbox.force(reason), { description: 'Forces a pass' });
    setHandler(changedSignal, (change) => this.#onChange(change), { description: 'Sent by the dispatcher' });
    setHandler(statusQuery, () => this.#journal.status(this.#flight?.phase));

    if (this.#journal.isNew && !this.#due()) this.#inbox.note('started');
  }

  async run({ replacement }: Input): Promise<void> {
    if (replacement) await this.#warnOfReplacement();
    const context = {
      controller: this.#controller,
      ref: this.#ref,
      journal: this.#journal,
      inbox: this.#inbox,
      budget: this.#budget,
    };
    for (;;) {
      await this.#wait();
      const demand = this.#due();
      if (!demand || historyIsLong()) return this.#journal.continueAsNew(demand);

      this.#inbox.clear();
      this.#flight = new Flight(context, demand);
      const managed = await this.#flight.run();
      this.#flight = undefined;

      // A signal that came during the read may be about a new object of this name.
      if (!managed && !this.#due()) return log.info('workflow complete: the object is gone, or no longer managed');
    }
  }

  #due(): Demand | undefined {
    return this.#inbox.peek(this.#journal.state.revision);
  }

  #onChange(payload: unknown): void {
    const change = readChange(payload);
    if (!change) return this.#inbox.note('signalled');
    this.#inbox.notify(change);
    this.#flight?.onChange(change);
  }

  /** The dispatcher has no right to record Events. */
  async #warnOfReplacement(): Promise<void> {
    const { kind } = this.#controller;
    const { uid, reason, message } = this.#journal.state;
    if (!reason || !message) return;
    const about = { apiVersion: apiVersionOf(kind), kind: kind.kind, ...this.#ref, uid };
    await connect(clusterService).event({ about, type: 'Warning', reason, message });
  }

  /** Returns when a pass is due, or when it is time for a new run. */
  async #wait(): Promise<void> {
    const woken = () => this.#due() !== undefined || historyIsLong();
    if (woken()) return;
    this.#journal.publish();
    this.#budget.reset();

    const { nextPassAt, nextCause = 'timer' } = this.#journal.state;
    if (nextPassAt === undefined) return condition(woken);
    // A timer even if the time has come: around local activities `Date.now()` differs in a replay, so it must not decide.
    const delay = Math.max(1, Date.parse(nextPassAt) - Date.now());
    const early = await condition(woken, delay, { summary: nextCause === 'poll' ? 'next poll' : nextCause });
    if (!early) this.#inbox.add({ causes: [nextCause], forced: false, scheduled: true });
  }
}

function historyIsLong(): boolean {
  const { historyLength, historySize } = workflowInfo();
  return historyLength >= MAX_HISTORY.events || historySize >= MAX_HISTORY.bytes;
}
