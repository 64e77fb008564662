/** What a worker and its workflow thread send each other. */
import type { WorkflowBundleWithSourceMapAndFilename, WorkflowCreator } from '@temporalio/worker/internal';

export type CreateOptions = Parameters<WorkflowCreator['createWorkflow']>[0];
export type Workflow = Awaited<ReturnType<WorkflowCreator['createWorkflow']>>;
export type Activation = Parameters<Workflow['activate']>[0];
export type Completion = Awaited<ReturnType<Workflow['activate']>>;
export type SinkCalls = Awaited<ReturnType<Workflow['getAndResetSinkCalls']>>;

export interface ThreadOptions {
  bundle: WorkflowBundleWithSourceMapAndFilename;
  activityNames: Set<string>;
  /** How long workflow code may run without waiting for anything, in milliseconds. */
  timeLimit: number;
}

export interface Request {
  runId: string;
  /** The runs that have left the cache since the last request. This run may be among them, if it is created again. */
  evicted: string[];
  /** Set for a run's first activation. */
  create: CreateOptions | undefined;
  activation: Activation;
}

export type Reply = { runId: string; sinkCalls: SinkCalls } & ({ completion: Completion } | { error: unknown });

/** A function cannot be sent to another thread. The sandbox adds its own, and no sink uses them. */
export function withoutFunctions<Info extends CreateOptions['info']>(info: Info): Info {
  return { ...info, unsafe: { ...info.unsafe, now: undefined, random: undefined } };
}
