/**
 * A Temporal worker that talks to its workflow thread once for each activation. The SDK's own worker does so twice, and
 * twice more for each run. This builds on the SDK's internals, which is one reason why its version is pinned.
 *
 * Guarantees: if the thread dies, the worker fails at its next activation, as the SDK's own worker does.
 * Assumes: a run has one activation at a time, and the SDK asks for the sink calls after each.
 */
import { once } from 'node:events';
import { extname } from 'node:path';
import { Worker as Thread } from 'node:worker_threads';
import { UnexpectedError, Worker } from '@temporalio/worker';
import type { WorkflowCreator } from '@temporalio/worker/internal';
import { messageOf } from '../../resources/errors.ts';
import { withoutFunctions } from './messages.ts';
import type { CreateOptions, Reply, Request, SinkCalls, ThreadOptions, Workflow } from './messages.ts';

/** The extension is `.ts` in a checkout and `.js` in the package. */
const THREAD = new URL(`./thread${extname(import.meta.url)}`, import.meta.url);

export class LeanWorker extends Worker {
  protected static override async createWorkflowCreator(
    ...[bundle, options, logger]: Parameters<(typeof Worker)['createWorkflowCreator']>
  ): Promise<WorkflowCreator> {
    // In a debugger, workflows run on the main thread.
    if (options.debugMode) return super.createWorkflowCreator(bundle, options, logger);
    const activityNames = new Set(options.activities.keys());
    return WorkflowThread.start({
      bundle: withoutSources(bundle),
      activityNames,
      timeLimit: options.isolateExecutionTimeoutMs,
    });
  }
}

/** The thread needs the source map only for the places in a stack trace. The sources are most of the bundle's size. */
function withoutSources({ code, sourceMap, filename }: ThreadOptions['bundle']): ThreadOptions['bundle'] {
  const script = code.slice(0, code.lastIndexOf('//# sourceMappingURL='));
  return { code: script, sourceMap: { ...sourceMap, sourcesContent: [] }, filename };
}

class WorkflowThread implements WorkflowCreator {
  readonly #thread: Thread;
  /** The activations that have no reply yet, by run ID. */
  readonly #pending = new Map<string, PromiseWithResolvers<Reply>>();
  readonly #evicted: string[] = [];
  #failure: Error | undefined;

  /** Throws if the bundle cannot be loaded. */
  static async start(workerData: ThreadOptions): Promise<WorkflowThread> {
    const thread = new Thread(THREAD, { workerData });
    await once(thread, 'message');
    return new WorkflowThread(thread);
  }

  private constructor(thread: Thread) {
    this.#thread = thread;
    thread.on('message', (reply: Reply) => {
      this.#pending.get(reply.runId)?.resolve(reply);
      this.#pending.delete(reply.runId);
    });
    thread.on('error', (error) => {
      this.#failure = new UnexpectedError(`the workflow thread failed: ${messageOf(error)}`, error);
      for (const { reject } of this.#pending.values()) reject(this.#failure);
    });
  }

  async createWorkflow(options: CreateOptions): Promise<Workflow> {
    const { runId } = options.info;
    let create: CreateOptions | undefined = { ...options, info: withoutFunctions(options.info) };
    const sinkCalls: SinkCalls = [];
    return {
      activate: async (activation) => {
        const request = { runId, evicted: this.#evicted.splice(0), create, activation };
        create = undefined;
        const reply = await this.#send(request);
        sinkCalls.push(...reply.sinkCalls);
        if ('error' in reply) throw reply.error;
        return reply.completion;
      },
      getAndResetSinkCalls: async () => sinkCalls.splice(0),
      dispose: async () => void this.#evicted.push(runId),
    };
  }

  async destroy(): Promise<void> {
    await this.#thread.terminate();
  }

  #send(request: Request): Promise<Reply> {
    if (this.#failure) throw this.#failure;
    this.#thread.postMessage(request);
    const pending = Promise.withResolvers<Reply>();
    this.#pending.set(request.runId, pending);
    return pending.promise;
  }
}
