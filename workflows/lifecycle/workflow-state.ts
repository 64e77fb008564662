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
import { detailsOf } from './details.ts';
import { readState } from './messages.ts';
import { MEMO_KEY, PHASE_ATTRIBUTE } from './protocol.ts';
import type { Input, PassSummary, Phase, ReconcileRequest, State, Status } from './protocol.ts';

const RECENT_PASSES = 10;
const NEW: State = { phase: 'Reconciling', passes: 0, failures: 0 };

/** A workflow's state, and the places where it shows: the memo, the search attribute, the query, the UI and the log. */
export class WorkflowState {
  /** Whether no earlier run left a state. */
  readonly isNew: boolean;
  readonly #ref: Ref;
  #state: State;
  #recent: PassSummary[];

  constructor({ namespace, name, carried }: Input) {
    const saved = readState(workflowInfo().memo);
    this.isNew = saved === undefined;
    this.#ref = { namespace, name };
    this.#state = saved ?? NEW;
    this.#recent = carried?.recent ?? [];
  }

  get state(): Readonly<State> {
    return this.#state;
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
    this.update({ lastPass: { ...pass, duration } });
    this.#recent = [...this.#recent, pass].slice(-RECENT_PASSES);
    this.publish();
    const { phase, reason, message, nextPassAt } = this.#state;
    const level = pass.outcome === 'blocked' || pass.outcome === 'failed' ? 'warn' : 'info';
    log[level](`pass ${pass.outcome}`, { causes: pass.causes, phase, reason, detail: message, nextPassAt });
  }

  /**
   * Each upsert is an event in the history, so only what changed is written.
   * @param working The phase of the pass in flight, if there is one.
   */
  publish(working?: Phase): void {
    const phase = working ?? this.#state.phase;
    setCurrentDetails(detailsOf(this.status(working), this.#state.nextCause));
    const state = { ...this.#state, ref: this.#ref, phase };
    const { memo, typedSearchAttributes } = workflowInfo();
    if (!deepEqual(memo?.[MEMO_KEY], state)) upsertMemo({ [MEMO_KEY]: state });
    if (typedSearchAttributes.get(PHASE_ATTRIBUTE) !== phase)
      upsertSearchAttributes([{ key: PHASE_ATTRIBUTE, value: phase }]);
  }

  /** @param working The phase of the pass in flight, if there is one. */
  status(working: Phase | undefined): Status {
    const { phase, reason, message, passes, failures, nextPassAt } = this.#state;
    const status = { phase, reason, message, passes, failures, recent: this.#recent };
    return working ? { ...status, phase: working } : { ...status, nextPassAt };
  }

  continueAsNew(due: ReconcileRequest | undefined): Promise<never> {
    this.publish();
    const { memo, typedSearchAttributes } = workflowInfo();
    const input: Input = { ...this.#ref, carried: { recent: this.#recent, due } };
    return makeContinueAsNewFunc({ memo, typedSearchAttributes })(input);
  }
}
