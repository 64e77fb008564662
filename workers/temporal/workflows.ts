import { createHash, randomUUID } from 'node:crypto';
import { compileRetryPolicy, defaultPayloadConverter, mapToPayloads, msToTs, toPayloads } from '@temporalio/common';
import { SECOND } from '../../resources/duration.ts';
import { refOf } from '../../resources/object.ts';
import { changedSignal, MEMO_KEY, NAMESPACE_ATTRIBUTE, PHASE_ATTRIBUTE } from '../../workflows/lifecycle/protocol.ts';
import type { Change, Input, Phase, State } from '../../workflows/lifecycle/protocol.ts';
import type { PendingSignal } from '../dispatcher/signal-queue.ts';
import { GRPC, hasCode, ifMissing, type TemporalClient } from './client.ts';
import { described, listed, type DescribedWorkflow, type HistoryEvent, type ListedWorkflow } from './executions.ts';
import { resourcesQuery } from './search-attributes.ts';

/** How long a task stays with a worker that died holding it. Local activities extend it for as long as they run. */
const WORKFLOW_TASK_TIMEOUT = 3 * SECOND;
/** A run fails only when new code cannot replay it, and then its successor should not wait any longer each time. */
const REPLACE_FAILED_RUNS = compileRetryPolicy({ initialInterval: SECOND, backoffCoefficient: 1 });

/** `WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING` in Temporal's API. */
const TERMINATE_EXISTING = 3;

/** One controller's workflows in Temporal. */
export class WorkflowClient {
  readonly #temporal: TemporalClient;
  readonly #type: string;
  readonly #taskQueue: string;

  constructor(temporal: TemporalClient, type: string, taskQueue: string) {
    this.#temporal = temporal;
    this.#type = type;
    this.#taskQueue = taskQueue;
  }

  /** By workflow ID. Temporal's list lags, so it can be wrong either way. */
  async list(): Promise<Map<string, ListedWorkflow>> {
    const running = new Map<string, ListedWorkflow>();
    for await (const info of this.#temporal.list(resourcesQuery(this.#taskQueue, [this.#type]))) {
      running.set(info.execution?.workflowId ?? '', listed(info));
    }
    return running;
  }

  /** How many are in one of these phases. It lags as the list does. */
  async count(phases: readonly Phase[]): Promise<number> {
    const query = resourcesQuery(this.#taskQueue, [this.#type], phases);
    return (await this.#temporal.callWithBackoff((client) => client.workflow.count(query))).count;
  }

  /** Always up to date. Undefined if it is not running. */
  async find(workflowId: string): Promise<DescribedWorkflow | undefined> {
    const run = await this.describe(workflowId);
    return run?.terminated ? undefined : run;
  }

  /** Like `find`, but it also gives a run that was terminated. */
  async describe(workflowId: string): Promise<DescribedWorkflow | undefined> {
    const request = { namespace: this.#temporal.namespace, execution: { workflowId } };
    try {
      const reply = await this.#temporal.call(({ workflowService }) =>
        workflowService.describeWorkflowExecution(request),
      );
      return described(reply, { type: this.#type, taskQueue: this.#taskQueue });
    } catch (error) {
      if (hasCode(error, GRPC.NOT_FOUND)) return undefined;
      throw error;
    }
  }

  /** The end of its history, latest first. */
  async lastEventsOf({ workflowId, runId }: DescribedWorkflow): Promise<HistoryEvent[]> {
    const request = { namespace: this.#temporal.namespace, execution: { workflowId, runId }, maximumPageSize: 200 };
    const { history } = await this.#temporal.call(({ workflowService }) =>
      workflowService.getWorkflowExecutionHistoryReverse(request),
    );
    return history?.events ?? [];
  }

  /** Starts the workflow if need be, unless there is no object for it. */
  async signal(pendingSignal: PendingSignal, object: Change['object']): Promise<void> {
    const { workflowId, key, causes, resourceVersion, since, transient } = pendingSignal;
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
    return this.#temporal.force(workflowId, reason).catch(ifMissing);
  }

  announceBuild(workflowId: string, uid: string, deleting: boolean): Promise<void> {
    // Only a worker of version 0.1.0 looks at `object`. Without it, that would take the object for deleted.
    const change: Change = { causes: ['new build'], newBuild: true, object: { uid, deleting, revision: 'new build' } };
    return this.#signalIfRunning(workflowId, change);
  }

  /** Terminates a run and starts another with this state, in one step. Replicas that do so at once get the same new run. */
  async replace({ workflowId, runId }: DescribedWorkflow, input: Input, state: State): Promise<void> {
    await this.#temporal.call(({ workflowService, options }) =>
      workflowService.startWorkflowExecution({
        ...this.#startRequest(workflowId, input, state.phase),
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
      .catch(ifMissing);
  }

  async #signalIfRunning(workflowId: string, change: Change): Promise<void> {
    await this.#temporal
      .call((client) => client.workflow.getHandle(workflowId).signal(changedSignal, change))
      .catch(ifMissing);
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
      workflowTaskTimeout: msToTs(WORKFLOW_TASK_TIMEOUT),
      retryPolicy: REPLACE_FAILED_RUNS,
      // Where Temporal has fairness switched on, controllers then take turns on the queue that they share.
      priority: { fairnessKey: this.#type },
      searchAttributes: { indexedFields: mapToPayloads(defaultPayloadConverter, attributes) },
    };
  }
}

/** The same on every replica that saw the same event. Temporal on Cassandra accepts only UUIDs as request IDs. */
function uuidOf(...parts: string[]): string {
  const hex = createHash('sha256').update(parts.join('\n')).digest('hex');
  return hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');
}
