/**
 * Replaces workflows that are stuck. Temporal retries a failing workflow task for ever, and the workflow cannot report
 * that itself. So the dispatcher looks at each one some seconds after signalling it, and again for as long as it is busy.
 *
 * The cause may well be in the object, and would then wedge the next run too. So that run starts as if a pass had just
 * failed: it is `Retrying`, says why, and backs off.
 */
import { pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { refOf, type Ref } from '../../resources/object.ts';
import type { ObservedObject, PassSummary, State } from '../../workflows/lifecycle/protocol.ts';
import { decideRequeue } from '../../workflows/lifecycle/requeue.ts';
import type { Logger } from '../telemetry/log.ts';
import { serverTerminationIn, taskFailureIn, type DescribedWorkflow } from '../temporal/executions.ts';
import type { WorkflowClient } from '../temporal/workflows.ts';

const REPLACED = 'WorkflowReplaced';
const LOOK_AFTER = 5 * SECOND;
/** In a flood every workflow is busy, and looking at them must not add much to Temporal's load. */
const BETWEEN_LOOKS = 50;

export interface WatchdogContext {
  workflows: Pick<WorkflowClient, 'describe' | 'lastEventsOf' | 'replace' | 'terminate'>;
  /** Undefined if there is no such object. */
  view(this: void, key: string): ObservedObject | undefined;
  /** Waits until Temporal can be used. False if the dispatcher was stopped instead. */
  usable(this: void): Promise<boolean>;
  onReplaced(this: void): void;
  log: Logger;
  signal: AbortSignal;
}

export class Watchdog {
  readonly #context: WatchdogContext;
  /** By workflow ID, in the order in which they are due. */
  readonly #watched = new Map<string, { key: string | undefined; dueAt: number }>();

  constructor(context: WatchdogContext) {
    this.#context = context;
  }

  /** @param key Absent for a workflow that has no object. */
  watch(workflowId: string, key: string | undefined): void {
    if (!this.#watched.has(workflowId)) this.#watched.set(workflowId, { key, dueAt: Date.now() + LOOK_AFTER });
  }

  /** For a workflow that was just seen idle. */
  forget(workflowId: string): void {
    this.#watched.delete(workflowId);
  }

  async run(): Promise<void> {
    const { usable, log, signal } = this.#context;
    while (await usable()) {
      const [next] = this.#watched;
      const wait = (next?.[1].dueAt ?? Infinity) - Date.now();
      if (!next || wait > 0) {
        await pause(Math.min(wait, LOOK_AFTER), signal);
        continue;
      }

      const [workflowId, { key }] = next;
      this.#watched.delete(workflowId);
      const busy = await this.#look(workflowId, key).catch((error: unknown) => {
        if (!signal.aborted)
          log.warn({ resource: workflowId, error: messageOf(error) }, 'could not check the workflow');
        return true;
      });
      if (busy) this.watch(workflowId, key);
      await pause(busy ? BETWEEN_LOOKS : 0, signal);
    }
  }

  /** Gives whether it needs another look. */
  async #look(workflowId: string, key: string | undefined): Promise<boolean> {
    const { workflows, view, onReplaced, log } = this.#context;
    const run = await workflows.describe(workflowId);
    if (!run) return false;
    const problem = await this.#problemOf(run);
    // The retry of a replaced run may meet the same fate, and no signal precedes it.
    if (!problem) return !run.terminated && (run.busy || run.state?.reason === REPLACED);

    const message = `its workflow was replaced, because ${problem}`;
    const object = key === undefined ? undefined : view(key);
    if (key === undefined || !object) {
      await workflows.terminate(run, message);
    } else {
      const ref = refOf(key);
      const state = stateAfter(run, ref, object, message);
      await workflows.replace(run, { ...ref, replacement: true, carried: { recent: [state.lastPass] } }, state);
    }
    onReplaced();
    log.warn({ resource: workflowId, runId: run.runId }, message);
    return object !== undefined;
  }

  async #problemOf(run: DescribedWorkflow): Promise<string | undefined> {
    const { workflows } = this.#context;
    if (run.terminated) {
      const reason = serverTerminationIn(await workflows.lastEventsOf(run));
      return reason === undefined ? undefined : `Temporal terminated it: ${reason}`;
    }
    if (run.misplaced) return `it had been started with ${run.misplaced}`;
    const failure = run.taskAttempt && taskFailureIn(await workflows.lastEventsOf(run), run.taskAttempt);
    return failure ? `its tasks kept failing: ${failure}` : undefined;
  }
}

function stateAfter(run: DescribedWorkflow, ref: Ref, { uid, revision, deleting }: ObservedObject, message: string) {
  const old = run.uid === uid ? run.state : undefined;
  const before: State = {
    phase: 'Retrying',
    passes: old?.passes ?? 0,
    // An edit that came meanwhile may have removed the cause, and must not wait out a long backoff.
    failures: old?.revision === revision ? old.failures : 0,
    // The signals that the old run never handled are lost, and one of them may have forced a pass.
    forced: true,
    requestedAt: old?.requestedAt,
  };
  const now = Date.now();
  const { state } = decideRequeue(before, { type: 'failed', reason: REPLACED, message }, { now });
  const lastPass: PassSummary & { duration: number } = {
    startedAt: new Date(now).toISOString(),
    causes: ['replaced'],
    outcome: 'failed',
    reason: state.reason,
    message: state.message,
    duration: 0,
  };
  return { ...state, ref, uid, revision, lastPass, phase: deleting ? 'Deleting' : state.phase } satisfies State;
}
