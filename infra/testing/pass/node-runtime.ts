/**
 * Runs a pass's steps as plain function calls, and records them.
 *
 * Guarantees: as in a workflow, inputs and results go through JSON, an error keeps only its type and its message, and a
 * step gets at most three attempts, or one if it is a write inside `once`. No step is cancelled, expires or times out.
 * Assumes: an instance serves one pass.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import type { KeyedCall } from '../../../activities/call.ts';
import { redactingSecrets } from '../../../activities/kubernetes/secrets.ts';
import { notDone } from '../../../resources/errors.ts';
import { assertPayloadFits } from '../../../resources/payload.ts';
import { idempotencyKeyOf } from '../../../workers/runtime/idempotency-key.ts';
import { failsWithoutEffect } from '../../../workers/runtime/no-effect.ts';
import type { Step } from '../../../workflows/api/service.ts';
import { fromFailure, toFailure } from '../../../workflows/lifecycle/failures.ts';
import type { Enclosure, Runtime, ScheduledStep } from '../../../workflows/lifecycle/runtime.ts';
import type { Clock } from './clock.ts';
import type { LogEntry } from './types.ts';
import { viaJson } from './via-json.ts';

const MAX_ATTEMPTS = 3;
/** Sleeps take no time, so a loop that waits for something that never happens would otherwise spin for ever. */
const MAX_STEPS = 10_000;

/** A step with the function that runs it, or with the reason why the test cannot run it. */
export type Implementation =
  { step: Step; activity(this: void, input: never, call: KeyedCall): unknown } | { missing: string };

const enclosures = new AsyncLocalStorage<Enclosure>();
const never = () => new Promise<never>(() => {});

export class NodeRuntime {
  readonly steps: string[] = [];
  readonly writes: string[] = [];
  readonly log: LogEntry[] = [];
  /** For the steps that the lifecycle takes before and after the controller's code. */
  readonly lifecycle: Runtime;
  readonly #implementations: ReadonlyMap<string, Implementation>;
  readonly #clock: Clock;
  readonly #pendingWrites: Promise<unknown>[] = [];

  /** @param implementations By activity type. */
  constructor(implementations: ReadonlyMap<string, Implementation>, clock: Clock) {
    this.#implementations = implementations;
    this.#clock = clock;
    const runId = randomUUID();
    this.lifecycle = {
      program: () => 'steward',
      runId: () => runId,
      now: () => clock.now,
      schedule: (step) => this.#schedule(step),
      sleep: (milliseconds, label) => (this.steps.push(label), clock.sleep(milliseconds)),
      uninterrupted: (action) => action(),
      within: (enclosure, action) => enclosures.run(enclosure, action),
      enclosure: () => enclosures.getStore(),
      log: (level, message, fields) => void this.log.push(viaJson({ level, message, fields })),
    };
  }

  /**
   * Runs the controller's part of the pass, and waits for its writes. No step of that part starts afterwards.
   * It throws for a mistake in the test, which the controller must not be able to catch.
   */
  async settle<T>(action: (runtime: Runtime) => Promise<T>): Promise<PromiseSettledResult<T>> {
    const mistake = Promise.withResolvers<never>();
    let ended = false;
    const mayStart = (label: string, type?: string) => {
      const implementation = this.#implementations.get(type ?? '');
      if (ended) return false;
      if (implementation && 'missing' in implementation) {
        mistake.reject(new Error(`the pass took the step "${label}", but ${implementation.missing}`));
      } else if (this.steps.length >= MAX_STEPS) {
        mistake.reject(new Error(`the pass has not ended after ${MAX_STEPS} steps; the last one is "${label}"`));
      } else return true;
      ended = true;
      return false;
    };
    const runtime: Runtime = {
      ...this.lifecycle,
      schedule: (step) => (mayStart(step.label, step.type) ? this.#schedule(step) : never()),
      sleep: (milliseconds, label) => (mayStart(label) ? this.lifecycle.sleep(milliseconds, label) : never()),
    };

    const [result] = await Promise.race([Promise.allSettled([action(runtime)]), mistake.promise]);
    ended = true;
    this.#clock.cancelSleeps();
    await Promise.allSettled(this.#pendingWrites);
    return result;
  }

  #schedule(step: ScheduledStep): Promise<unknown> {
    this.steps.push(step.label);
    const result = this.#clock.hold(() => this.#run(step));
    if (step.effect === 'write') this.writes.push(step.label);
    if (step.effect === 'write' && !step.bestEffort) this.#pendingWrites.push(result);
    return result;
  }

  async #run({ type, label, input, envelope, bestEffort }: ScheduledStep): Promise<unknown> {
    const implementation = this.#implementations.get(type);
    if (!implementation || 'missing' in implementation) throw new Error(`there is no activity ${type}`);
    const { step, activity } = implementation;
    const { signal } = new AbortController();
    const idempotencyKey = idempotencyKeyOf(envelope.token ?? randomUUID());
    let progress: unknown;

    for (let attempt = 1; ; attempt++) {
      let hasWritten = progress !== undefined;
      const call: KeyedCall = {
        signal,
        writeSignal: signal,
        idempotencyKey,
        lastCheckpoint: progress,
        checkpoint: (latest) => void (progress = viaJson(latest)),
        checkDeadline: () => void (hasWritten = true),
      };
      try {
        const result = await redactingSecrets(call, async () => activity(viaJson(input) as never, call));
        assertPayloadFits(`the result of "${label}"`, result);
        return viaJson(result);
      } catch (error) {
        if (!hasWritten && failsWithoutEffect(step, error)) notDone(error);
        const failure = toFailure(error, () => !bestEffort && !envelope.once && attempt < MAX_ATTEMPTS);
        if (failure.nonRetryable) throw fromFailure(failure);
      }
    }
  }
}
