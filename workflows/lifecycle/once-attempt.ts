/**
 * One run of the step that a controller gave to `once`. It knows whether that step can have had an effect.
 *
 * Guarantees: no write is sent before the object's record says that it has started, and when it is over at the latest.
 * Assumes: the worker sends a write only before its deadline, and reports it as cancelled only if it had no effect.
 */
import { isCancellation } from '@temporalio/workflow';
import { isNotDone, WorkerLostError } from '../../resources/errors.ts';
import type { Envelope } from './protocol.ts';

/** Durations are milliseconds. */
interface Write {
  label: string;
  timeout: number;
  patience: number;
}

export interface AttemptContext {
  /** The seed of the idempotency key of the step's write with this number. */
  tokenOf(this: void, index: number): string;
  /** @param start.isFirst The step has had no effect so far, so it can still be given up. */
  recordStart(this: void, start: { call: string; endsBy: number; isFirst: boolean }): Promise<void>;
  now(this: void): number;
}

export class OnceAttempt {
  /** Whether the object may have a record of this attempt. */
  isRecorded = false;
  /** The label of the last write that was started. */
  call: string | undefined;
  /** The time until which a write whose worker was lost may still be running. */
  runsUntil = 0;
  readonly #context: AttemptContext;
  readonly #pending = new Set<Promise<unknown>>();
  #recording: Promise<unknown> = Promise.resolve();
  #writes = 0;
  #endsBy = 0;
  /** How many writes are in flight, have succeeded, or have failed in a way that leaves their outcome unknown. */
  #possibleEffects = 0;
  #ended = false;

  constructor(context: AttemptContext) {
    this.#context = context;
  }

  /** Whether the step may have had an effect. */
  get hasStarted(): boolean {
    return this.#possibleEffects > 0;
  }

  /** Returns the function that makes a write, given its deadline. */
  nextWrite(write: Write, send: (envelope: Envelope) => Promise<unknown>): (deadline?: number) => Promise<unknown> {
    const token = this.#context.tokenOf(this.#writes++);
    return (deadline = Date.now() + write.patience) => {
      if (this.#ended) throw new TypeError(`"${write.label}" was started after its step had ended; await every write`);
      const result = this.#write(write, deadline, () => send({ deadline, token, once: true }));
      this.#pending.add(result);
      return result;
    };
  }

  /** Waits for the writes that are still in flight, as when another branch of a `Promise.all` has failed. */
  async end(): Promise<void> {
    this.#ended = true;
    await Promise.allSettled(this.#pending);
  }

  async #write({ label, timeout }: Write, deadline: number, send: () => Promise<unknown>): Promise<unknown> {
    this.isRecorded = true;
    this.#endsBy = Math.max(this.#endsBy, deadline + timeout);
    const record = () => this.#context.recordStart({ call: label, endsBy: this.#endsBy, isFirst: !this.hasStarted });
    await (this.#recording = this.#recording.then(record, record));

    this.call = label;
    this.#possibleEffects++;
    try {
      return await send();
    } catch (error) {
      if (isNotDone(error) || isCancellation(error)) this.#possibleEffects--;
      if (error instanceof WorkerLostError) this.runsUntil = Math.max(this.runsUntil, this.#context.now() + timeout);
      throw error;
    }
  }
}
