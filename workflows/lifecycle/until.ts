/**
 * `pass.until`. It checks once in each pass, and ends the pass as waiting if the check fails. An edit or a deletion is
 * therefore handled at once, and a long wait does not grow one run's history.
 *
 * Guarantees: a timeout counts from the first failed check, whatever passes and restarts come in between.
 * Assumes: the label is the same in each pass.
 */
import { formatDuration, SECOND } from '../../resources/duration.ts';
import { BlockedError } from '../../resources/errors.ts';
import type { UntilOptions } from '../api/durable.ts';
import { assertDurations, assertUsable, type DurableContext } from './durable-context.ts';
import { formatTime } from './notice.ts';
import type { State } from './protocol.ts';
import { NEVER } from './requeue.ts';

/** A label that changes in each pass must not bloat the memo. */
const MAX_WAITS = 50;

export class Waits {
  readonly #context: DurableContext;
  readonly #checked = new Set<string>();
  /** The waits as the pass found them. A check that passes must not restart a later one with the same label. */
  readonly #earlier: State['waits'];

  constructor(context: DurableContext) {
    this.#context = context;
    this.#earlier = context.memory.state.waits;
  }

  async until(label: string, check: () => unknown, { every = 10 * SECOND, timeout = Infinity }: UntilOptions = {}) {
    const { steps, halt, now } = this.#context;
    assertUsable(this.#context, 'until', label);
    assertDurations('until', { every, timeout });
    const value = await steps.runtime.within({ prefix: `until "${label}": ` }, async () => check());

    this.#checked.add(label);
    const since = this.#earlier?.find((wait) => wait.label === label)?.since ?? now();
    this.#keep((other) => other !== label, value ? [] : [{ label, since }]);
    if (value) return value;

    const remaining = since + timeout - now();
    if (remaining <= 0)
      throw new BlockedError('WaitTimedOut', `waited more than ${formatDuration(timeout)} for "${label}"`);
    const isLimited = timeout < NEVER;
    steps.dryRun?.sleep(
      `wait for "${label}", checking every ${formatDuration(every)}${isLimited ? ` for up to ${formatDuration(timeout)}` : ''}`,
    );
    const limit = isLimited && !steps.dryRun ? ` until ${formatTime(new Date(since + timeout).toISOString())}` : '';
    throw halt.with({
      reason: 'AwaitingCondition',
      message: `waiting for "${label}"${limit}`,
      delay: Math.min(every, remaining),
    });
  }

  /** Call this after a pass has converged. A wait that it did not reach is over, so a later one starts afresh. */
  forgetUnchecked(): void {
    this.#keep((label) => this.#checked.has(label));
  }

  #keep(isKept: (label: string) => boolean, added: { label: string; since: number }[] = []): void {
    const { memory } = this.#context;
    const waits = [...(memory.state.waits?.filter(({ label }) => isKept(label)) ?? []), ...added].slice(-MAX_WAITS);
    memory.update({ waits: waits.length > 0 ? waits : undefined });
  }
}
