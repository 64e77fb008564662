/**
 * Holds a workflow's state, and publishes it to the memo, the search attribute, the query, the UI and the log.
 *
 * Guarantees: only what has changed is upserted, because each upsert adds an event to the history.
 * Assumes: callers `publish` before the workflow waits. Until then, an `update` is not in the memo.
 */
import {
  log,
  makeContinueAsNewFunc,
  setCurrentDetails,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { deepEqual } from '../../resources/json.ts';
import type { Ref } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import { detailsOf } from './details.ts';
import { parseState } from './messages.ts';
import { isSameProblem, noticeOf } from './notice.ts';
import { MEMO_KEY, PHASE_ATTRIBUTE } from './protocol.ts';
import type { Input, Notice, PassSummary, Phase, ReconcileRequest, State, Status } from './protocol.ts';

const RECENT_PASSES = 10;
const NEW: State = { phase: 'Reconciling', passes: 0, failures: 0 };

export class WorkflowState {
  /** True if no earlier run saved a state. */
  readonly isNew: boolean;
  readonly #controller: Controller;
  readonly #ref: Ref;
  /** The notice in this run's input. Only a new run can show another. */
  readonly #shown: Notice | undefined;
  #state: State;
  #recent: PassSummary[];

  constructor(controller: Controller, { namespace, name, carried, notice }: Input) {
    const saved = parseState(workflowInfo().memo);
    this.isNew = saved === undefined;
    this.#controller = controller;
    this.#ref = { namespace, name };
    this.#shown = notice;
    this.#state = saved ?? NEW;
    this.#recent = carried?.recent ?? [];
    // A run that starts with a poll or a retry publishes nothing until that pass ends.
    this.#showDetails(undefined);
  }

  get state(): Readonly<State> {
    return this.#state;
  }

  get showsProblem(): boolean {
    return this.#shown !== undefined;
  }

  /** Whether the run's input shows a problem that is over. */
  get showsPastProblem(): boolean {
    return this.showsProblem && this.#notice === undefined;
  }

  /** Whether there is a problem that the run's input does not show. */
  get hasUnshownProblem(): boolean {
    const notice = this.#notice;
    return notice !== undefined && !isSameProblem(notice, this.#shown);
  }

  get #notice(): Notice | undefined {
    if (this.#state.expected) return undefined;
    return noticeOf({ program: workflowInfo().taskQueue, controller: this.#controller, ref: this.#ref }, this.#state);
  }

  update(changes: Partial<State>): void {
    this.#state = { ...this.#state, ...changes };
  }

  /** An object that was recreated under the same name inherits nothing. */
  identify(uid: string): void {
    if (this.#state.uid !== undefined && this.#state.uid !== uid) [this.#state, this.#recent] = [NEW, []];
    this.update({ uid });
  }

  record(pass: PassSummary, duration: number): void {
    this.update({ lastPass: { ...pass, duration }, idleSince: undefined });
    this.#recent = [...this.#recent, pass].slice(-RECENT_PASSES);
    this.publish();
    const { phase, reason, message, nextPassAt } = this.#state;
    const level = pass.outcome === 'blocked' || pass.outcome === 'failed' ? 'warn' : 'info';
    log[level](`pass ${pass.outcome}`, { causes: pass.causes, phase, reason, detail: message, nextPassAt });
  }

  /** Records that no pass ran, because the object is suspended or waits only for other finalizers. */
  recordIdle(idle: Partial<State>): void {
    const idleSince = (idle.reason === this.#state.reason && this.#state.idleSince) || new Date().toISOString();
    this.update({ ...idle, idleSince, changedAt: undefined });
  }

  /** @param activePhase The phase of the running pass, if there is one. */
  publish(activePhase?: Phase): void {
    const phase = activePhase ?? this.#state.phase;
    this.#showDetails(activePhase);
    const state = { ...this.#state, ref: this.#ref, phase };
    const { memo, typedSearchAttributes } = workflowInfo();
    if (!deepEqual(memo?.[MEMO_KEY], state)) upsertMemo({ [MEMO_KEY]: state });
    if (typedSearchAttributes.get(PHASE_ATTRIBUTE) !== phase)
      upsertSearchAttributes([{ key: PHASE_ATTRIBUTE, value: phase }]);
  }

  status(activePhase: Phase | undefined): Status {
    const { phase, reason, message, passes, failures, nextPassAt } = this.#state;
    const status = { phase, reason, message, passes, failures, recent: this.#recent };
    return activePhase ? { ...status, phase: activePhase } : { ...status, nextPassAt };
  }

  continueAsNew(due: ReconcileRequest | undefined): Promise<never> {
    this.publish();
    const { memo, typedSearchAttributes } = workflowInfo();
    const input: Input = { notice: this.#notice, ...this.#ref, carried: { recent: this.#recent, due } };
    return makeContinueAsNewFunc({ memo, typedSearchAttributes })(input);
  }

  #showDetails(activePhase: Phase | undefined): void {
    setCurrentDetails(detailsOf(this.status(activePhase), this.#state.nextCause, this.#notice));
  }
}
