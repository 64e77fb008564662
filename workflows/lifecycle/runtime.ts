/** What a pass needs from the place where it runs: a workflow, or a test of a single pass. */
import type { Step } from '../api/service.ts';
import type { OnceAttempt } from './once-attempt.ts';
import type { Envelope } from './protocol.ts';

export type LogLevel = 'debug' | 'info' | 'warn' | 'error';

export interface Runtime {
  /** The name of the program's command. */
  program(): string;
  /** Identifies the workflow run. */
  runId(): string;
  /** The time in epoch milliseconds. */
  now(): number;
  /** Runs an activity. It throws a cancellation, or one of the errors in `resources/errors.ts`. */
  schedule(step: ScheduledStep): Promise<unknown>;
  sleep(milliseconds: number, label: string): Promise<void>;
  /** Runs an action that a deletion does not cancel. */
  uninterrupted<T>(action: () => Promise<T>): Promise<T>;
  /** Runs an action, during which `enclosure` returns this one. */
  within<T>(enclosure: Enclosure, action: () => Promise<T>): Promise<T>;
  enclosure(): Enclosure | undefined;
  /** Writes nothing during a replay. */
  log(level: LogLevel, message: string, fields?: Record<string, unknown>): void;
}

/** The durable step whose callback is running. It applies to every step that the callback takes. */
export interface Enclosure {
  /** Goes before each step's label. */
  prefix: string;
  /** The seed of the idempotency key of each read. It is set in the `recover` of `once`. */
  token?: string;
  /** Set in the step of `once`, and not in its `recover`. */
  attempt?: OnceAttempt;
}

/** Durations are milliseconds. */
export interface ScheduledStep extends Pick<Step, 'effect' | 'bestEffort'> {
  /** `<service>.<step>`. */
  type: string;
  /** The program and the role whose task queue takes the step, unless it is local. */
  program: string;
  role: string;
  label: string;
  input: unknown;
  envelope: Envelope;
  local: boolean;
  timeout: number;
  patience: number;
  /** The pass was started by a timer or a new build, and not by a change or a person. */
  background: boolean | undefined;
  /** Receives the activity's outcome before any failure is translated, and returns the step's. */
  unwrap?: ((activity: Promise<unknown>) => Promise<unknown>) | undefined;
}
