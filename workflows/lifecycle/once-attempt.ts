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
  /** `<service>.<step>`. */
  type: string;
  label: string;
  timeout: number;
  patience: number;
}

export interface AttemptContext {
  /** The seed of the idempotency key of the write with this name. */
  tokenOf(this: void, write: string): string;
  /** Records that a write is about to be sent, and will be over at this time. */
  recordStart(this: void, endsBy: number): Promise<void>;
  now(this: void): number;
}

export class OnceAttempt {
  /** Whether the object may have a record of this attempt. */
  isRecorded = false;
  /** The label of the last write that was started. */
  call: string | undefined;
  /** The name of the first write to an outside system. */
  firstWrite: string | undefined;
  /** The time until which a write that was never answered may still be running. */
  runsUntil = 0;
  readonly #context: AttemptContext;
  readonly #pending = new Set<Promise<unknown>>();
  /** How many writes of each type there have been. */
  readonly #counts = new Map<string, number>();
  #lastStart: Promise<void> = Promise.resolve();
  #unsettled = 0;
  #endsBy = 0;
  /** How many writes are in flight, have succeeded, or have failed in a way that leaves their outcome unknown. */
  #possibleEffects = 0;
  #ended = false;

  constructor(context: AttemptContext) {
    this.#context = context;
  }

  get mayHaveEffect(): boolean {
    return this.#possibleEffects > 0;
  }

  /** Returns the function that makes a write, given its deadline. Only a write that is alone may be interrupted. */
  nextWrite(
    write: Write,
    send: (envelope: Envelope, interruptible: boolean) => Promise<unknown>,
  ): (deadline?: number) => Promise<unknown> {
    // Each type is counted by itself, so that a write keeps its key if another is skipped because it is done already.
    const count = (this.#counts.get(write.type) ?? 0) + 1;
    this.#counts.set(write.type, count);
    const name = `${write.type}#${count}`;
    if (!write.type.startsWith('cluster.')) this.firstWrite ??= name;
    const token = this.#context.tokenOf(name);
    return (deadline = Date.now() + write.patience) => {
      if (this.#ended) throw new TypeError(`"${write.label}" was started after its step had ended; await every write`);
      const result = this.#write(write, deadline, (interruptible) =>
        send({ deadline, token, once: true }, interruptible),
      );
      this.#pending.add(result);
      return result;
    };
  }

  /** Waits for the writes that are still in flight, as when another branch of a `Promise.all` has failed. */
  async end(): Promise<void> {
    this.#ended = true;
    await Promise.allSettled(this.#pending);
  }

  async #write({ label, timeout }: Write, deadline: number, send: (interruptible: boolean) => Promise<unknown>) {
    this.isRecorded = true;
    this.#unsettled++;
    const start = async () => {
      this.call = label;
      this.#endsBy = Math.max(this.#endsBy, deadline + timeout);
      await this.#context.recordStart(this.#endsBy);
      this.#possibleEffects++;
    };
    try {
      // The writes start in turn, so that each knows whether the step can still be given up.
      await (this.#lastStart = this.#lastStart.then(start, start));
      return await this.#send(timeout, () => send(this.#unsettled === 1 && this.#possibleEffects === 1));
    } finally {
      this.#unsettled--;
    }
  }

  async #send(timeout: number, send: () => Promise<unknown>): Promise<unknown> {
    const sentAt = Date.now();
    try {
      return await send();
    } catch (error) {
      if (isNotDone(error) || isCancellation(error)) this.#possibleEffects--;
      // The outside system has not answered, and may be working on the request for as long again.
      if (error instanceof WorkerLostError || Date.now() - sentAt >= timeout)
        this.runsUntil = Math.max(this.runsUntil, this.#context.now() + timeout);
      throw error;
    }
  }
}
