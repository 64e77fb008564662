import type { Call } from '../../activities/call.ts';

/** The role that runs workflows. Its task queue has the program's name, and the others' end in their role's. */
export const CONTROLLER_ROLE = 'controller';

export type Activities = Record<string, (input: never, call: Call) => Promise<unknown>>;

/** A set of activities as workflows see it. The worker's half is in `workers/program/provider.ts`. */
export interface Service<A extends Activities = Activities> {
  /** Each activity's type is `<name>.<step>`. */
  name: string;
  role: string;
  steps: { [Name in keyof A]: Step<Parameters<A[Name]>[0]> };
  /** Never set: it carries the activities' types. */
  readonly activities?: A;
}

export interface Step<Input = never> extends StepOptions {
  effect: 'read' | 'write';
  /** The step's label in the Temporal UI. */
  describe(input: Input): string;
}

export interface StepOptions {
  /** Runs in the workflow's own worker, which is several times faster. For quick calls in the `controller` role. */
  local?: boolean;
  /** The longest that one attempt may run. */
  timeout?: number;
  /** How long the step may wait for a worker, and how old the pass's read may be when a write is sent. */
  patience?: number;
  /** One attempt, whose failure is logged and does not fail the pass. For steps that return nothing. */
  bestEffort?: boolean;
  /** The pass uses neither the result of this write nor reads what it changed. A plan stops at any other write. */
  planGoesOn?: boolean;
  /**
   * This write has no effect until it calls `checkDeadline`, as when it downloads first. Until then, an edit of the
   * object aborts its `signal`. By default an edit lets a write that has started run on.
   */
  interruptible?: boolean;
}

/** What a pass calls. */
export type Client<S> =
  S extends Service<infer A> ? { [Name in keyof A]: (input: Parameters<A[Name]>[0]) => ReturnType<A[Name]> } : never;

export function defineService<A extends Activities>(service: Service<A>): Service<A> {
  return service;
}

export function read<Input>(describe: (input: Input) => string, options?: StepOptions): Step<Input> {
  return { effect: 'read', describe, ...options };
}

export function write<Input>(describe: (input: Input) => string, options?: StepOptions): Step<Input> {
  return { effect: 'write', describe, ...options };
}
