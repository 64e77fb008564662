import type { KeyedCall } from '../../activities/call.ts';

/** The role that runs workflows. Its task queue is `<program>`, and that of any other role is `<program>-<role>`. */
export const CONTROLLER_ROLE = 'controller';

/** A service's implementation: for each step, an idempotent function of one JSON value and a `Call`. */
export type Activities = Record<string, (input: never, call: KeyedCall) => Promise<unknown>>;

/** Declares the steps that a pass can call on an outside system. A `Provider` implements them as activities. */
export interface Service<A extends Activities = Activities> {
  /** The service's name. Each activity's type is `<name>.<step>`. */
  name: string;
  /** The role whose workers run the steps. Each role has its own task queue, so it can have its own credentials. */
  role: string;
  /** A `read(…)`, a `write(…)` or a `preview(…)` for each activity. */
  steps: { [Name in keyof A]: Step<Parameters<A[Name]>[0], Awaited<ReturnType<A[Name]>>> };
  /** Never set this. It only carries the activities' types. */
  readonly activities?: A;
}

/** Declares one activity of a service. Use `read`, `write` or `preview` to make one. */
export interface Step<Input = never, Result = unknown> extends StepOptions<Result> {
  /** A plan runs reads, but only describes writes. */
  effect: 'read' | 'write';
  /** True for a step that `preview` made. */
  isPreview?: boolean;
  /** Returns the step's label for the Temporal UI, plans and errors. It is truncated to 200 characters. */
  describe(input: Input): string;
}

/** The options of `read` and `write`. The boolean ones are false by default. */
export interface StepOptions<Result = unknown> {
  /** Runs the step as a local activity, which is several times faster. For quick calls in the `controller` role. */
  local?: boolean;
  /** How long one attempt may run, in milliseconds. Default: 1 minute, or 10 seconds for a local step. */
  timeout?: number;
  /**
   * Sets two limits, in milliseconds. One is how long the step may wait on its task queue for a worker. The other is
   * how long after the pass read its object a write may still be sent: after that, `call.checkDeadline()` throws.
   * Default: 1 minute, or 30 seconds for a local step.
   */
  patience?: number;
  /** Makes one attempt, and only logs a failure instead of failing the pass. Use it for steps that return nothing. */
  bestEffort?: boolean;
  /** Lets a plan continue after this write. Set it if the pass neither uses the result nor reads what was changed. */
  planGoesOn?: boolean;
  /**
   * Set this if the write has no effect until it calls `checkDeadline`, for example because it downloads first. Until
   * then, an edit of the object aborts its `signal`. By default, an edit does not abort a write that has started.
   */
  interruptible?: boolean;
  /**
   * For a step that returns its failures instead of throwing them. Returns the error that a result stands for, or
   * undefined if the step succeeded. Metrics and traces then count the attempt as if it had thrown that error. The pass
   * still gets the result, and the step is not retried.
   */
  errorIn?(result: Result): Error | undefined;
  /** @internal Runs the step in this program, which may be another than the workflow's, on behalf of this controller. */
  delegate?(input: never): { program: string; controller: string };
}

/** A service as a pass calls it: one async function for each step. */
export type Client<S> =
  S extends Service<infer A> ? { [Name in keyof A]: (input: Parameters<A[Name]>[0]) => ReturnType<A[Name]> } : never;

/** Declares a service. Pass the type of its activities as `A`, so that inputs and results are type-checked. */
export function defineService<A extends Activities>(service: Service<A>): Service<A> {
  return service;
}

/** Declares a step that changes nothing, so plans run it too. `describe` returns its label. */
export function read<Input, Result = unknown>(
  describe: (input: Input) => string,
  options?: StepOptions<Result>,
): Step<Input, Result> {
  return { effect: 'read', describe, ...options };
}

/** Declares a step that changes something, so plans only list it. `describe` returns its label. */
export function write<Input, Result = unknown>(
  describe: (input: Input) => string,
  options?: StepOptions<Result>,
): Step<Input, Result> {
  return { effect: 'write', describe, ...options };
}

/**
 * Declares a read that only `steward plan` runs, to show in detail what a later write would do. Its activity returns a
 * list of `PlannedStep`, which is added to the plan. In any other pass, the step does nothing and returns an empty list.
 */
export function preview<Input>(describe: (input: Input) => string, options?: StepOptions): Step<Input> {
  return { ...read(describe, options), isPreview: true };
}
