/** What `once`, `until` and `approval` share. */
import { commandLine } from '../../resources/command-line.ts';
import { keyOf } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import type { ClusterSteps } from './cluster-service.ts';
import type { Halt } from './halt.ts';
import type { State } from './protocol.ts';
import type { ReadSet } from './read-set.ts';
import type { StepContext } from './steps.ts';

const MAX_NAME = 128;

type Remembered = Pick<State, 'unsaved' | 'waits' | 'approval'>;

/** The part of the workflow's state that one pass leaves for the next. */
export interface PassMemory {
  readonly state: Readonly<Remembered>;
  update(changes: Remembered): void;
}

export interface DurableContext {
  controller: Controller;
  readSet: ReadSet;
  memory: PassMemory;
  halt: Halt;
  /** For the steps that the lifecycle takes on the controller's behalf. */
  steps: StepContext;
  cluster: ClusterSteps;
  /** The pass's time, which is the same in a replay. */
  now(this: void): number;
}

/** Returns a memory that no workflow keeps. */
export function temporaryMemory(): PassMemory {
  const state: Remembered = {};
  return { state, update: (changes) => void Object.assign(state, changes) };
}

/** Throws unless the durable step can be taken here. A controller in plain JavaScript can pass anything. */
export function assertUsable({ steps, halt }: DurableContext, step: string, name: unknown): void {
  if (typeof name !== 'string' || name === '' || name.length > MAX_NAME || !name.isWellFormed()) {
    throw new TypeError(`the first argument of pass.${step} must be text of 1 to ${MAX_NAME} characters`);
  }
  const { attempt, token } = steps.runtime.enclosure() ?? {};
  if (attempt ?? token) {
    throw new TypeError(`pass.${step}("${name}") cannot be called inside pass.once; call it before or after`);
  }
  halt.throwIfHalted();
}

export function assertDurations(step: string, durations: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(durations)) {
    if (typeof value === 'number' && value >= 0) continue;
    throw new TypeError(`${name} of pass.${step} must be a number of milliseconds, but is ${JSON.stringify(value)}`);
  }
}

/** Returns the command that runs a verb on the pass's resource. */
export function commandFor({ controller, readSet, steps }: DurableContext, verb: string, ...flags: string[]): string {
  return commandLine(
    steps.runtime.program(),
    verb,
    `${controller.name}/${keyOf(readSet.own.object.metadata)}`,
    ...flags,
  );
}
