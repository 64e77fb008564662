/**
 * The Temporal client that the dispatcher, the workers and the CLI share. It connects on first use.
 *
 * Guarantees: every call has a deadline. Only `callWithBackoff` retries, and only when it is rate-limited.
 * Assumes: callers handle every other error, including an outage.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import {
  Client,
  Connection,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
  type WorkflowStartOptions,
} from '@temporalio/client';
import { backoff } from '../../resources/backoff.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { changedSignal, reconcileSignal, type Wake } from '../../workflows/lifecycle/protocol.ts';
import type { TemporalSettings } from '../config/settings.ts';
import type { Pacer } from './pacer.ts';
import { clientRoute } from './proxy.ts';

export const GRPC = {
  INVALID_ARGUMENT: 3,
  DEADLINE_EXCEEDED: 4,
  NOT_FOUND: 5,
  ALREADY_EXISTS: 6,
  RESOURCE_EXHAUSTED: 8,
  UNAVAILABLE: 14,
} as const;

const CALL_TIMEOUT = 10 * SECOND;
const LIST_TIMEOUT = 30 * SECOND;
/** Nothing else in the process runs while it decodes a page. */
const PAGE_SIZE = { usual: 1000, paced: 250 };
const MAX_REPLY_BYTES = 128 * 1024 * 1024;
/** `TaskQueueType` in Temporal's API. */
const TASK_QUEUE_TYPE = { workflow: 1, activity: 2 } as const;
/** An idle worker polls once a minute, when its long poll ends. Temporal lists a dead worker for five minutes. */
export const MAX_POLLER_SILENCE = 90 * SECOND;

/** The start delay of a lasting marker. Temporal creates no task before it ends, so no task queue shows a backlog. */
export const NEVER = '36500d';

export interface Poller {
  identity: string;
  sinceLastPoll: number;
}

export type Action<T> = (client: Client, connection: Connection) => Promise<T>;

export interface ListOptions {
  /** Makes each request. Default: `callWithBackoff`. */
  call?: <T>(action: Action<T>) => Promise<T>;
  /** Spaces out the pages of a list that nobody waits for. */
  pacer?: Pacer | undefined;
  /** Makes the list throw instead of requesting another page. */
  signal?: AbortSignal;
}

/** Whether the error, or one that it wraps, is a gRPC reply with this code. */
export function hasCode(error: unknown, code: number): boolean {
  if (isGrpcServiceError(error)) return Number(error.code) === code;
  return error instanceof Error && hasCode(error.cause, code);
}

/** gRPC uses the same code for a message that is too large, which waiting does not fix. */
export function isRateLimited(error: unknown): boolean {
  return hasCode(error, GRPC.RESOURCE_EXHAUSTED) && !/larger than max/.test(messageOf(error));
}

export function ignoreNotFound(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError) return undefined;
  throw error;
}

export class TemporalClient {
  readonly address: string;
  readonly namespace: string;
  readonly #connection: Connection;
  readonly #client: Client;

  constructor({ namespace, connection: { proxy, ...connection } }: TemporalSettings) {
    this.address = connection.address;
    this.namespace = namespace;
    const { address, channelArgs } = clientRoute(connection.address, proxy);
    this.#connection = Connection.lazy({
      ...connection,
      address,
      interceptors: [],
      channelArgs: {
        ...channelArgs,
        // By default gRPC waits up to two minutes before it tries a server that was down.
        'grpc.max_reconnect_backoff_ms': 2 * SECOND,
        // The SDK sets this limit under a name that gRPC ignores, and a page of workflows can exceed the default 4 MiB.
        'grpc.max_receive_message_length': MAX_REPLY_BYTES,
      },
    });
    this.#client = new Client({ connection: this.#connection, namespace });
  }

  call<T>(action: Action<T>, timeout = CALL_TIMEOUT): Promise<T> {
    return this.#connection.withDeadline(Date.now() + timeout, () => action(this.#client, this.#connection));
  }

  /**
   * Like `call`, but repeats the action while Temporal's rate limit rejects it, for up to `timeout` in total. By
   * default a namespace allows 10 visibility calls per second. Request one page per action, or a retry restarts the
   * list.
   */
  async callWithBackoff<T>(action: Action<T>, timeout = CALL_TIMEOUT): Promise<T> {
    const deadline = Date.now() + timeout;
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.call(action, deadline - Date.now());
      } catch (error) {
        const delay = backoff(attempt, 100, 2 * SECOND);
        if (!isRateLimited(error) || Date.now() + delay > deadline) throw error;
        await sleep(delay);
      }
    }
  }

  /**
   * Lists the workflows that match a query. The visibility store lags, so the list can have extra or missing entries.
   */
  async *list(
    query: string,
    { call = (action) => this.callWithBackoff(action, LIST_TIMEOUT), pacer, signal }: ListOptions = {},
  ) {
    const pageSize = pacer ? PAGE_SIZE.paced : PAGE_SIZE.usual;
    let nextPageToken: Uint8Array | undefined;
    do {
      await pacer?.next();
      signal?.throwIfAborted();
      const request = { namespace: this.namespace, query, pageSize, nextPageToken };
      const page = await call(({ workflowService }) => workflowService.listWorkflowExecutions(request));
      yield* page.executions;
      nextPageToken = page.nextPageToken;
    } while (nextPageToken?.length);
  }

  /** Returns the workers that have polled a task queue, with the milliseconds since each one's last poll. */
  async pollers(name: string, type: keyof typeof TASK_QUEUE_TYPE): Promise<Poller[]> {
    const { pollers } = await this.#describeTaskQueue(name, type);
    return pollers.map(({ identity, lastAccessTime }) => ({
      identity: identity ?? '',
      sinceLastPoll: Math.max(0, Date.now() - Number(lastAccessTime?.seconds ?? 0) * SECOND),
    }));
  }

  /** Returns Temporal's estimate of how many tasks wait on a task queue, or undefined if the server gives none. */
  async backlog(name: string, type: keyof typeof TASK_QUEUE_TYPE): Promise<number | undefined> {
    const { stats } = await this.#describeTaskQueue(name, type, { reportStats: true });
    return stats ? Number(stats.approximateBacklogCount ?? 0) : undefined;
  }

  #describeTaskQueue(name: string, type: keyof typeof TASK_QUEUE_TYPE, options?: { reportStats: boolean }) {
    const queue = { namespace: this.namespace, taskQueue: { name }, taskQueueType: TASK_QUEUE_TYPE[type] };
    return this.callWithBackoff(({ workflowService }) => workflowService.describeTaskQueue({ ...queue, ...options }));
  }

  /** Returns undefined unless the workflow is running. */
  async describeRunning({ workflowId, runId }: { workflowId: string; runId?: string }) {
    const describe = (client: Client) => client.workflow.getHandle(workflowId, runId).describe();
    const run = await this.call(describe).catch(ignoreNotFound);
    return run?.status.name === 'RUNNING' ? run : undefined;
  }

  /** Starts a workflow that no worker runs, as a shared marker. Returns undefined if one with this ID is open. */
  async startMarker(name: string, options: Omit<WorkflowStartOptions, 'workflowId' | 'taskQueue'>) {
    try {
      return await this.call(({ workflow }) => workflow.start(name, { workflowId: name, taskQueue: name, ...options }));
    } catch (error) {
      if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
      throw error;
    }
  }

  /** Forces a pass. Throws a `WorkflowNotFoundError` if the workflow is not running. */
  force(workflowId: string, reason: string): Promise<void> {
    return this.call((client) => client.workflow.getHandle(workflowId).signal(reconcileSignal, reason));
  }

  /** Asks for a pass that is not forced, if the workflow is running. */
  async wake(workflowId: string, cause: string): Promise<void> {
    const wake: Wake = { wake: cause };
    await this.call((client) => client.workflow.getHandle(workflowId).signal(changedSignal, wake)).catch(
      ignoreNotFound,
    );
  }

  async probe(): Promise<void> {
    const { namespace } = this;
    try {
      await this.call((client) => client.workflowService.describeNamespace({ namespace }), 5 * SECOND);
    } catch (error) {
      if (hasCode(error, GRPC.NOT_FOUND))
        throw new Error(`the namespace ${namespace} does not exist at ${this.address}`);
      const detail = isGrpcServiceError(error) ? error.details : messageOf(error);
      throw new Error(`unreachable at ${this.address}: ${detail.replace(/\.? Resolution note:.*/s, '')}`);
    }
  }

  close(): Promise<void> {
    return this.#connection.close();
  }
}
