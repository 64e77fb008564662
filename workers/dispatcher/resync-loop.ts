/**
 * Decides when one controller's resyncs run, and which kind of resync to use.
 *
 * Guarantees: a resync starts only while Temporal and every watch work, and one follows each outage of Temporal.
 * Only a routine resync is paced, and it speeds up as soon as there is a reason to expect missed changes.
 * Assumes: the dispatcher calls `trigger` when it has listed a kind again.
 */
import { pause } from '../../lib/async.ts';
import { backoff } from '../../resources/backoff.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import type { Check } from '../telemetry/health.ts';
import type { Logger } from '../telemetry/log.ts';
import { Pacer } from '../temporal/pacer.ts';
import { resync, resyncWithoutList, type ResyncContext, type Snapshot } from './resync.ts';
import { takeoverRound, type OldReplicas } from './takeover.ts';

const TAKEOVER_INTERVAL = 3 * SECOND;

interface LoopContext extends ResyncContext {
  interval: number;
  /** The checks of the controller's watches. Each passes while its watch works, once the objects have been listed. */
  watches: readonly Check[];
  /** Waits until Temporal can be used. Returns false if the dispatcher stops first. */
  waitForTemporal(this: void): Promise<boolean>;
  /** Returns a signal that is aborted by Temporal's next outage. */
  untilOutage(this: void): AbortSignal;
  onResynced(this: void, snapshot: Snapshot): void;
  log: Logger;
}

export class ResyncLoop {
  readonly #context: LoopContext;
  #trigger = new AbortController();
  #urgentTrigger = new AbortController();
  /** True if, since the last resync, a kind was listed again, Temporal was down, or a takeover round failed. */
  #mayHaveMissed = true;

  constructor(context: LoopContext) {
    this.#context = context;
  }

  /** Starts the next resync early. */
  trigger({ isUrgent }: { isUrgent: boolean }): void {
    this.#trigger.abort();
    if (isUrgent) this.#urgentTrigger.abort();
  }

  async run(): Promise<void> {
    const { interval, untilOutage, onResynced, log, signal } = this.#context;
    let [round, failures] = [0, 0];
    let isUrgent = true;
    let urgency: AbortSignal | undefined;

    while (await this.#ready()) {
      isUrgent ||= urgency?.aborted === true;
      [this.#trigger, this.#urgentTrigger] = [new AbortController(), new AbortController()];
      const outage = untilOutage();
      urgency = AbortSignal.any([outage, this.#urgentTrigger.signal]);
      try {
        const { found, snapshot } = await resync(this.#context, round++, isUrgent ? undefined : new Pacer(urgency));
        [failures, isUrgent, this.#mayHaveMissed] = [0, false, false];
        onResynced(snapshot);
        const notable = round === 1 || found.missing + found.behind + found.orphaned + found.restored > 0;
        log[notable ? 'info' : 'debug'](found, 'compared the cluster with Temporal');
      } catch (error) {
        if (signal.aborted) return;
        log.warn({ error: messageOf(error) }, 'could not compare the cluster with Temporal');
        failures++;
        await this.#resyncWithoutList();
      }
      const interruption = AbortSignal.any([outage, this.#trigger.signal]);
      await pause(failures > 0 ? backoff(failures, SECOND, interval) : interval, interruption);
      this.#mayHaveMissed ||= interruption.aborted;
    }
  }

  /** Runs alongside the regular resyncs, for as long as there may be old replicas. */
  async takeOverFrom(oldReplicas: OldReplicas): Promise<void> {
    const signalled = new Set<string>();
    while (!oldReplicas.gone && (await this.#ready())) {
      const startedAt = Date.now();
      // The error is not logged, because the regular resync reports it, and can work without the visibility store.
      if (oldReplicas.present) await takeoverRound(this.#context, signalled).catch(() => (this.#mayHaveMissed = true));
      await pause(Math.max(TAKEOVER_INTERVAL, Date.now() - startedAt), this.#context.signal);
    }
  }

  /** Also waits for the watches: without them, the resync would compare outdated objects with newer workflows. */
  async #ready(): Promise<boolean> {
    const { watches, waitForTemporal, signal } = this.#context;
    do {
      for (const watch of watches) await watch.waitUntilPassing(signal);
      if (!(await waitForTemporal())) return false;
    } while (watches.some(({ problem }) => problem));
    return true;
  }

  /** This costs one call for each object, so it runs only when a change may not have been signalled. */
  async #resyncWithoutList(): Promise<void> {
    if (!this.#mayHaveMissed) return;
    const found = await resyncWithoutList(this.#context).catch(() => undefined);
    if (!found) return;
    this.#mayHaveMissed = false;
    this.#context.log.info(found, 'compared the cluster with Temporal, one workflow at a time');
  }
}
