/**
 * The workflow of every resource: it waits until a pass is due, runs it, and waits again, until the object is gone.
 *
 * Guarantees: one pass runs at a time. Signals that arrive during a pass are evaluated after it. The state, the timer's
 * deadline and any pending request survive continue-as-new. A problem that lasts is shown in the run's input, and the
 * run that shows it ends when the problem does.
 * Assumes: the dispatcher signals every change. A signal only says that a pass is due: the pass acts on what it reads.
 */
import { CancellationScope, condition, log, patched, setHandler, sleep, workflowInfo } from '@temporalio/workflow';
import { AWAITING_ROLLOUT } from '../../resources/change-policy/kind.ts';
import { SECOND } from '../../resources/duration.ts';
import { truncate } from '../../resources/event.ts';
import { apiVersionOf } from '../../resources/kind.ts';
import type { Ref } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import { clusterService } from './cluster-service.ts';
import { showHealth } from './health.ts';
import { parseChange, parseWakeCause } from './messages.ts';
import { PassRunner, type WorkflowContext } from './pass-runner.ts';
import {
  changedSignal,
  NOTICE_TIMER,
  reconcileSignal,
  statusQuery,
  type Input,
  type ReconcileRequest,
  type State,
} from './protocol.ts';
import { createServiceClient } from './steps.ts';
import { TaskBudget } from './task-budget.ts';
import { TriggerQueue } from './trigger-queue.ts';
import { workflowRuntime } from './workflow-runtime.ts';
import { WorkflowState } from './workflow-state.ts';

/** A worker that does not have the run in its cache must fetch and replay all of it before the next pass. */
const MAX_HISTORY = { events: 100, eventsOfLongRun: 1000, bytes: 4_000_000 };
/**
 * After this many passes for changes, a converged workflow rests in a new run, so that the next change does not wait
 * for their replay. It first waits a moment, because changes come in bursts. Polls do not count, as nobody waits for one.
 */
const REST = { afterPasses: 4, delay: SECOND };
/** A problem that is over sooner, such as a failed call that a retry makes up for, is not worth two new runs. */
const NOTICE_AFTER = 3 * SECOND;
const DURABLE_WAITS = ['AwaitingApproval', 'AwaitingCondition', AWAITING_ROLLOUT, 'OutcomePending'];

export class Lifecycle implements WorkflowContext {
  readonly controller: Controller;
  readonly ref: Ref;
  readonly workflowState: WorkflowState;
  readonly triggers = new TriggerQueue();
  readonly budget = new TaskBudget();
  #runner: PassRunner | undefined;
  #keepsLongRuns = false;
  #passesForChanges = 0;
  /** When to start a run that shows the current problem, if this run does not. */
  #noticeAt: number | undefined;

  constructor(controller: Controller, input: Input) {
    this.controller = controller;
    this.ref = { namespace: input.namespace, name: input.name };
    this.workflowState = new WorkflowState(controller, input);

    // A run that replaces a failed one never gets the signal that woke that run.
    if (workflowInfo().attempt > 1) this.triggers.force('the previous run failed');
    else if (input.carried?.due) this.triggers.add(input.carried.due);

    setHandler(reconcileSignal, (reason) => this.triggers.force(reason), { description: 'Forces a pass' });
    setHandler(changedSignal, (change) => this.#onChange(change), { description: 'Sent by the dispatcher' });
    setHandler(statusQuery, () => this.workflowState.status(this.#runner?.phase));

    if (this.workflowState.isNew && !this.#dueRequest()) this.triggers.addCause('started');
  }

  async run({ replacement }: Input): Promise<void> {
    if (replacement) await this.#warnOfReplacement();
    for (;;) {
      await this.#wait();
      const request = this.#dueRequest();
      if (!request || this.#needsNewRun()) return this.workflowState.continueAsNew(request);

      this.triggers.clear();
      this.#runner = new PassRunner(this, request);
      const managed = await this.#runner.run();
      this.#keepsLongRuns = this.#runner.keepsLongRuns ?? this.#keepsLongRuns;
      this.#runner = undefined;
      if (!request.scheduled) this.#passesForChanges++;
      if (!managed || this.#needsNewRun()) await this.#recordWrites();

      // A signal that arrived during the read may be about a new object with the same name.
      if (managed || this.#dueRequest()) continue;
      if (!this.workflowState.showsProblem)
        return log.info('workflow complete: the object is gone, or no longer managed');
      // The last run stays in the UI, so it must not be one that shows a problem.
      this.workflowState.update({ phase: 'Reconciling', reason: undefined, message: undefined });
      this.triggers.addCause('gone');
    }
  }

  /**
   * Temporal discards a task that ends the run if a signal arrived meanwhile, and a pass's own writes cause such signals.
   * The writes would then be made again, so they are recorded in a task of their own. Version 0.1.0 did not do that.
   */
  async #recordWrites(): Promise<void> {
    if (this.budget.hasWritten && this.workflowState.state.build) await this.budget.startNewTask('record the writes');
  }

  #needsNewRun(): boolean {
    return historyIsLong(this.#keepsLongRuns) || this.workflowState.showsPastProblem;
  }

  /** Histories from version 0.1.0, whose state has no build, never rest. */
  #mayRest(): boolean {
    const { phase, build } = this.workflowState.state;
    return this.#passesForChanges >= REST.afterPasses && phase === 'Converged' && !this.#keepsLongRuns && !!build;
  }

  #dueRequest(): ReconcileRequest | undefined {
    return this.triggers.peek(this.workflowState.state.revision);
  }

  #onChange(payload: unknown): void {
    const change = parseChange(payload);
    if (!change) return this.triggers.addCause(parseWakeCause(payload));
    this.triggers.notify(change);
    this.#runner?.onChange(change);
  }

  /** The workflow writes to the cluster about its replacement, because the dispatcher has no permission to. */
  async #warnOfReplacement(): Promise<void> {
    const { kind } = this.controller;
    const { uid, reason, message } = this.workflowState.state;
    if (!reason || !message) return;
    const about = { apiVersion: apiVersionOf(kind), kind: kind.kind, ...this.ref, uid };
    const cluster = createServiceClient(clusterService, { runtime: workflowRuntime });
    await cluster.event({ about, type: 'Warning', reason, message });
    if (uid)
      await showHealth(cluster, this.controller, {
        ref: this.ref,
        uid,
        health: { phase: 'Retrying', reason, message },
      });
  }

  /** Returns when a pass is due, or when it is time for a new run. */
  async #wait(): Promise<void> {
    const woken = () => this.#dueRequest() !== undefined || this.#needsNewRun();
    if (woken()) return;
    this.workflowState.publish();
    this.budget.reset();

    const { hasUnshownProblem, state } = this.workflowState;
    this.#noticeAt = hasUnshownProblem ? (this.#noticeAt ?? Date.now() + NOTICE_AFTER) : undefined;
    if (this.#mayRest()) {
      await condition(woken, REST.delay, { summary: 'rest in a new run' });
      return;
    }
    // A history from version 0.1.0 has no such timer. A state with a build is not from one, and needs no patch marker.
    if (!this.#noticeAt || !(state.build || patched('notice'))) return this.#waitUntil(woken);
    const noticeDelay = delayUntil(this.#noticeAt);
    await CancellationScope.cancellable(async () => {
      await Promise.race([this.#waitUntil(woken), sleep(noticeDelay, { summary: NOTICE_TIMER })]);
      CancellationScope.current().cancel();
    });
  }

  /** Also returns when the next poll or retry is due. */
  async #waitUntil(woken: () => boolean): Promise<void> {
    const { nextPassAt, nextCause = 'timer' } = this.workflowState.state;
    if (nextPassAt === undefined) return condition(woken);
    const delay = delayUntil(Date.parse(nextPassAt));
    const early = await condition(woken, delay, { summary: timerLabel(this.workflowState.state) });
    if (!early) this.triggers.add({ causes: [nextCause], forced: false, scheduled: true });
  }
}

/** On the Temporal UI's timeline, the timer of a durable step or of an expected wait says what it waits for. */
function timerLabel({ nextCause = 'timer', reason = '', message = '', expected }: State): string {
  if (expected || DURABLE_WAITS.includes(reason)) return truncate(message, 200);
  return nextCause === 'poll' ? 'next poll' : nextCause;
}

/** An overdue timer is set too. Around local activities `Date.now()` differs in a replay, so do not branch on it. */
function delayUntil(time: number): number {
  return Math.max(1, time - Date.now());
}

function historyIsLong(keepsLongRuns: boolean): boolean {
  const { historyLength, historySize } = workflowInfo();
  const maxEvents = keepsLongRuns ? MAX_HISTORY.eventsOfLongRun : MAX_HISTORY.events;
  return historyLength >= maxEvents || historySize >= MAX_HISTORY.bytes;
}
