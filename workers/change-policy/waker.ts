/**
 * Starts the passes of policies and of their members.
 *
 * Guarantees: each call is followed by a signal that Temporal has accepted, unless the process stops. Signals to one
 * workflow are spaced out, so a thousand members that ask at once start only a few passes.
 */
import { pause } from '../../lib/async.ts';
import { backoff } from '../../resources/backoff.ts';
import { SECOND } from '../../resources/duration.ts';
import type { Ref } from '../../resources/object.ts';
import { workflowId } from '../../workflows/lifecycle/protocol.ts';
import type { ProcessHost } from '../runtime/host.ts';
import { ignoreNotFound } from '../temporal/client.ts';

const MIN_GAP = 200;

export class Waker {
  readonly #host: Pick<ProcessHost, 'force' | 'signal'>;
  /** By workflow ID, the next signal. It is undefined if none has been asked for since the last one. */
  readonly #due = new Map<string, { reason: string; gap: number } | undefined>();

  constructor(host: Pick<ProcessHost, 'force' | 'signal'>) {
    this.#host = host;
  }

  /** @param gap How long the signal after this one has to wait. */
  wake(controller: string, ref: Ref, reason: string, gap = MIN_GAP): void {
    const id = workflowId(controller, ref);
    const isBusy = this.#due.has(id);
    this.#due.set(id, { reason, gap: Math.max(gap, MIN_GAP) });
    if (!isBusy) void this.#send(id, controller, ref);
  }

  async #send(id: string, controller: string, ref: Ref): Promise<void> {
    const { signal } = this.#host;
    let failures = 0;
    for (let next = this.#due.get(id); next && !signal.aborted; next = this.#due.get(id)) {
      this.#due.set(id, undefined);
      try {
        // A workflow that is not running yet starts with a pass.
        await this.#host.force(controller, ref, next.reason).catch(ignoreNotFound);
        failures = 0;
      } catch {
        this.#due.set(id, next);
        failures++;
      }
      await pause(failures > 0 ? backoff(failures, MIN_GAP, 5 * SECOND) : next.gap, signal);
    }
    this.#due.delete(id);
  }
}
