/**
 * Replaces stuck workflows. Temporal retries a failing workflow task forever, and the workflow cannot report that. So
 * the watchdog inspects each workflow a few seconds after it is signalled, and again for as long as it is busy.
 *
 * Guarantees: the new run starts as if a pass had just failed. It is `Retrying`, gives the reason, and backs off,
 * because the cause may be in the object and would then make this run stuck too.
 * Assumes: a resync reports the workflows that get stuck without having been signalled.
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
import type { RevisionStore } from './revision-store.ts';

const REPLACED = 'WorkflowReplaced';
const INSPECT_AFTER = 5 * SECOND;
/** During a flood of changes every workflow is busy, and inspecting them must not add much load to Temporal. */
const BETWEEN_INSPECTIONS = 50;

interface WatchdogContext {
  workflows: Pick<WorkflowClient, 'describe' | 'lastEventsOf' | 'replace' | 'terminate'>;
  objects: Pick<RevisionStore, 'observe'>;
  /** Waits until Temporal can be used. Returns false if the dispatcher stops first. */
  waitForTemporal(this: void): Promise<boolean>;
  onReplaced(this: void): void;
  log: Logger;
  signal: AbortSignal;
}

export class Watchdog {
  readonly #context: WatchdogContext;
  /** The workflows to inspect, by ID, in the order in which they are due. */
  readonly #watched = new Map<string, { key: string | undefined; dueAt: number }>();

  constructor(context: WatchdogContext) {
    this.#context = context;
  }

  /** @param key Absent for a workflow that has no object. */
  watch(workflowId: string, key: string | undefined): void {
    if (!this.#watched.has(workflowId)) this.#watched.set(workflowId, { key, dueAt: Date.now() + INSPECT_AFTER });
  }

  /** Cancels the inspection of a workflow that was just seen to be idle. */
  forget(workflowId: string): void {
    this.#watched.delete(workflowId);
  }

  async run(): Promise<void> {
    const { waitForTemporal, log, signal } = this.#context;
    while (await waitForTemporal()) {
      const [next] = this.#watched;
      const wait = (next?.[1].dueAt ?? Infinity) - Date.now();
      if (!next || wait > 0) {
        await pause(Math.min(wait, INSPECT_AFTER), signal);
        continue;
      }

      const [workflowId, { key }] = next;
      this.#watched.delete(workflowId);
      const busy = await this.#inspect(workflowId, key).catch((error: unknown) => {
        if (!signal.aborted)
          log.warn({ resource: workflowId, error: messageOf(error) }, 'could not check the workflow');
        return true;
      });
      if (busy) this.watch(workflowId, key);
      await pause(busy ? BETWEEN_INSPECTIONS : 0, signal);
    }
  }

  /** Replaces the workflow if it is stuck. Returns whether it must be inspected again. */
  async #inspect(workflowId: string, key: string | undefined): Promise<boolean> {
    const { workflows, objects, onReplaced, log } = this.#context;
    const run = await workflows.describe(workflowId);
    if (!run) return false;
    const problem = await this.#problemOf(run);
    // Keep inspecting a replaced run: its retry may get stuck too, and no signal announces that retry.
    if (!problem) return !run.terminated && (run.busy || run.state?.reason === REPLACED);

    const message = `its workflow was replaced, because ${problem}`;
    const object = key === undefined ? undefined : objects.observe(key);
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
    // An edit since then may have removed the cause, so it must not have to wait for a long backoff.
    failures: old?.revision === revision ? old.failures : 0,
    // The signals that the old run never handled are lost, and one of them may have forced a pass.
    forced: true,
    requestedAt: old?.requestedAt,
    since: old?.since,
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
