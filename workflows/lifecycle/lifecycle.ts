/**
 * The workflow of every resource: wait until a pass is due, run it, and wait again, until the object is gone.
 *
 * It trusts a signal only to say that a pass is due. What the pass does rests on what it reads.
 */
import { ApplicationFailure, condition, log, setHandler, workflowInfo } from '@temporalio/workflow';
import { apiVersionOf } from '../../resources/kind.ts';
import type { Ref } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import { clusterService } from './cluster.ts';
import { readChange, readInput } from './messages.ts';
import { PassRunner } from './pass-runner.ts';
import { plan } from './plan.ts';
import { changedSignal, reconcileSignal, statusQuery } from './protocol.ts';
import type { Input, Plan, ReconcileRequest } from './protocol.ts';
import { createServiceClient } from './steps.ts';
import { TaskBudget } from './task-budget.ts';
import { TriggerQueue } from './trigger-queue.ts';
import { WorkflowState } from './workflow-state.ts';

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
  readonly #workflowState: WorkflowState;
  readonly #triggers = new TriggerQueue();
  readonly #budget = new TaskBudget();
  #runner: PassRunner | undefined;

  constructor(controller: Controller, input: Input) {
    this.#controller = controller;
    this.#ref = { namespace: input.namespace, name: input.name };
    this.#workflowState = new WorkflowState(input);

    // A run that replaces a failed one never gets the signal that woke that run.
    if (workflowInfo().attempt > 1) this.#triggers.force('the previous run failed');
    else if (input.carried?.due) this.#triggers.add(input.carried.due);

    setHandler(reconcileSignal, (reason) => this.#triggers.force(reason), { description: 'Forces a pass' });
    setHandler(changedSignal, (change) => this.#onChange(change), { description: 'Sent by the dispatcher' });
    setHandler(statusQuery, () => this.#workflowState.status(this.#runner?.phase));

    if (this.#workflowState.isNew && !this.#due()) this.#triggers.note('started');
  }

  async run({ replacement }: Input): Promise<void> {
    if (replacement) await this.#warnOfReplacement();
    const context = {
      controller: this.#controller,
      ref: this.#ref,
      workflowState: this.#workflowState,
      triggers: this.#triggers,
      budget: this.#budget,
    };
    for (;;) {
      await this.#wait();
      const request = this.#due();
      if (!request || historyIsLong()) return this.#workflowState.continueAsNew(request);

      this.#triggers.clear();
      this.#runner = new PassRunner(context, request);
      const managed = await this.#runner.run();
      this.#runner = undefined;

      // A signal that came during the read may be about a new object of this name.
      if (!managed && !this.#due()) return log.info('workflow complete: the object is gone, or no longer managed');
    }
  }

  #due(): ReconcileRequest | undefined {
    return this.#triggers.peek(this.#workflowState.state.revision);
  }

  #onChange(payload: unknown): void {
    const change = readChange(payload);
    if (!change) return this.#triggers.note('signalled');
    this.#triggers.notify(change);
    this.#runner?.onChange(change);
  }

  /** The dispatcher has no right to record Events. */
  async #warnOfReplacement(): Promise<void> {
    const { kind } = this.#controller;
    const { uid, reason, message } = this.#workflowState.state;
    if (!reason || !message) return;
    const about = { apiVersion: apiVersionOf(kind), kind: kind.kind, ...this.#ref, uid };
    await createServiceClient(clusterService).event({ about, type: 'Warning', reason, message });
  }

  /** Returns when a pass is due, or when it is time for a new run. */
  async #wait(): Promise<void> {
    const woken = () => this.#due() !== undefined || historyIsLong();
    if (woken()) return;
    this.#workflowState.publish();
    this.#budget.reset();

    const { nextPassAt, nextCause = 'timer' } = this.#workflowState.state;
    if (nextPassAt === undefined) return condition(woken);
    // A timer even if the time has come: around local activities `Date.now()` differs in a replay, so it must not decide.
    const delay = Math.max(1, Date.parse(nextPassAt) - Date.now());
    const early = await condition(woken, delay, { summary: nextCause === 'poll' ? 'next poll' : nextCause });
    if (!early) this.#triggers.add({ causes: [nextCause], forced: false, scheduled: true });
  }
}

function historyIsLong(): boolean {
  const { historyLength, historySize } = workflowInfo();
  return historyLength >= MAX_HISTORY.events || historySize >= MAX_HISTORY.bytes;
}
