/**
 * One controller's workflows in Temporal.
 *
 * Guarantees: replicas that signal the same watch event, or replace the same run, do so only once between them.
 * Assumes: Temporal drops a request whose request ID it has already seen.
 */
import { hash, randomUUID } from 'node:crypto';
import { compileRetryPolicy, defaultPayloadConverter, mapToPayloads, msToTs, toPayloads } from '@temporalio/common';
import { SECOND } from '../../resources/duration.ts';
import { refOf } from '../../resources/object.ts';
import { noticeOf } from '../../workflows/lifecycle/notice.ts';
import { changedSignal, MEMO_KEY, NAMESPACE_ATTRIBUTE, PHASE_ATTRIBUTE } from '../../workflows/lifecycle/protocol.ts';
import type { Change, Input, Phase, State } from '../../workflows/lifecycle/protocol.ts';
import type { PendingSignal } from '../dispatcher/signal-queue.ts';
import type { Program } from '../program/program.ts';
import { GRPC, hasCode, ignoreNotFound, type ListOptions, type TemporalClient } from './client.ts';
import { parseDescription, parseListEntry } from './executions.ts';
import type { DescribedWorkflow, HistoryEvent, ListedWorkflow } from './executions.ts';
import { resourcesQuery } from './search-attributes.ts';

/**
 * How long a task stays with a worker that died holding it. Local activities extend it for as long as they run, but a
 * replay does not. It is set when the workflow starts, so every workflow of a controller that may keep long runs has more.
 */
const WORKFLOW_TASK_TIMEOUT = { usual: 3 * SECOND, ofLongRun: 10 * SECOND };
/** A run fails only when new code cannot replay it, so the next run starts without a growing backoff. */
const REPLACE_FAILED_RUNS = compileRetryPolicy({ initialInterval: SECOND, backoffCoefficient: 1 });

/** `WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING` in Temporal's API. */
const TERMINATE_EXISTING = 3;

export class WorkflowClient {
  readonly #temporal: TemporalClient;
  readonly #type: string;
  readonly #taskQueue: string;
  readonly #taskTimeout: number;

  constructor(temporal: TemporalClient, type: string, { name, controllers }: Pick<Program, 'name' | 'controllers'>) {
    const keepsLongRuns = controllers.some((controller) => controller.name === type && 'keepsLongRuns' in controller);
    this.#temporal = temporal;
    this.#type = type;
    this.#taskQueue = name;
    this.#taskTimeout = keepsLongRuns ? WORKFLOW_TASK_TIMEOUT.ofLongRun : WORKFLOW_TASK_TIMEOUT.usual;
  }

  /** Returns the running workflows by ID. Temporal's list lags, so it can have extra or missing entries. */
  async list(options?: ListOptions): Promise<Map<string, ListedWorkflow>> {
    const running = new Map<string, ListedWorkflow>();
    for await (const info of this.#temporal.list(resourcesQuery(this.#taskQueue, [this.#type]), options)) {
      running.set(info.execution?.workflowId ?? '', parseListEntry(info));
    }
    return running;
  }

  /** Counts the workflows that are in one of these phases. The count lags, as the list does. */
  async count(phases: readonly Phase[]): Promise<number> {
    const query = resourcesQuery(this.#taskQueue, [this.#type], phases);
    return (await this.#temporal.callWithBackoff((client) => client.workflow.count(query))).count;
  }

  /** Looks up a workflow directly, so the result is up to date. Returns undefined if the workflow is not running. */
  async find(workflowId: string): Promise<DescribedWorkflow | undefined> {
    const run = await this.describe(workflowId);
    return run?.terminated ? undefined : run;
  }

  /** Like `find`, but also returns a run that was terminated. */
  async describe(workflowId: string): Promise<DescribedWorkflow | undefined> {
    const request = { namespace: this.#temporal.namespace, execution: { workflowId } };
    try {
      const reply = await this.#temporal.call((client) => client.workflowService.describeWorkflowExecution(request));
      return parseDescription(reply, { type: this.#type, taskQueue: this.#taskQueue });
    } catch (error) {
      if (hasCode(error, GRPC.NOT_FOUND)) return undefined;
      throw error;
    }
  }

  /** Returns the last events of the run's history, latest first. */
  async lastEventsOf({ workflowId, runId }: DescribedWorkflow): Promise<HistoryEvent[]> {
    const request = { namespace: this.#temporal.namespace, execution: { workflowId, runId }, maximumPageSize: 200 };
    const { history } = await this.#temporal.call(({ workflowService }) =>
      workflowService.getWorkflowExecutionHistoryReverse(request),
    );
    return history?.events ?? [];
  }

  /** Signals the workflow. If the object exists and the workflow is not running, this also starts it. */
  async signal(pending: PendingSignal, object: Change['object']): Promise<void> {
    const { workflowId, key, causes, resourceVersion, since, transient } = pending;
    const change: Change = { causes, object: object && { ...object, since }, transient };
    if (key === undefined || !object) return this.#signalIfRunning(workflowId, change);

    // The SDK's own `signalWithStart` takes no request ID.
    await this.#temporal.call(({ workflowService, options }) =>
      workflowService.signalWithStartWorkflowExecution({
        ...this.#startRequest(workflowId, refOf(key), 'Reconciling'),
        identity: options.identity,
        requestId: resourceVersion ? uuidOf(workflowId, resourceVersion, object.revision) : randomUUID(),
        signalName: changedSignal.name,
        signalInput: { payloads: toPayloads(defaultPayloadConverter, change) },
      }),
    );
  }

  force(workflowId: string, reason: string): Promise<void> {
    return this.#temporal.force(workflowId, reason).catch(ignoreNotFound);
  }

  announceBuild(workflowId: string, uid: string, deleting: boolean): Promise<void> {
    // Only a 0.1.0 worker reads `object`. Without it, that worker would treat the object as deleted.
    const change: Change = { causes: ['new build'], newBuild: true, object: { uid, deleting, revision: 'new build' } };
    return this.#signalIfRunning(workflowId, change);
  }

  /** Atomically terminates a run and starts one with this state. Replicas that do so concurrently get the same run. */
  async replace({ workflowId, runId }: DescribedWorkflow, input: Input, state: State): Promise<void> {
    // The new run may get stuck too, before it could show a notice itself.
    const notice = noticeOf({ program: this.#taskQueue, controller: { name: this.#type }, ref: input }, state);
    await this.#temporal.call(({ workflowService, options }) =>
      workflowService.startWorkflowExecution({
        ...this.#startRequest(workflowId, { notice, ...input }, state.phase),
        identity: options.identity,
        requestId: uuidOf(workflowId, runId),
        workflowIdConflictPolicy: TERMINATE_EXISTING,
        memo: { fields: mapToPayloads(defaultPayloadConverter, { [MEMO_KEY]: state }) },
      }),
    );
  }

  async terminate({ workflowId, runId }: DescribedWorkflow, reason: string): Promise<void> {
    await this.#temporal
      .call((client) => client.workflow.getHandle(workflowId, runId).terminate(reason))
      .catch(ignoreNotFound);
  }

  async #signalIfRunning(workflowId: string, change: Change): Promise<void> {
    await this.#temporal
      .call((client) => client.workflow.getHandle(workflowId).signal(changedSignal, change))
      .catch(ignoreNotFound);
  }

  #startRequest(workflowId: string, input: Input, phase: Phase) {
    const attributes: Record<string, string> = {
      [PHASE_ATTRIBUTE.name]: phase,
      ...(input.namespace && { [NAMESPACE_ATTRIBUTE.name]: input.namespace }),
    };
    return {
      namespace: this.#temporal.namespace,
      workflowId,
      workflowType: { name: this.#type },
      taskQueue: { name: this.#taskQueue },
      input: { payloads: toPayloads(defaultPayloadConverter, input) },
      workflowTaskTimeout: msToTs(this.#taskTimeout),
      retryPolicy: REPLACE_FAILED_RUNS,
      // Where Temporal has fairness enabled, this gives each controller a fair share of the task queue.
      priority: { fairnessKey: this.#type },
      searchAttributes: { indexedFields: mapToPayloads(defaultPayloadConverter, attributes) },
    };
  }
}

/** Returns the same ID on every replica that saw the same event. Temporal on Cassandra accepts only UUIDs. */
function uuidOf(...parts: string[]): string {
  const hex = hash('sha256', parts.join('\n'));
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');
}
